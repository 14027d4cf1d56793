#include "capture/support.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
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
#define MAINLINE_MOST_PARANOID 2 /* higher levels are a patch of Debian's and Ubuntu's */

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & (1U << capability % 32));
}

long kernel_setting(const char *name)
{
	g_autofree char *path = g_build_filename("/proc/sys/kernel", name, NULL);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? strtol(text, NULL, 10) : 0;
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

/* The version only explains a failure: RHEL 9 says 5.14, and has the BPF of a far later kernel. */
bool fail_to_load(GError **error, const char *step, int cause)
{
	struct utsname system;

	if (cause == EPERM)
		return fail_as(
			error, FAILURE_DENIED,
			"no permission to %s the probes; pinsnoop needs CAP_BPF and CAP_PERFMON "
			"outside any user namespace, and a seccomp policy that allows bpf()",
			step);
	uname(&system);

	g_autofree char *age =
		strverscmp(system.release, OLDEST_KERNEL) >= 0
			? NULL
			: g_strdup_printf("Linux %s may be too old, as they need the BPF "
					  "of " OLDEST_KERNEL " or later; ",
					  system.release);

	return fail_as(
		error, FAILURE_DENIED,
		"cannot %s the probes: %s; %sset PINSNOOP_DEBUG=1 to see the kernel's reasons",
		step, g_strerror(cause), age ?: "");
}

bool fail_to_tick(GError **error, int cause)
{
	long level = kernel_setting("perf_event_paranoid");

	if (cause == EACCES && level > MAINLINE_MOST_PARANOID && !has_capability(CAP_SYS_ADMIN))
		return fail(
			error,
			"pins of reason CPU will be missed, as kernel.perf_event_paranoid is %ld, "
			"where Debian and Ubuntu do not accept CAP_PERFMON; add CAP_SYS_ADMIN, or "
			"run sysctl kernel.perf_event_paranoid=%d on the host",
			level, MAINLINE_MOST_PARANOID);
	return fail(error,
		    "pins of reason CPU will be missed, as their timers did not start: %s; allow "
		    "perf_event_open in the seccomp and SELinux policies",
		    g_strerror(cause));
}
