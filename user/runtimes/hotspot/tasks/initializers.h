/*
 * From JDK 26 on, a task that waits for another's class initializer unmounts, and waits on an int[]
 * that only the class refers to. The classes to ask are those with an initializer on some stack.
 */
#pragma once

#include "runtimes/hotspot/stacks/walk.h"

/* Replaces the contents of @classes, a GArray of their addresses. It walks those threads. */
void initializers_list(struct heap *heap, struct walker *walker, const GArray *threads,
		       GArray *classes);

/* The one of @classes whose lock is @object, or NULL. */
const struct java_class *initializers_find(struct heap *heap, const GArray *classes, oop object);
