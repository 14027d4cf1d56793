/* A slot can outlast its task, so what it leads to counts only if that names the slot in turn. */
#include "runtimes/tagged/task_list.h"

#include "runtimes/census.h"

#define BATCH 1024

struct slot {
	uint64_t address;
	uint32_t number;
};

static bool read_table(const struct target *target, uint64_t address, unsigned size, GArray *slots)
{
	g_autofree uint64_t *table = g_new(uint64_t, size);

	if (!target_read(target, address, table, size * sizeof(*table)))
		return false;
	for (unsigned i = 0; i < size; i++) {
		if (table[i])
			g_array_append_vals(slots, &(struct slot){ table[i], size + i }, 1);
	}
	return true;
}

static void read_batch(const struct target *target, const struct slot *slots, unsigned count,
		       GArray *tasks)
{
	unsigned kept = tasks->len;
	struct task_copy *copies =
		&g_array_index(g_array_set_size(tasks, kept + count), struct task_copy, kept);
	uint64_t addresses[BATCH];
	struct iovec pieces[BATCH];

	for (unsigned i = 0; i < count; i++) {
		addresses[i] = copies[i].address = slots[i].address;
		pieces[i] = (struct iovec){ &copies[i].task, sizeof(copies[i].task) };
	}
	target_read_pieces(target, pieces, addresses, count);
	for (unsigned i = 0; i < count; i++) {
		if (pieces[i].iov_len && copies[i].task.slot == slots[i].number &&
		    task_is_alive(&copies[i].task))
			g_array_index(tasks, struct task_copy, kept++) = copies[i];
	}
	g_array_set_size(tasks, kept);
}

/* Slots are in the order of a hash, so every nth is a fair sample. Returns n. */
static unsigned thin_out(GArray *slots)
{
	unsigned stride = MAX((slots->len + CENSUS_MAX_TASKS - 1) / CENSUS_MAX_TASKS, 1), kept = 0;

	for (unsigned i = 0; i < slots->len; i += stride)
		g_array_index(slots, struct slot, kept++) = g_array_index(slots, struct slot, i);
	g_array_set_size(slots, kept);
	return stride;
}

struct task_copies *task_copies_create(const struct target *target, uint64_t address)
{
	g_autoptr(GArray) slots = g_array_new(false, false, sizeof(struct slot));
	struct pinsnoop_task_list list;
	struct task_copies *copies;
	unsigned stride;

	if (!target_value(target, address, &list) || list.table_count > PINSNOOP_TASK_TABLES)
		return NULL;
	for (unsigned i = 0; i < list.table_count; i++) {
		if (!read_table(target, list.tables[i], PINSNOOP_TABLE_SLOTS(i), slots))
			return NULL;
	}
	stride = thin_out(slots);
	copies = g_new(struct task_copies, 1);
	*copies = (struct task_copies){
		.tasks = g_array_sized_new(false, false, sizeof(struct task_copy), slots->len),
		.overflowed = list.unlisted || stride > 1,
		.forked = list.forked,
	};
	for (unsigned i = 0; i < slots->len; i += BATCH)
		read_batch(target, &g_array_index(slots, struct slot, i),
			   MIN(slots->len - i, BATCH), copies->tasks);
	copies->total = (uint64_t)copies->tasks->len * stride;
	return copies;
}

void task_copies_destroy(struct task_copies *copies)
{
	if (!copies)
		return;
	g_array_unref(copies->tasks);
	g_free(copies);
}
