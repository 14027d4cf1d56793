/* Whose a class is: the JDK's, a library's or the application's. */
#pragma once

#include "runtimes/hotspot/vm/heap.h"

struct provenance {
	enum origin origin;
	const char *jar; /* the catalog's; NULL if the class came from none */
};

/* False if a collection spoiled the reads: the answer then goes by the name alone. */
bool origins_find(struct heap *heap, const struct java_class *class, struct provenance *found_ret);

/* A class by its name, and the path or URL that it was loaded from; either may be NULL. */
struct code_source {
	const char *name, *location;
};

enum origin origins_classify(struct code_source class, struct code_source main_class);
