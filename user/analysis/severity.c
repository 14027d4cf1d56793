#include "analysis/severity.h"

#include "base/duration.h"

/* Pins starve a process if they hold every carrier for this long on end, or this much in all. */
#define STARVED_INTERVAL_NS (20 * MILLISECOND)
#define STARVED_SHARE 0.01

static bool could_read_any(const struct report *report)
{
	list_for_each(struct process, process, report->processes) {
		if (process->about.runtime)
			return true;
	}
	return false;
}

/* Start-up pins do not count, nor does a process whose run queue is known to have stayed empty. */
static bool was_starved(const struct report *report)
{
	double recurring_ns = report->folded.pins_all_held_ns;

	list_for_each(struct site, site, report->sites)
		recurring_ns += site->startup ? 0 : site->harm.all_held_ns;
	list_for_each(struct process, process, report->processes) {
		double held_ns = MIN(process->harm.all_held_ns, recurring_ns);
		bool for_long =
			MIN(process->longest_all_held_ns, harm_ns(held_ns)) >= STARVED_INTERVAL_NS;
		bool often =
			held_ns > STARVED_SHARE * (double)(process->end_ns - process->start_ns);

		if ((for_long || often) && (process->harm.peak_queued || !process->queue_known))
			return true;
	}
	return false;
}

enum severity severity_of_pins(const struct report *report)
{
	bool all_in_sites = !report->lost.pins && !report->folded.pins;

	if (!report->durations.count && !report->lost.pins && !report->in_progress)
		return could_read_any(report) ? SEVERITY_CLEAR : SEVERITY_UNKNOWN;
	if (report->sites->len && report->startup_sites == report->sites->len && all_in_sites)
		return SEVERITY_STARTUP;
	return was_starved(report) ? SEVERITY_STARVED : SEVERITY_PINNED;
}

struct assessment report_assess(const struct report *report)
{
	struct assessment result = { .watched_ns = report->folded.watched_ns,
				     .longest_all_held_ns = report->folded.longest_all_held_ns,
				     .waits_examined = true };

	list_for_each(struct process, process, report->processes) {
		result.waits_examined &= !process->about.has_tasks || process_was_examined(process);
		result.longest_all_held_ns =
			MAX(result.longest_all_held_ns, process->longest_all_held_ns);
		if (process->about.has_tasks)
			result.watched_ns += process->end_ns - process->start_ns;
		result.carriers_known |=
			process->pins && process->about.has_tasks && process->peak_carriers;
		result.queue_known |= process->queue_known;
		result.nobody_queued |=
			process->pins && process->queue_known && !report->harm.peak_queued;
	}
	result.gravest = report->findings->len ? report->findings->pdata[0] : NULL;
	result.severity = result.gravest ? result.gravest->severity : severity_of_pins(report);
	return result;
}
