#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "trace/reader.h"

static bool means_stdout(const char *path)
{
	return !path || g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout");
}

/* Looks through the descriptor, at the very file that is about to be emptied. */
static bool empty_unless_trace(int fd, const char *path, GError **error)
{
	g_autofree char *same_file = g_strdup_printf("/proc/self/fd/%d", fd);
	struct stat status;

	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return true;

	auto_fd int reading = open(same_file, O_RDONLY | O_CLOEXEC);

	if (reading >= 0 && is_trace_file(reading))
		return fail_as(error, FAILURE_USAGE,
			       "%s is a trace, and -o would destroy it; choose another name", path);
	return (reading >= 0 && ftruncate(fd, 0) == 0) || fail_to_write(error, path, errno);
}

FILE *output_open(const char *path, GError **error)
{
	if (means_stdout(path))
		return stdout;

	/* The shell's >(command) is a link in /dev/fd, which nobody else can plant. */
	int follow = g_str_has_prefix(path, "/dev/fd/") ? 0 : O_NOFOLLOW;
	int fd = create_for_user(path, follow, 0666);

	if (fd < 0)
		fail_to_write(error, path, errno);
	else if (empty_unless_trace(fd, path, error))
		return fdopen(fd, "w");
	close_fd(&fd);
	return NULL;
}

bool output_close(FILE *file, const char *path, GError **error)
{
	bool written = fflush(file) == 0 && !ferror(file);
	int cause = errno;

	if (file != stdout && fclose(file) != 0 && written)
		return fail_to_write(error, path, errno);
	return written || cause == EPIPE ||
	       fail_to_write(error, file == stdout ? "the output" : path, cause);
}
