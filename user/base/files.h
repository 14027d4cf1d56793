/* Creates files for the user who invoked us, which under sudo is not the one we run as. */
#pragma once

#include <sys/types.h>

#include "base/base.h"

/* Under sudo, gives the ids of the user who ran it. Otherwise returns false. */
bool sudo_user(uid_t *uid_ret, gid_t *gid_ret);

/* open() and unlink() with only that user's rights, so that sudo lends no more than tracing. */
int open_as_user(const char *path, int flags, mode_t mode);
int unlink_as_user(const char *path);

/*
 * Creates @path with mode 0600, never through a symbolic link. A file that exists is an error
 * unless @replace; a character device, such as /dev/null, is written to. Returns -1 on failure.
 */
int create_private_file(const char *path, bool replace, GError **error);

/* Sets @error for the errno @cause, with what to try next. Returns false. */
bool fail_to_write(GError **error, const char *path, int cause);
