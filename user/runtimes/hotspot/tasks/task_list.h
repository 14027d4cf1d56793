/* Lists a JVM's virtual threads, or a random sample of them where there are too many. */
#pragma once

#include "runtimes/hotspot/vm/threads.h"

struct task_list {
	GArray *tasks;	 /* of oop; an executor's platform threads can be among them */
	uint64_t stride; /* each virtual thread had one chance in this many to be listed */
	uint64_t total;	 /* how many there are: an estimate unless the stride is 1 */
	bool torn;	 /* a set began to grow meanwhile, or its references formed a cycle */
};

/* Comes after heap_begin(). Lists about @limit tasks at most. */
struct task_list *task_list_create(struct heap *heap, unsigned limit);
void task_list_destroy(struct task_list *list);
DEFINE_AUTO(task_list)

/* False if the JVM was told not to keep track of virtual threads outside executors and scopes. */
bool task_list_is_complete(struct heap *heap);
