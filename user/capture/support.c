#include "capture/support.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __aarch64__
#define OLDEST_KERNEL "5.18" /* the first whose JIT has the atomics that fetch */
#else
#define OLDEST_KERNEL "5.15"
#endif
#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & (1U << capability % 32));
}

bool check_kernel_version(GError **error)
{
	struct utsname system;

	uname(&system);
	if (strverscmp(system.release, OLDEST_KERNEL) >= 0)
		return true;
	return fail_as(error, FAILURE_DENIED,
		       "Linux %s is too old for the probes; they need " OLDEST_KERNEL " or later",
		       system.release);
}

bool check_btf(GError **error)
{
	if (access(KERNEL_BTF, R_OK) == 0)
		return true;
	return fail_as(error, FAILURE_DENIED,
		       "this kernel offers no BTF at " KERNEL_BTF
		       "; the probes need one built with "
		       "CONFIG_DEBUG_INFO_BTF=y, and /sys mounted");
}

/* Asked before loading, because the verifier reports a lockdown as an unknown helper. */
bool check_lockdown(GError **error)
{
	g_autofree char *modes = NULL;

	g_file_get_contents("/sys/kernel/security/lockdown", &modes, NULL, NULL);
	if (!modes || !strstr(modes, "[confidentiality]"))
		return true;
	return fail_as(error, FAILURE_DENIED,
		       "kernel lockdown is in confidentiality mode, which forbids the probes; boot "
		       "with lockdown=integrity");
}

bool check_probe_rights(GError **error)
{
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return true;
	return fail_as(error, FAILURE_DENIED,
		       "no permission to load the probes; run pinsnoop with sudo, or with CAP_BPF "
		       "and CAP_PERFMON");
}
