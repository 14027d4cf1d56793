/* What the probes need of this kernel and of our rights. */
#pragma once

#include "base/base.h"

bool has_capability(int capability);

/* Each fails as FAILURE_DENIED, saying how to get what is missing. */
bool check_kernel_version(GError **error);
bool check_btf(GError **error);
bool check_lockdown(GError **error);
bool check_probe_rights(GError **error);

/* These two load the probes to find out. */
bool check_probes_load(GError **error);
bool check_ticks_start(GError **error);
