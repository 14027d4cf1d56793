#include "runtimes/hotspot/vm/eras.h"

#include "base/duration.h"

/* The counters that we need are among the first, and the layout has 16 bits for each. */
#define COUNTERS_BYTES UINT16_MAX

/* The file format of jstat, which is the same in every JDK. */
struct counters_header {
	uint32_t magic, version, used, overflow;
	uint64_t modified;
	uint32_t first, count;
};

struct counter_header {
	uint32_t size, name, vector_length;
	char type;
	uint8_t flags, units, variability;
	uint32_t value;
};

/* The offset of the 64-bit counter of this name; 0 if there is none. */
static uint16_t find_counter(const uint8_t *copy, size_t size, const char *name)
{
	struct counters_header all;
	struct counter_header counter;
	size_t length = strlen(name) + 1;

	if (size < sizeof(all))
		return 0;
	memcpy(&all, copy, sizeof(all));
	for (size_t at = all.first; at + sizeof(counter) <= size; at += counter.size) {
		memcpy(&counter, copy + at, sizeof(counter));
		if (counter.size < sizeof(counter) || counter.size > size - at)
			break;
		if (counter.type == 'J' && counter.value < counter.size &&
		    counter.name + length <= counter.size &&
		    !memcmp(copy + at + counter.name, name, length))
			return at + counter.value;
	}
	return 0;
}

void eras_describe(struct vm *vm)
{
	struct hotspot_layout *layout = &vm->layout;
	g_autofree uint8_t *copy = g_malloc(COUNTERS_BYTES);
	size_t size;

	layout->counters = vm_word(vm, vm->at.counters);
	size = target_read_some(vm->target, layout->counters, copy, COUNTERS_BYTES);
	layout->counter = (__typeof__(layout->counter)){
		.unloaded = find_counter(copy, size, "java.cls.unloadedClasses"),
		/* Collector 0 is the young one, which frees no code. */
		.full = find_counter(copy, size, "sun.gc.collector.1.invocations"),
		.concurrent = find_counter(copy, size, "sun.gc.collector.2.invocations"),
	};
}

/* As hotspot_era() has it. */
static uint32_t read_era(const struct vm *vm, uint16_t first, uint16_t second)
{
	uint32_t counts[2] = {};

	if ((first && !target_value(vm->target, vm->layout.counters + first, &counts[0])) ||
	    (second && !target_value(vm->target, vm->layout.counters + second, &counts[1])))
		return 0;
	return counts[0] + counts[1] + 1;
}

static bool counts_collections(const struct vm *vm)
{
	return vm->layout.counter.full || vm->layout.counter.concurrent;
}

uint64_t eras_of_classes(const struct vm *vm)
{
	return vm->layout.counter.unloaded ? read_era(vm, vm->layout.counter.unloaded, 0)
					   : vm_epoch(vm, NULL);
}

static uint64_t eras_of_code(const struct vm *vm)
{
	return counts_collections(vm)
		       ? read_era(vm, vm->layout.counter.full, vm->layout.counter.concurrent)
		       : vm_epoch(vm, NULL);
}

static void note(struct era *era, uint64_t number)
{
	if (number != era->number)
		*era = (struct era){ number, monotonic_ns() };
}

void eras_poll(struct vm *vm)
{
	note(&vm->class_era, eras_of_classes(vm));
	note(&vm->code_era, eras_of_code(vm));
}

static bool has_lasted(const struct vm *vm, uint64_t now, uint64_t then, const struct era *polled)
{
	return same_era(now, then) ||
	       (same_era(now, polled->number) && polled->seen_ns <= vm->moment.time_ns);
}

bool eras_kept_classes(const struct vm *vm)
{
	return has_lasted(vm, eras_of_classes(vm), vm->moment.class_era, &vm->class_era);
}

bool eras_kept_code(const struct vm *vm)
{
	return has_lasted(vm, eras_of_code(vm), vm->moment.code_era, &vm->code_era);
}

static void enter(struct vm *vm, const struct moment *moment)
{
	/* Concurrent collectors unload within an epoch. */
	if (moment->class_era != vm->moment.class_era)
		vm->generation++;
	vm->moment = *moment;
}

void eras_enter_sample(struct vm *vm, const struct sample *sample, uint64_t epoch)
{
	const struct hotspot_details *details = hotspot_details_of(sample);
	struct moment moment = {
		.time_ns = sample->start_ns + (sample_is_running(sample) ? 0 : sample->duration_ns),
		.class_era = vm->layout.counter.unloaded ? details->class_era : details->epoch,
		.code_era = counts_collections(vm) ? details->code_era : details->epoch,
		.class_serial = details->class_serial,
		.before_collection = !same_era(details->epoch, epoch),
	};

	/* The probes cannot read the counters while their page is not resident. */
	if (!moment.before_collection) {
		moment.class_era = moment.class_era ?: eras_of_classes(vm);
		moment.code_era = moment.code_era ?: eras_of_code(vm);
	}
	enter(vm, &moment);
}

void eras_enter_now(struct vm *vm)
{
	enter(vm, &(struct moment){ .time_ns = monotonic_ns(),
				    .class_era = eras_of_classes(vm),
				    .code_era = eras_of_code(vm) });
}
