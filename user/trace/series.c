#include "trace/series.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "trace/reader.h"

#define NUMBER_DIGITS 6

struct series {
	char *base, *name, *path;
	bool rotates;
	int fd, next_fd;
	unsigned number;
	uint64_t file_bytes, total_bytes, budget_bytes;
	GQueue sizes; /* of the earlier files that still exist, oldest first */
};

static char *numbered_path(const struct series *series, unsigned number)
{
	return g_strdup_printf("%s.%0*u", series->base, NUMBER_DIGITS, number);
}

/* Files of an earlier series would be read as part of this one. */
static bool clear_earlier_series(const char *base, bool force, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(base), *stem = g_path_get_basename(base);
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		if (!g_str_has_prefix(name, stem) ||
		    !g_regex_match_simple("^\\.[0-9]{" G_STRINGIFY(NUMBER_DIGITS) ",}$",
					  name + strlen(stem), G_REGEX_RAW, 0))
			continue;

		g_autofree char *path = g_strconcat(base, name + strlen(stem), NULL);

		if (!force)
			return fail(error,
				    "%s exists already; choose another name with -o, or pass "
				    "--force to replace that series",
				    path);
		if (unlink_for_user(path, is_trace_file) != 0)
			return fail_to_write(error, path, errno);
	}
	return true;
}

static bool open_first_file(struct series *series, bool force, GError **error)
{
	series->path =
		series->rotates ? numbered_path(series, ++series->number) : g_strdup(series->base);
	series->fd = create_private_file(series->path, force ? is_trace_file : NULL, error);
	return series->fd >= 0;
}

struct series *series_create(const struct writer_options *options, GError **error)
{
	struct series *series = g_new0(struct series, 1);

	series->fd = series->next_fd = -1;
	series->rotates = options->rotate_bytes || options->rotate_ns || options->budget_bytes;
	series->budget_bytes = options->budget_bytes;
	series->base = g_strdup(options->path);
	series->name = g_strconcat(options->path, series->rotates ? ".*" : "", NULL);
	if ((!series->rotates || clear_earlier_series(series->base, options->force, error)) &&
	    open_first_file(series, options->force, error))
		return series;
	series_destroy(series);
	return NULL;
}

void series_destroy(struct series *series)
{
	if (!series)
		return;
	close_fd(&series->fd);
	close_fd(&series->next_fd);
	g_queue_clear(&series->sizes);
	g_free(series->base);
	g_free(series->name);
	g_free(series->path);
	g_free(series);
}

static void make_room(struct series *series, size_t size)
{
	while (series->sizes.length && series->total_bytes + size > series->budget_bytes) {
		g_autofree char *oldest =
			numbered_path(series, series->number - series->sizes.length);

		unlink_for_user(oldest, is_trace_file); /* it may have been shipped away already */
		series->total_bytes -= GPOINTER_TO_SIZE(g_queue_pop_head(&series->sizes));
	}
}

bool series_write(struct series *series, const void *bytes, size_t size, GError **error)
{
	make_room(series, size);
	for (size_t done = 0; done < size;) {
		ssize_t count = write(series->fd, (const char *)bytes + done, size - done);

		if (count < 0 && errno != EINTR)
			return fail_to_write(error, series->path, errno);
		done += MAX(count, 0);
	}
	series->file_bytes += size;
	series->total_bytes += size;
	return true;
}

bool series_close(struct series *series, GError **error)
{
	int fd = series->fd;

	series->fd = -1;
	return close(fd) == 0 || fail_to_write(error, series->path, errno);
}

bool series_create_next(struct series *series, GError **error)
{
	g_autofree char *path = numbered_path(series, series->number + 1);

	series->next_fd = create_private_file(path, NULL, error);
	return series->next_fd >= 0;
}

bool series_next_file(struct series *series, GError **error)
{
	if (series->budget_bytes)
		g_queue_push_tail(&series->sizes, GSIZE_TO_POINTER(series->file_bytes));
	if (!series_close(series, error))
		return false;
	g_free(series->path);
	series->path = numbered_path(series, ++series->number);
	series->file_bytes = 0;
	series->fd = series->next_fd;
	series->next_fd = -1;
	return true;
}

void series_discard(struct series *series)
{
	struct stat status;

	if (lstat(series->path, &status) == 0 && S_ISREG(status.st_mode))
		unlink_for_user(series->path, is_trace_file);
}

uint64_t series_file_bytes(const struct series *series)
{
	return series->file_bytes;
}

const char *series_name(const struct series *series)
{
	return series->name;
}
