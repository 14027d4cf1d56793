/*
 * Prometheus takes any fall of a counter for a restart, so a pin is counted once it has ended and
 * its reason and site can no longer change. Until then it shows in the gauges.
 */
#include "render/metrics.h"

#include "analysis/analysis.h"
#include "base/duration.h"
#include "base/text.h"
#include "trace/names.h"

#define LABEL_COLUMNS 200
/* A site that has been quiet this long gives up its series to a new one, if none is free. */
#define SITE_LEASE_NS (600 * SECOND)

static const double bucket_seconds[] = { 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1,
					 0.2,	0.5,   1,     2,    5,	  10,	60 };

struct tally {
	uint64_t pins, total_ns;
};

struct site_series {
	const struct site *site;
	struct tally tally;
	uint64_t last_ns;
};

struct metrics {
	struct sink sink;
	struct observer observer;
	struct analysis *analysis;
	struct tally reasons[REASON_COUNT];
	uint64_t buckets[REASON_COUNT][G_N_ELEMENTS(bucket_seconds)];
	struct site_series sites[METRICS_MAX_SITES];
	struct tally other_sites;
};

static double seconds(double ns)
{
	return ns / SECOND;
}

static struct tally *tally_of_site(struct metrics *metrics, const struct site *site,
				   uint64_t now_ns)
{
	struct site_series *series = metrics->sites, *quietest = series;
	const struct site_series *end = series + METRICS_MAX_SITES;

	for (; series < end && series->site && series->site != site; series++) {
		if (series->last_ns < quietest->last_ns)
			quietest = series;
	}
	if (series == end) {
		if (quietest->last_ns + SITE_LEASE_NS > now_ns)
			return &metrics->other_sites;
		series = quietest;
	}
	if (series->site != site)
		*series = (struct site_series){ .site = site };
	series->last_ns = now_ns;
	return &series->tally;
}

static void tally_add(struct tally *tally, const struct pin *pin)
{
	tally->pins++;
	tally->total_ns += pin->duration_ns;
}

static void count_pin(struct observer *observer, const struct pin *pin, const struct site *site,
		      const struct carrier *carrier G_GNUC_UNUSED)
{
	struct metrics *metrics = container_of(observer, struct metrics, observer);

	tally_add(&metrics->reasons[pin->reason], pin);
	tally_add(tally_of_site(metrics, site, pin->start_ns + pin->duration_ns), pin);
	for (size_t i = 0; i < G_N_ELEMENTS(bucket_seconds); i++)
		metrics->buckets[pin->reason][i] += seconds(pin->duration_ns) <= bucket_seconds[i];
}

static void emit(struct sink *sink, const struct event *event)
{
	struct metrics *metrics = container_of(sink, struct metrics, sink);

	if (event->type != EVENT_TASK && event->type != EVENT_CENSUS)
		sink_emit(analysis_sink(metrics->analysis), event);
}

struct metrics *metrics_create(void)
{
	struct metrics *metrics = g_new0(struct metrics, 1);

	metrics->sink.emit = emit;
	metrics->observer.pin = count_pin;
	metrics->analysis = analysis_create();
	analysis_observe(metrics->analysis, &metrics->observer);
	return metrics;
}

void metrics_destroy(struct metrics *metrics)
{
	if (!metrics)
		return;
	analysis_destroy(metrics->analysis);
	g_free(metrics);
}

struct sink *metrics_sink(struct metrics *metrics)
{
	return &metrics->sink;
}

struct exposition {
	GString *text;
	const char *family;
};

static void begin_family(struct exposition *out, const char *type, const char *name,
			 const char *help)
{
	out->family = name;
	g_string_append_printf(out->text, "# HELP pinsnoop_%s %s\n# TYPE pinsnoop_%s %s\n", name,
			       help, name, type);
}

static void append_label(GString *text, const char *name, const char *value)
{
	g_autofree char *safe = text_fit(value ? value : "", LABEL_COLUMNS);

	g_string_append_printf(text, "%s=\"", name);
	for (const char *at = safe; *at; at++) {
		if (*at == '"' || *at == '\\')
			g_string_append_c(text, '\\');
		g_string_append_c(text, *at);
	}
	g_string_append_c(text, '"');
}

/* @labels has names and values by turns, and ends in NULL. */
static void add_series(struct exposition *out, const char *suffix, const char *const *labels,
		       double value)
{
	g_string_append_printf(out->text, "pinsnoop_%s%s", out->family, suffix);
	for (size_t i = 0; labels && labels[i]; i += 2) {
		g_string_append_c(out->text, i ? ',' : '{');
		append_label(out->text, labels[i], labels[i + 1]);
	}
	g_string_append_printf(out->text, "%s %.15g\n", labels ? "}" : "", value);
}

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void add_single(struct exposition *out, const char *type, const char *name, double value,
		       const char *help)
{
	begin_family(out, type, name, help);
	add_series(out, "", NULL, value);
}

