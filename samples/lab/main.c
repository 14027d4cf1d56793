/* Small experiments to trace, one a file. */
#include <argp.h>
#include <string.h>

#include "lab.h"

static const struct {
	const char *name;
	scenario_fn *run;
} scenarios[] = {
	{ "pin", lab_pin },
	{ "cpu", lab_cpu },
	{ "storm", lab_storm },
	{ "hang", lab_hang },
	{ "deadlock", lab_deadlock },
	{ "sleepers", lab_sleepers },
	{ "threads-wide", lab_threads_wide },
	{ "fibers-wide", lab_fibers_wide },
	{ "threads-gated", lab_threads_gated },
	{ "fibers-gated", lab_fibers_gated },
	{ "fibers-budget", lab_fibers_budget },
};

static const char help[] =
	"Run one experiment, and print its figures as key=value.\v"
	"Scenarios:\n"
	"  pin            a fiber sleeps 120 ms under a pthread mutex\n"
	"  cpu            a fiber computes for 0.3 s without yielding\n"
	"  storm          many short pins, for 2 s\n"
	"  hang           every carrier is pinned, waiting for a lock that is free\n"
	"  deadlock       two fibers take two pthread mutexes in opposite orders\n"
	"  sleepers       many fibers sleep at once, for 0.1 s\n"
	"\n"
	"24 requests arrive at once, and each calls two services for 80 ms:\n"
	"  threads-wide   on 8 entry and 16 call threads, with 24 permits a service\n"
	"  fibers-wide    on a fiber each, with 24 permits\n"
	"  threads-gated  on threads, with 4 permits\n"
	"  fibers-gated   on fibers, with 4 permits\n"
	"  fibers-budget  the same, admitting 12 requests with 180 ms each";

static const struct argp_option options[] = {
	{ "carriers", 'c', "N", 0, "Carrier threads (2; storm: 8)", 0 },
	{ "duration", 'd', "SECONDS", 0, "For cpu, storm, hang, deadlock and sleepers", 0 },
	{ "rate", 'r', "N", 0, "storm: pins a second (5000)", 0 },
	{ "depth", 's', "N", 0, "storm: frames above each pin (10)", 0 },
	{ "pin-ms", 'p', "MS", 0, "storm: the length of a pin (1.1)", 0 },
	{ "fibers", 'f', "N", 0, "sleepers: how many (100000)", 0 },
	{ 0 },
};

static struct settings settings;
static scenario_fn *chosen;

static double number(const struct argp_state *state, const char *text, double least, double most)
{
	char *end;
	double value = strtod(text, &end);

	if (*end || !(value >= least && value <= most))
		argp_error(state, "'%s' is not a number from %g to %.0f", text, least, most);
	return value;
}

static void choose(const struct argp_state *state, const char *name)
{
	if (chosen)
		argp_error(state, "name only one scenario");
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(name, scenarios[i].name) == 0)
			chosen = scenarios[i].run;
	}
	if (!chosen)
		argp_error(state, "there is no scenario '%s'", name);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	switch (key) {
	case 'c':
		settings.carriers = number(state, text, 1, 1024);
		return 0;
	case 'd':
		settings.duration = number(state, text, 0.001, 1e6) * PINSNOOP_MS(1000);
		return 0;
	case 'r':
		settings.rate = number(state, text, 1, 1e7);
		return 0;
	case 's':
		settings.depth = number(state, text, 1, 2000);
		return 0;
	case 'p':
		settings.pin_time = number(state, text, 0.001, 999) * PINSNOOP_MS(1);
		return 0;
	case 'f':
		settings.fibers = number(state, text, 1, 1e7);
		return 0;
	case ARGP_KEY_ARG:
		choose(state, text);
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "name a scenario");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int main(int argc, char **argv)
{
	static const struct argp argp = { options, parse_option, "SCENARIO", .doc = help };

	argp_err_exit_status = 2;
	MUST(argp_parse(&argp, argc, argv, 0, NULL, NULL));
	chosen(&settings);
	return 0;
}
