/* An NSS module that knows one user, as a host's SSSD or LDAP module would. */
#include <nss.h>
#include <pwd.h>

NSS_DECLARE_MODULE_FUNCTIONS(directory)

enum nss_status _nss_directory_getpwuid_r(uid_t uid, struct passwd *user, char *buffer, size_t size,
					  int *error)
{
	(void)buffer, (void)size, (void)error;
	*user = (struct passwd){ "ada", "x", uid, uid, "", "/home/ada", "/bin/sh" };
	return NSS_STATUS_SUCCESS;
}
