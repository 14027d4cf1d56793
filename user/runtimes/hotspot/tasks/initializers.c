#include "runtimes/hotspot/tasks/initializers.h"

#include "runtimes/hotspot/stacks/bytecode.h"

#define MAX_INITIALIZERS 256

static void add_initializers(const struct vm *vm, const struct java_stack *stack, GArray *classes)
{
	for (unsigned i = 0; i < stack->frame_count && classes->len < MAX_INITIALIZERS; i++) {
		const char *function = stack->frames[i]->function;

		if (function && g_str_has_suffix(function, ".<clinit>"))
			g_array_append_vals(
				classes,
				&(uint64_t){ bytecode_class_of(vm, stack->sites[i].method) }, 1);
	}
}

void initializers_list(struct heap *heap, struct walker *walker, const GArray *threads,
		       GArray *classes)
{
	g_array_set_size(classes, 0);
	if (!heap->vm->jdk.class_waits_unmount)
		return;
	array_for_each(const struct java_thread, thread, threads) {
		uint64_t innermost = threads_initialized_class(heap->vm, thread);

		if (!innermost || classes->len >= MAX_INITIALIZERS)
			continue;
		/* A thread that computes has no stack to walk. */
		g_array_append_val(classes, innermost);
		if (walk_thread(walker, thread)->frame_count)
			add_initializers(heap->vm, walk_latest(walker), classes);
	}
}

const struct java_class *initializers_find(struct heap *heap, const GArray *classes, oop object)
{
	array_for_each(const uint64_t, address, classes) {
		const struct java_class *class = classes_at(heap->classes, *address);

		if (class && object &&
		    heap_field(heap, heap_mirror(heap, class), "<init_lock>") == object)
			return class;
	}
	return NULL;
}
