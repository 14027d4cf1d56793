/*
 * What the adapters for unmodified native programs share. They differ only in which threads are
 * carriers, and in which of their sleeps are pins.
 */
#pragma once

#include "bpf/inspectors/threads.h"
#include "native/native.h"
#include "runtimes/runtime.h"

#define NO_CPU_PINS "computing without blocking is not reported"

struct threads;

struct threads_rules {
	/* Whether @pin, explained in full, is one. It may amend the frames in threads->stack. */
	bool (*is_pin)(struct threads *threads, const struct sample *sample, const struct pin *pin);
	bool (*is_carrier)(struct threads *threads, const struct runtime_thread *thread);
};

struct threads {
	struct runtime runtime;
	struct runtime_context context;
	const struct threads_rules *rules;
	struct threads_layout *layout; /* in runtime.grab */
	GHashTable *seen_carriers;     /* the tids that a stack has shown to be carriers */
	unsigned tags_generation; /* of the mappings in which the tag library was last sought */
	char name[48];		  /* for a description whose runtime is no literal */
	struct native_stack stack;
};

struct threads *threads_create(const struct runtime_context *context, const struct runtime_ops *ops,
			       const struct threads_rules *rules, enum threads_mode mode);

/* The adapter of plain threads, for a program whose own adapter cannot read it. */
struct threads *threads_create_plain(const struct runtime_context *context,
				     const struct runtime_ops *ops);

void threads_mark_carrier(struct threads *threads, int tid);
bool threads_was_carrier(const struct threads *threads, int tid);

void threads_destroy(struct runtime *runtime);
enum explanation threads_explain(struct runtime *runtime, const struct sample *sample,
				 struct pin *pin);
void threads_list(struct runtime *runtime, GArray *list);
void threads_forget_names(struct runtime *runtime);
void threads_describe(struct runtime *runtime, const struct sample *asleep, struct waiter *waiter);
void threads_poll(struct runtime *runtime, uint64_t time_ns, bool last);

#define THREADS_OPS(detector)                                                                      \
	{                                                                                          \
		.detect = (detector), .destroy = threads_destroy, .explain = threads_explain,      \
		.list_threads = threads_list, .describe = threads_describe, .poll = threads_poll,  \
		.forget_names = threads_forget_names,                                              \
	}