static void add_reasons(struct exposition *out, const struct metrics *metrics)
{
	const struct tally *tallies = metrics->reasons;

	begin_family(out, "counter", "pins_total", "Pins over the threshold that have ended.");
	for (int i = 0; i < REASON_COUNT; i++)
		add_series(out, "", LABELS("reason", reason_names[i]), tallies[i].pins);
	begin_family(out, "counter", "pinned_seconds_total", "How long those pins lasted.");
	for (int i = 0; i < REASON_COUNT; i++)
		add_series(out, "", LABELS("reason", reason_names[i]),
			   seconds(tallies[i].total_ns));

	begin_family(out, "histogram", "pin_duration_seconds", "Those pins, by duration.");
	for (int i = 0; i < REASON_COUNT; i++) {
		const char *reason = reason_names[i];

		for (size_t bucket = 0; bucket < G_N_ELEMENTS(bucket_seconds); bucket++) {
			g_autofree char *bound = g_strdup_printf("%g", bucket_seconds[bucket]);

			add_series(out, "_bucket", LABELS("reason", reason, "le", bound),
				   metrics->buckets[i][bucket]);
		}
		add_series(out, "_bucket", LABELS("reason", reason, "le", "+Inf"), tallies[i].pins);
		add_series(out, "_sum", LABELS("reason", reason), seconds(tallies[i].total_ns));
		add_series(out, "_count", LABELS("reason", reason), tallies[i].pins);
	}
}

static void add_sites(struct exposition *out, const struct metrics *metrics, bool time)
{
	const struct tally *other = &metrics->other_sites;

	for (size_t i = 0; i < METRICS_MAX_SITES && metrics->sites[i].site; i++) {
		const struct site_key *key = &metrics->sites[i].site->key;
		const struct tally *tally = &metrics->sites[i].tally;

		add_series(out, "",
			   LABELS("site", key->id, "reason", reason_names[key->reason], "function",
				  key->frame ? key->frame->function : NULL),
			   time ? seconds(tally->total_ns) : tally->pins);
	}
	add_series(out, "", LABELS("site", "other"), time ? seconds(other->total_ns) : other->pins);
}

static void add_carrier_time(struct exposition *out, const struct report *report)
{
	const struct carrier_event *totals = &report->carrier_totals;

	begin_family(
		out, "counter", "carrier_seconds_total",
		"Time of all carriers by state. Pinned includes short, lost and ongoing pins.");
	add_series(out, "", LABELS("state", "running"), seconds(totals->running_ns));
	add_series(out, "", LABELS("state", "preempted"), seconds(totals->preempted_ns));
	add_series(out, "", LABELS("state", "idle"), seconds(totals->idle_ns));
	add_series(out, "", LABELS("state", "pinned"), seconds(totals->pinned_ns));
	add_series(out, "", LABELS("state", "paused"), seconds(totals->paused_ns));
	add_series(out, "", LABELS("state", "unknown"), seconds(totals->unknown_ns));
	add_single(out, "counter", "all_carriers_held_seconds_total",
		   seconds(report->harm.all_held_ns), "Time in which pins held every carrier.");
}

static void add_present(struct exposition *out, const struct report *report)
{
	uint64_t ongoing = 0, longest_ns = 0, carriers = 0, queued = 0;
	bool queue_known = false;

	list_for_each(struct carrier, carrier, report->carriers) {
		if (carrier->pin && !carrier->process->exited) {
			ongoing++;
			longest_ns = MAX(longest_ns, carrier->pin->duration_ns);
		}
	}
	list_for_each(struct process, process, report->processes) {
		if (process->exited)
			continue;
		carriers += process->scheduler.carriers ?: process->about.carriers;
		queue_known |= process->scheduler.queued >= 0;
		queued += MAX(process->scheduler.queued, 0);
	}
	add_single(out, "gauge", "ongoing_pins", ongoing, "Pins in progress.");
	add_single(out, "gauge", "longest_ongoing_pin_seconds", seconds(longest_ns),
		   "How long the oldest pin in progress has lasted.");
	add_single(out, "gauge", "carriers", carriers, "Threads that can run tasks.");
	if (queue_known)
		add_single(out, "gauge", "queued_tasks", queued,
			   "Runnable tasks without a carrier.");
}

static void add_recording(struct exposition *out, const struct report *report)
{
	begin_family(out, "counter", "lost_total", "What the tracer could not keep up with.");
	add_series(out, "", LABELS("kind", "pins"), report->lost.pins);
	add_series(out, "", LABELS("kind", "stacks"), report->shed_stacks);
	add_series(out, "", LABELS("kind", "threads"), report->lost.threads);
	add_series(out, "", LABELS("kind", "task_events"), report->lost.task_events);
	if (!report->sessions->len || !report->processes->len)
		return;

	const struct session *session = report->sessions->pdata[0];
	const struct process *target = report->processes->pdata[0];

	add_single(out, "gauge", "threshold_seconds", seconds(session->about.threshold_ns),
		   "Blocks shorter than this count only in carrier time.");
	begin_family(out, "gauge", "info", "The tracer and its target. Always 1.");
	add_series(out, "",
		   LABELS("version", session->about.version, "source",
			  report->sampled ? "proc" : "bpf", "process", target->about.name,
			  "runtime", target->about.runtime),
		   1);
}

char *metrics_text(const struct metrics *metrics)
{
	const struct report *report = analysis_report(metrics->analysis);
	struct exposition out = { .text = g_string_new(NULL) };

	add_reasons(&out, metrics);
	begin_family(&out, "counter", "site_pins_total", "Pins that have ended, by site.");
	add_sites(&out, metrics, false);
	begin_family(&out, "counter", "site_pinned_seconds_total",
		     "How long they lasted, by site.");
	add_sites(&out, metrics, true);
	add_carrier_time(&out, report);
	add_present(&out, report);
	add_recording(&out, report);
	return g_string_free(out.text, false);
}
