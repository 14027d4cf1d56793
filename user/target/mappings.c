/* What a process has mapped, and the files behind that. */
#include "target/private.h"
#include "target/target.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define DELETED " (deleted)"

static bool strip_deleted(char *path)
{
	bool deleted = g_str_has_suffix(path, DELETED);

	if (deleted)
		path[strlen(path) - strlen(DELETED)] = '\0';
	return deleted;
}

static bool parse_mapping(char *line, struct mapping *mapping)
{
	char *path = strpbrk(line, "/["), rights[5];
	unsigned major, minor;

	if (!path || (*path == '[' && strcmp(path, "[vdso]\n") != 0))
		return false;
	memset(mapping, 0, sizeof(*mapping)); /* padding too, as arrays are compared as bytes */
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64, &mapping->start,
		   &mapping->end, rights, &mapping->offset, &major, &minor, &mapping->inode) != 7)
		return false;
	path[strcspn(path, "\n")] = '\0';
	strip_deleted(path);
	mapping->device = makedev(major, minor);
	mapping->writable = rights[1] == 'w';
	mapping->executable = rights[2] == 'x';
	mapping->path = g_ref_string_new_intern(path);
	return true;
}

static void clear_mapping(void *mapping)
{
	g_ref_string_release((char *)((struct mapping *)mapping)->path);
}

static GArray *read_mappings(struct target *target)
{
	GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
	FILE *maps = fdopen(target_open_proc(target, "maps", O_RDONLY), "r");
	g_autofree char *line = NULL;
	struct mapping mapping;
	size_t size = 0;

	g_array_set_clear_func(mappings, clear_mapping);
	if (!maps)
		return mappings;
	while (getline(&line, &size, maps) > 0) {
		if (parse_mapping(line, &mapping))
			g_array_append_val(mappings, mapping);
	}
	fclose(maps);
	return mappings;
}

/* Returns what /proc/PID/exe names, or NULL if the living thread has ended. */
static char *read_executable(const struct target *target)
{
	g_autofree char *link =
		g_strdup_printf("/proc/self/fd/%d/task/%d/exe", target->dir, target->living_tid);
	char *path = g_file_read_link(link, NULL);

	if (path)
		strip_deleted(path);
	return path;
}

static bool find_living_thread(struct target *target)
{
	g_autofree char *executable = read_executable(target);

	if (!executable) {
		g_autoptr(GArray) tids = target_list_threads(target);

		if (tids->len < 2)
			return false;
		target->living_tid = g_array_index(tids, int, 1);
		executable = read_executable(target);
	}
	if (!target->executable)
		target->executable = g_strdup(executable);
	return executable;
}

/* A process that ends halfway through a read yields only part of its mappings. */
static bool still_has_memory(const struct target *target)
{
	g_autofree char *executable = read_executable(target);

	return executable;
}

void target_refresh_mappings(struct target *target)
{
	if (!find_living_thread(target))
		return;

	g_autoptr(GArray) fresh = read_mappings(target);
	int root = target_open_proc(target, "root", O_PATH);

	if (root >= 0) {
		close_fd(&target->root);
		target->root = root;
	}
	if (!fresh->len || (target->mappings->len && !still_has_memory(target)))
		return;
	if (fresh->len == target->mappings->len &&
	    memcmp(fresh->data, target->mappings->data, fresh->len * sizeof(struct mapping)) == 0)
		return;
	g_array_unref(target->mappings);
	target->mappings = g_steal_pointer(&fresh);
	target->generation++;
}

const GArray *target_mappings(const struct target *target)
{
	return target->mappings;
}

unsigned target_mappings_generation(const struct target *target)
{
	return target->generation;
}

static int compare_address(const void *key, const void *element)
{
	const struct mapping *mapping = element;
	uint64_t address = *(const uint64_t *)key;

	return (address >= mapping->end) - (address < mapping->start);
}

const struct mapping *target_find_mapping(const struct target *target, uint64_t address)
{
	if (!target->mappings->len)
		return NULL;
	return bsearch(&address, target->mappings->data, target->mappings->len,
		       sizeof(struct mapping), compare_address);
}

const struct mapping *target_find_library(const struct target *target, const char *name)
{
	array_for_each(struct mapping, mapping, target->mappings) {
		const char *slash = strrchr(mapping->path, '/');

		if (slash && g_str_has_prefix(slash + 1, name))
			return mapping;
	}
	return NULL;
}

bool target_is_executable(const struct target *target, const struct mapping *mapping)
{
	return g_strcmp0(mapping->path, target->executable) == 0;
}

/* Takes an O_PATH descriptor, so that a FIFO or a device is never opened. An inode of 0 is any. */
static int open_regular(int located, uint64_t inode)
{
	auto_fd int handle = located;
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
	struct stat status;

	if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode) ||
	    (inode && status.st_ino != inode))
		return -1;
	return open(link, O_RDONLY | O_CLOEXEC);
}

static int locate_in_root(const struct target *target, const char *path)
{
	const struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};

	return (int)syscall(SYS_openat2, target->root, path, &how, sizeof(how));
}

int target_open_path(const struct target *target, const char *path)
{
	return open_regular(locate_in_root(target, path), 0);
}

int target_open_mapping(struct target *target, const struct mapping *mapping)
{
	g_autofree char *link =
		g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
	int fd = open_regular(openat(target->dir, link, O_PATH | O_CLOEXEC), 0);

	/* map_files takes CAP_CHECKPOINT_RESTORE, and is gone with the process. */
	if (fd < 0)
		fd = open_regular(locate_in_root(target, mapping->path), mapping->inode);
	if (fd < 0 && target_is_executable(target, mapping))
		fd = open_regular(target_open_proc(target, "exe", O_PATH), mapping->inode);
	return fd;
}
