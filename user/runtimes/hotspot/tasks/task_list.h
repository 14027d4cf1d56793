/* Lists a JVM's virtual threads, or a random sample of them where there are too many. */
#pragma once

#include "runtimes/hotspot/vm/threads.h"

struct task_list {
	GArray *tasks;	 /* of oop */
	uint64_t stride; /* each virtual thread had one chance in this many to be listed */
	uint64_t total;	 /* how many there are: an estimate unless the stride is 1 */
	bool corrupt;	 /* the references formed a cycle, so the rest cannot be trusted */
};

/* Comes after heap_begin(). Lists about @limit tasks at most. */
struct task_list *task_list_create(struct heap *heap, unsigned limit);
void task_list_destroy(struct task_list *list);
DEFINE_AUTO(task_list)

/* Whether structured scopes may be in use. A sample finds one only if it has the scope's owner. */
bool task_list_has_scopes(struct heap *heap);

/* False if the JVM was told not to keep track of virtual threads outside executors and scopes. */
bool task_list_is_complete(struct heap *heap);
