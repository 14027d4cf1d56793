#include "analysis/startup.h"

#include "base/duration.h"

#define STARTUP_NS (30 * SECOND)
#define ONE_OFF_PINS 10
#define QUIET_FACTOR 4 /* a one-off is followed by this many times as long without a pin */

static uint64_t process_age(const struct process *process, uint64_t time_ns)
{
	return process->about.age_ns + (MAX(time_ns, process->start_ns) - process->start_ns);
}

void startup_add_pin(struct startup *startup, const struct pin *pin, const struct process *process)
{
	startup->process = process;
	startup->last_end_ns = pin->start_ns + pin->duration_ns;
	startup->ruled_out |=
		pin->ongoing || process_age(process, startup->last_end_ns) > STARTUP_NS;
}

/* An early pin may be the first of many, unless its kind happens once or a long quiet followed. */
bool startup_explains(const struct startup *startup, const struct site *site)
{
	const struct process *process = startup->process;
	uint64_t quiet_ns = MAX(process->end_ns, startup->last_end_ns) - startup->last_end_ns;

	if (startup->ruled_out)
		return false;
	if (site->key.reason == REASON_CLASS_INIT ||
	    site->operations[OPERATION_PAGE_FAULT] == site->durations.count)
		return true;
	return site->durations.count <= ONE_OFF_PINS &&
	       quiet_ns >= QUIET_FACTOR * MAX(process_age(process, startup->last_end_ns), SECOND);
}
