/* What the probes need of this kernel and of our rights. */
#pragma once

#include "base/base.h"

bool has_capability(int capability);

/* The number in /proc/sys/kernel/@name, or 0 if this kernel has no such setting. */
long kernel_setting(const char *name);

/* Each fails as FAILURE_DENIED, saying how to get what is missing. */
bool check_btf(GError **error);
bool check_lockdown(GError **error);
bool check_probe_rights(GError **error);

/* Each explains the errno @cause: of a @step such as "attach", or of starting the CPU timers. */
bool fail_to_load(GError **error, const char *step, int cause);
bool fail_to_tick(GError **error, int cause);

/* These two load the probes to find out. */
bool check_probes_load(GError **error);
bool check_ticks_start(GError **error);
