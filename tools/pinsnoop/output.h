/* The file that -o names, for commands that render a trace. */
#pragma once

#include <stdio.h>

#include "base/base.h"

/*
 * NULL or "-" is stdout. Replaces an earlier output, but never a trace, and follows no symbolic
 * link. Call it once the input has been read, so that a failure leaves the earlier output alone.
 */
FILE *output_open(const char *path, GError **error);

/* Closes @file, and fails if any write to it did. A closed pipe is no failure. */
bool output_close(FILE *file, const char *path, GError **error);
