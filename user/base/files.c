#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

static bool id_from_environment(const char *name, guint64 *id_ret)
{
	return g_ascii_string_to_unsigned(getenv(name) ?: "", 10, 0, UINT32_MAX - 1, id_ret, NULL);
}

bool sudo_user(uid_t *uid_ret, gid_t *gid_ret)
{
	guint64 uid, gid;

	if (geteuid() != 0 || !id_from_environment("SUDO_UID", &uid) || uid == 0)
		return false;
	*uid_ret = uid;
	*gid_ret = id_from_environment("SUDO_GID", &gid) ? gid : getegid();
	return true;
}

/* The file system ids are this thread's alone. Leaving uid 0 also sets aside root's overrides. */
static void become_user(void)
{
	uid_t uid;
	gid_t gid;

	if (sudo_user(&uid, &gid)) {
		setfsgid(gid);
		setfsuid(uid);
	}
}

static int restore_ids(int result)
{
	int cause = errno;

	setfsuid(geteuid());
	setfsgid(getegid());
	errno = cause;
	return result;
}

int open_as_user(const char *path, int flags, mode_t mode)
{
	become_user();
	return restore_ids(open(path, flags | O_CLOEXEC | O_NOCTTY, mode));
}

int unlink_as_user(const char *path)
{
	become_user();
	return restore_ids(unlink(path));
}

static const char *remedy_for(int cause)
{
	uid_t uid;
	gid_t gid;

	if (cause == ENOSPC || cause == EDQUOT)
		return "free some space, or choose another disk with -o";
	if (cause == ENOENT)
		return "create the directory, or choose another with -o";
	if (cause == EFBIG)
		return "raise the limit on file sizes (ulimit -f)";
	if (cause == EACCES && sudo_user(&uid, &gid))
		return "under sudo, files are made with your own rights, so choose a directory of "
		       "yours with -o";
	return "choose another path with -o";
}

bool fail_to_write(GError **error, const char *path, int cause)
{
	if (cause == ELOOP)
		return fail(error,
			    "%s is a symbolic link, which is never followed; give the real path",
			    path);
	return fail(error, "cannot write %s: %s; %s", path, g_strerror(cause), remedy_for(cause));
}

/* Something is at @path already. Tests the descriptor, as the name may change hands meanwhile. */
static int open_device(const char *path)
{
	int fd = open_as_user(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK, 0);
	struct stat status;

	if (fd >= 0 && (fstat(fd, &status) != 0 || !S_ISCHR(status.st_mode))) {
		close_fd(&fd);
		errno = EEXIST;
	}
	return fd;
}

int create_private_file(const char *path, bool replace, GError **error)
{
	struct stat status;
	bool exists = lstat(path, &status) == 0;
	int fd = -1;

	if (exists && S_ISCHR(status.st_mode))
		fd = open_device(path);
	else if (exists && !S_ISREG(status.st_mode))
		errno = S_ISLNK(status.st_mode) ? ELOOP : S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
	else if (!exists || !replace || unlink_as_user(path) == 0)
		fd = open_as_user(path, O_WRONLY | O_CREAT | O_EXCL, 0600);

	if (fd < 0 && errno == EEXIST)
		fail(error,
		     "%s exists already; choose another name with -o, or pass --force to "
		     "replace it",
		     path);
	else if (fd < 0 && errno == ESPIPE)
		fail(error, "%s is not a regular file; choose another path with -o", path);
	else if (fd < 0)
		fail_to_write(error, path, errno);
	return fd;
}
