/* A JVM's side of a census. The calls are those of struct census_ops. */
#pragma once

#include "runtimes/census.h"
#include "runtimes/hotspot/tasks/waits.h"

struct java_census *java_census_create(struct heap *heap, struct walker *walker,
				       struct waits *waits);
void java_census_destroy(struct java_census *census);

bool java_census_begin(struct java_census *census, struct task_listing *listing);
bool java_census_end(struct java_census *census);
bool java_census_examine(struct java_census *census, const struct listed_task *task,
			 struct examined_task *examined_ret);
struct lock_wait java_census_read_lock(struct java_census *census,
				       const struct listed_task *waiter);
void java_census_describe_queue(struct java_census *census, const struct examined_task *waiter,
				struct census_queue *queue);
enum holding java_census_holds(struct java_census *census, const struct examined_task *waiter,
			       const struct examined_task *task, GArray *loans);
