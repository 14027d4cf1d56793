/* The file, or the rotating files, that a writer fills: their names and their disk budget. */
#pragma once

#include "trace/writer.h"

struct series;

struct series *series_create(const struct writer_options *options, GError **error);
void series_destroy(struct series *series);

/* Deletes the oldest files first, where the budget calls for it. */
bool series_write(struct series *series, const void *bytes, size_t size, GError **error);
bool series_next_file(struct series *series, GError **error);
bool series_close(struct series *series, GError **error);

/* Deletes the current file. */
void series_discard(struct series *series);

uint64_t series_file_bytes(const struct series *series);
const char *series_name(const struct series *series);
