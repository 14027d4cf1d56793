/* Lists a JVM's virtual threads, or a random sample of them where there are too many. */
#pragma once

#include "runtimes/hotspot/vm/threads.h"

struct roster {
	GArray *tasks;	 /* of oop */
	uint64_t stride; /* each virtual thread had one chance in this many to be listed */
	uint64_t total;	 /* how many there are: an estimate unless the stride is 1 */
	bool tangled;	 /* a chain of references had no end, so none of this can be trusted */
};

/* Comes after heap_begin(). Lists about @limit tasks at most. */
struct roster *roster_create(struct heap *heap, unsigned limit);
void roster_destroy(struct roster *roster);
DEFINE_AUTO(roster)

/* Whether structured scopes may be in use. A sample finds one only if it has the scope's owner. */
bool roster_has_scopes(struct heap *heap);

/* False if the JVM was told not to keep track of virtual threads outside executors and scopes. */
bool roster_is_complete(struct heap *heap);
