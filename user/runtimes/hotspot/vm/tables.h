/* The tables in which HotSpot describes its own C++ types, and its command-line flags. */
#pragma once

#include "native/native.h"

/* Where libjvm is in the target, its zero-filled data included. */
struct libjvm {
	const struct target *target;
	struct native *native;
	const struct mapping *first; /* valid until the mappings are read again */
	uint64_t start, end;
};

struct tables;

/* Returns NULL if libjvm has not filled them in yet, or has none. */
struct tables *tables_create(const struct libjvm *libjvm);
void tables_destroy(struct tables *tables);
DEFINE_AUTO(tables)

/*
 * Looks up "Type::field" (an offset, or the address of a static), "sizeof Type", the name of a
 * constant, or "-XX:Flag" (its address). Several names joined by '|' are tried in turn.
 */
bool tables_find(const struct tables *tables, const char *names, uint64_t *value_ret);

/* The same, with 0 for what is missing. */
uint64_t tables_get(const struct tables *tables, const char *names);
