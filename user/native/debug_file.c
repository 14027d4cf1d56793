/*
 * Finds separate debug files where GDB does. libdwfl could, but it would look in our root alone,
 * and ask debuginfod over the network.
 */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <zlib.h>

#include "native/elf_file.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_BUILD_ID 64

static bool has_build_id(const struct elf_file *file, const struct elf_note *id)
{
	const struct elf_note *own = elf_file_build_id(file);

	return own && own->size == id->size && memcmp(own->bytes, id->bytes, id->size) == 0;
}

static bool has_checksum(const struct elf_file *file, uint32_t crc)
{
	size_t size;
	const char *bytes = elf_rawfile(file->elf, &size);

	return bytes && crc32_z(0, (const uint8_t *)bytes, size) == crc;
}

/* A stale file would give wrong lines, so it must have @id or, failing that, @crc. */
static struct elf_file *accept_file(int fd, const struct elf_note *id, uint32_t crc)
{
	auto_ptr(elf_file) file = elf_file_create(fd);

	if (elf_file_load(file) && (id ? has_build_id(file, id) : has_checksum(file, crc)))
		return g_steal_pointer(&file);
	return NULL;
}

static struct elf_file *find_by_build_id(const struct target *target, const struct elf_note *id)
{
	if (!id || id->size < 2 || id->size > MAX_BUILD_ID)
		return NULL;

	g_autoptr(GString) path = g_string_new(DEBUG_ROOT "/.build-id/");

	for (size_t i = 0; i < id->size; i++)
		g_string_append_printf(path, i ? "%02x" : "%02x/", ((const uint8_t *)id->bytes)[i]);
	g_string_append(path, ".debug");
	return accept_file(target_open_path(target, path->str), id, 0)
		       ?: accept_file(open(path->str, O_RDONLY | O_CLOEXEC | O_NONBLOCK), id, 0);
}

struct elf_file *elf_file_find_debug(const struct elf_file *file, const struct target *target,
				     const char *path)
{
	static const struct {
		const char *root, *folder;
	} places[] = { { "", "" }, { "", "/.debug" }, { DEBUG_ROOT, "" } };
	const struct elf_note *id = elf_file_build_id(file);
	struct elf_file *debug = find_by_build_id(target, id);
	g_autofree char *directory = g_path_get_dirname(path);
	GElf_Word crc;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &crc);

	for (size_t i = 0; link && !debug && i < G_N_ELEMENTS(places); i++) {
		g_autofree char *candidate =
			g_strconcat(places[i].root, directory, places[i].folder, "/", link, NULL);

		if (strcmp(candidate, path) != 0)
			debug = accept_file(target_open_path(target, candidate), id, crc);
	}
	return debug;
}

struct elf_file *elf_file_find_shared_debug(const struct target *target, const char *path,
					    const struct elf_note *id)
{
	return find_by_build_id(target, id) ?: accept_file(target_open_path(target, path), id, 0);
}
