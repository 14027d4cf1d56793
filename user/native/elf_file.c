#include "native/elf_file.h"

#include <dwarf.h>
#include <string.h>
#include <unistd.h>

#include "native/instruction.h"

#define MAX_SEGMENTS 256
#define MAX_NOTES 256

struct elf_file *elf_file_create(int fd)
{
	struct elf_file file = { .fd = fd };

	if (fd < 0 || fstat(fd, &file.status) != 0) {
		close_fd(&fd);
		return NULL;
	}
	return g_memdup2(&file, sizeof(file));
}

struct elf_file *elf_file_from_image(GBytes *image)
{
	struct elf_file file = { .fd = -1, .image = image };

	return g_memdup2(&file, sizeof(file));
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	g_clear_pointer(&file->segments, g_array_unref);
	g_clear_pointer(&file->notes, g_array_unref);
	elf_end(file->elf);
	g_clear_pointer(&file->image, g_bytes_unref);
	close_fd(&file->fd);
	g_free(file);
}

static void read_notes(struct elf_file *file, uint64_t address, uint64_t offset, size_t size,
		       uint64_t alignment)
{
	Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)offset, size,
					      alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	size_t at = 0, name, bytes;
	GElf_Nhdr header;

	while (data && file->notes->len < MAX_NOTES &&
	       (at = gelf_getnote(data, at, &header, &name, &bytes))) {
		const char *base = data->d_buf;
		struct elf_note note = { base + name, header.n_type, address + bytes, base + bytes,
					 header.n_descsz };

		if (memchr(note.owner, '\0', header.n_namesz))
			g_array_append_val(file->notes, note);
	}
}

static bool needs_libraries(const struct elf_file *file, const GElf_Phdr *dynamic)
{
	Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)dynamic->p_offset,
					      dynamic->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == DT_NEEDED)
			return true;
	}
	return false;
}

/* A stripped static program has no name or text that would tell. */
static bool has_musl_entry(const struct elf_file *file)
{
	GElf_Ehdr header;
	size_t size = 0;
	const uint8_t *code = gelf_getehdr(file->elf, &header)
				      ? elf_file_view(file, header.e_entry, &size)
				      : NULL;

	return instruction_starts_musl(code, size);
}

static void read_headers(struct elf_file *file)
{
	GElf_Phdr segment;
	GElf_Shdr header;

	file->segments = g_array_new(false, false, sizeof(GElf_Phdr));
	file->notes = g_array_new(false, false, sizeof(struct elf_note));
	file->start = UINT64_MAX;
	file->is_static = true;
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++) {
		g_array_append_val(file->segments, segment);
		if (segment.p_type == PT_LOAD) {
			file->start = MIN(file->start, segment.p_vaddr);
			file->end = MAX(file->end, segment.p_vaddr + segment.p_memsz);
		} else if (segment.p_type == PT_NOTE) {
			read_notes(file, segment.p_vaddr, segment.p_offset, segment.p_filesz,
				   segment.p_align);
		} else if (segment.p_type == PT_DYNAMIC && needs_libraries(file, &segment)) {
			file->is_static = false;
		}
	}
	file->is_musl = has_musl_entry(file);
	/* A debug file can have the section without the segment. */
	if (!elf_file_build_id(file) &&
	    gelf_getshdr(elf_file_section(file, ".note.gnu.build-id"), &header))
		read_notes(file, header.sh_addr, header.sh_offset, header.sh_size, 4);
}

static bool is_unchanged(const struct elf_file *file)
{
	struct stat now;

	return file->image ||
	       (fstat(file->fd, &now) == 0 && now.st_size == file->status.st_size &&
		memcmp(&now.st_mtim, &file->status.st_mtim, sizeof(now.st_mtim)) == 0);
}

bool elf_file_load(struct elf_file *file)
{
	if (!file || !is_unchanged(file))
		return false;
	if (file->loaded)
		return file->elf;

	file->loaded = true;
	elf_version(EV_CURRENT);
	if (file->image)
		file->elf = elf_memory((char *)g_bytes_get_data(file->image, NULL),
				       g_bytes_get_size(file->image));
	else
		file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
	if (gelf_getclass(file->elf) == ELFCLASS64)
		read_headers(file);
	else
		g_clear_pointer(&file->elf, elf_end);
	return file->elf;
}

bool elf_file_bias(const struct elf_file *file, const struct mapping *mapping, uint64_t *bias_ret)
{
	uint64_t mapped_end = mapping->offset + (mapping->end - mapping->start);

	/* lld packs segments, so a page of the file can be in several: go by the executable one. */
	array_for_each(const GElf_Phdr, segment, file->segments) {
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    segment->p_offset < mapped_end &&
		    mapping->offset < segment->p_offset + segment->p_filesz) {
			*bias_ret = (mapping->start - mapping->offset) -
				    (segment->p_vaddr - segment->p_offset);
			return true;
		}
	}
	return false;
}

const uint8_t *elf_file_view(const struct elf_file *file, uint64_t address, size_t *size_ret)
{
	size_t size = 0;
	const uint8_t *bytes = (const uint8_t *)elf_rawfile(file->elf, &size);

	array_for_each(const GElf_Phdr, segment, file->segments) {
		uint64_t skip = address - segment->p_vaddr;

		if (bytes && segment->p_type == PT_LOAD && skip < segment->p_filesz &&
		    segment->p_offset <= size && segment->p_filesz <= size - segment->p_offset) {
			*size_ret = segment->p_filesz - skip;
			return bytes + segment->p_offset + skip;
		}
	}
	*size_ret = 0;
	return NULL;
}

/* .eh_frame_hdr, in the one form that linkers write. Entries count from its own address. */
struct __attribute__((packed)) frame_index {
	uint8_t version, pointer_encoding, count_encoding, entry_encoding;
	int32_t frames;
	uint32_t count;
	struct __attribute__((packed)) {
		int32_t function, description;
	} entries[];
};

static uint64_t search_frame_index(const struct elf_file *file, uint64_t base, uint64_t address)
{
	size_t size;
	const struct frame_index *index = (const void *)elf_file_view(file, base, &size);
	uint64_t start = 0;

	if (!index || size < sizeof(*index) || index->count_encoding != DW_EH_PE_udata4 ||
	    index->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    index->count > (size - sizeof(*index)) / sizeof(*index->entries))
		return 0;
	for (size_t low = 0, high = index->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (base + index->entries[middle].function <= address) {
			start = base + index->entries[middle].function;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return start;
}

uint64_t elf_file_function_start(const struct elf_file *file, uint64_t address)
{
	array_for_each(const GElf_Phdr, segment, file->segments) {
		if (segment->p_type == PT_GNU_EH_FRAME)
			return search_frame_index(file, segment->p_vaddr, address);
	}
	return 0;
}

const struct elf_note *elf_file_build_id(const struct elf_file *file)
{
	array_for_each(const struct elf_note, note, file->notes) {
		if (note->type == NT_GNU_BUILD_ID && strcmp(note->owner, "GNU") == 0)
			return note;
	}
	return NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    g_strcmp0(elf_strptr(file->elf, names, header.sh_name), name) == 0)
			return section;
	}
	return NULL;
}
