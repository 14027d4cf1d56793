#include "capture/freezer.h"

#include "base/duration.h"
#include "target/procfs.h"

bool freezer_is_in_use(void)
{
	g_autofree char *cgroups = NULL;

	return g_file_get_contents("/proc/self/cgroup", &cgroups, NULL, NULL) &&
	       g_regex_match_simple("^\\d+:([^:]*,)?freezer[,:]", cgroups, G_REGEX_MULTILINE, 0);
}

bool freezer_check(struct freezer *freezer, uint64_t scan, const struct target *target, int tid)
{
	char text[PROCFS_STAT_SIZE];

	if (freezer->scan == scan)
		return freezer->frozen;

	uint64_t now = monotonic_ns();

	procfs_read(target_proc_dir(target), text, sizeof(text), "task/%d/stat", tid);
	freezer->scan = scan;
	freezer->frozen = *procfs_stat_field(text, STAT_STATE) == 'D';
	if (!freezer->frozen)
		freezer->thawed_ns = now;
	return freezer->frozen;
}
