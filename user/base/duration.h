/* Time is a count of nanoseconds everywhere. This file reads and writes it as people do. */
#pragma once

#include "base/base.h"

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* CLOCK_MONOTONIC, which is also the clock of the probes. */
uint64_t monotonic_ns(void);

/* The CPU time of the calling thread. */
uint64_t thread_cpu_ns(void);

/* Reads "20ms", "20 MS", "1.5s" or "1m30s". A number other than 0 needs its unit. */
bool duration_parse(const char *text, uint64_t *ns_ret, GError **error);

struct duration_text {
	char text[24];
};

/* "850 us", "120.4 ms", "2.31 s", "14m05s". The text lives to the end of the full expression. */
struct duration_text duration_format(uint64_t ns);
#define DURATION(ns) (duration_format(ns).text)
