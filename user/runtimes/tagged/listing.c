/* Three rounds of batched reads: the tasks, the threads, and what they all wait for. */
#include "runtimes/tagged/listing.h"

#include "runtimes/tagged/task_list.h"

struct thread_copy {
	uint64_t address; /* of its record */
	int inner_tid;
	struct record_head record;
};

struct scan {
	struct tagged *tagged;
	struct task_listing *listing;
	struct task_copies *copies;
	GArray *threads;		     /* of struct thread_copy */
	GHashTable *records;		     /* the set of their addresses */
	GHashTable *mounted;		     /* the set of the ids of their tasks */
	GHashTable *resource_numbers;	     /* from 1, by address */
	struct pinsnoop_resource *resources; /* by number; the first is all zeros */
};

static void limit(struct scan *scan, const char *limitation)
{
	scan->listing->complete = false;
	scan->listing->limitation = scan->listing->limitation ?: limitation;
}

/* Fills the @size bytes at @first and at each @step after it, with zeros for what is unreadable. */
static void read_each(const struct scan *scan, const GArray *addresses, void *first, size_t step,
		      size_t size)
{
	g_autofree struct iovec *pieces = g_new(struct iovec, addresses->len);

	for (unsigned i = 0; i < addresses->len; i++)
		pieces[i] = (struct iovec){ (char *)first + i * step, size };
	target_read_pieces(scan->tagged->context.target, pieces, (const void *)addresses->data,
			   addresses->len);
	for (unsigned i = 0; i < addresses->len; i++) {
		if (!pieces[i].iov_len)
			memset(pieces[i].iov_base, 0, size);
	}
}

static void add_thread(struct scan *scan, uint64_t record, int inner_tid)
{
	if (inner_tid > 0 && g_hash_table_add(scan->records, GSIZE_TO_POINTER(record)))
		g_array_append_vals(
			scan->threads,
			&(struct thread_copy){ .address = record, .inner_tid = inner_tid }, 1);
}

static void read_threads(struct scan *scan)
{
	g_autoptr(GHashTable) pointers = native_thread_pointers(scan->tagged->context.native);
	g_autoptr(GArray) carriers = tagged_read_carriers(scan->tagged);
	g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
	GHashTableIter iter;
	void *tid, *pointer;

	array_for_each(const struct pinsnoop_carrier, carrier, carriers)
		add_thread(scan, carrier->record, (int)carrier->tid);
	for (g_hash_table_iter_init(&iter, pointers);
	     g_hash_table_iter_next(&iter, &tid, &pointer);)
		add_thread(scan, GPOINTER_TO_SIZE(pointer) + scan->tagged->layout.tls_offset,
			   GPOINTER_TO_INT(tid));
	array_for_each(const struct thread_copy, thread, scan->threads)
		g_array_append_val(addresses, thread->address);
	if (addresses->len)
		read_each(scan, addresses,
			  &g_array_index(scan->threads, struct thread_copy, 0).record,
			  sizeof(struct thread_copy), sizeof(struct record_head));
}

static void want_resource(struct scan *scan, uint64_t address, GArray *addresses)
{
	if (!address || address & AWAITS_PTHREAD_LOCK ||
	    g_hash_table_contains(scan->resource_numbers, GSIZE_TO_POINTER(address)))
		return;
	g_array_append_val(addresses, address);
	g_hash_table_insert(scan->resource_numbers, GSIZE_TO_POINTER(address),
			    GUINT_TO_POINTER(addresses->len));
}

static void read_resources(struct scan *scan)
{
	g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));

	array_for_each(const struct task_copy, copy, scan->copies->tasks) {
		if (copy->task.state == PINSNOOP_PARKED)
			want_resource(scan, copy->task.parked_on, addresses);
	}
	array_for_each(const struct thread_copy, thread, scan->threads)
		want_resource(scan, thread->record.status.blocked_on, addresses);
	scan->resources = g_new0(struct pinsnoop_resource, addresses->len + 1);
	read_each(scan, addresses, scan->resources + 1, sizeof(*scan->resources),
		  sizeof(*scan->resources));
}

static const struct pinsnoop_resource *resource_at(const struct scan *scan, uint64_t address)
{
	return &scan->resources[GPOINTER_TO_UINT(
		g_hash_table_lookup(scan->resource_numbers, GSIZE_TO_POINTER(address)))];
}

/* A static program shows no list of threads, so those that own something are found by that. */
static void add_owning_threads(struct scan *scan)
{
	unsigned count = g_hash_table_size(scan->resource_numbers);

	for (unsigned i = 1; i <= count; i++) {
		uint64_t owner = scan->resources[i].owner;
		struct thread_copy thread = { .address = owner & ~(uint64_t)HANDLE_IS_RECORD };
		uint64_t awaited;

		if (!(owner & HANDLE_IS_RECORD) ||
		    !g_hash_table_add(scan->records, GSIZE_TO_POINTER(thread.address)))
			continue;
		target_value(scan->tagged->context.target, thread.address, &thread.record);
		thread.inner_tid = (int)thread.record.status.tid;
		awaited = thread.record.status.blocked_on;
		if (thread.inner_tid <= 0) {
			scan->listing->complete = false;
			continue;
		}
		g_array_append_val(scan->threads, thread);
		g_hash_table_insert(scan->tagged->owning_threads, GINT_TO_POINTER(thread.inner_tid),
				    GSIZE_TO_POINTER(thread.address));
		if (!awaited || resource_at(scan, awaited) != scan->resources)
			continue;
		scan->resources = g_renew(struct pinsnoop_resource, scan->resources, ++count + 1);
		target_value(scan->tagged->context.target, awaited, &scan->resources[count]);
		g_hash_table_insert(scan->resource_numbers, GSIZE_TO_POINTER(awaited),
				    GUINT_TO_POINTER(count));
	}
}

static void set_wait(struct scan *scan, struct listed_task *task, uint64_t awaited,
		     const __u32 permits[2])
{
	const struct pinsnoop_resource *resource = resource_at(scan, awaited);

	task->wants_lock = awaited & AWAITS_PTHREAD_LOCK || resource->kind == PINSNOOP_MUTEX ||
			   resource->owner;
	task->resource = task->wants_lock || resource_is_contended(resource) ? awaited : 0;
	if (resource->kind == PINSNOOP_SEMAPHORE && has_permit(permits, awaited))
		g_hash_table_add(scan->tagged->signals, GSIZE_TO_POINTER(awaited));
}

/* Holders of permits get a shape of their own, so that a few are not lost among their like. */
static uint32_t shape_of(const struct pinsnoop_task *task)
{
	bool yielded = task->parked_on == PINSNOOP_YIELDED;
	uint64_t place = hash_mix(task->pc, task->stack_high ? task->stack_high - task->sp : 0);

	return hash_mix(hash_mix(place, yielded ? 0 : task->site),
			task->permits[0] || task->permits[1]);
}

static void check_park(struct scan *scan, const struct pinsnoop_task *task)
{
	const struct pinsnoop_resource *resource = resource_at(scan, task->parked_on);

	if (!(task->parks & PINSNOOP_PARK_COUNTED))
		limit(scan, "This runtime was compiled against the headers of libpinsnoop-tag 1.0, "
			    "so a queue or a short deadlock can be missed. Compile it again.");
	else if (!task->parked_on || (resource->kind == PINSNOOP_MUTEX && !resource->taker))
		limit(scan,
		      "Some tasks do not say what they wait for, or their mutex never names an "
		      "owner, so a deadlock can be missed. Give pinsnoop_park() a resource, and "
		      "call pinsnoop_acquire().");
}

static void list_unmounted(struct scan *scan, const struct task_copy *copy)
{
	const struct pinsnoop_task *task = &copy->task;
	struct listed_task listed = { .task_id = task->id,
				      .activity = ACTIVITY_RUNNABLE,
				      .shape = shape_of(task),
				      .handle = copy->address };

	if (task->state == PINSNOOP_PARKED) {
		listed.activity = ACTIVITY_PARKED;
		set_wait(scan, &listed, task->parked_on & AWAITS_PTHREAD_LOCK ? 0 : task->parked_on,
			 task->permits);
		check_park(scan, task);
	} else if (task->parked_on != PINSNOOP_YIELDED) {
		listed.resource = task->parked_on;
	}
	g_array_append_val(scan->listing->tasks, listed);
}

/* A thread without a task matters only if it waits, or if it has what others may wait for. */
static bool matters(const struct thread_copy *thread, GHashTable *owners)
{
	const struct record_head *record = &thread->record;

	return record->status.task_id || awaited_by_thread(&record->status) ||
	       record->status.lock_count || record->permits[0] || record->permits[1] ||
	       g_hash_table_contains(owners, GSIZE_TO_POINTER(thread->address | HANDLE_IS_RECORD));
}

static void list_thread(struct scan *scan, const struct thread_copy *thread)
{
	const struct pinsnoop_status *status = &thread->record.status;
	uint64_t awaited = status->pause_depth ? 0 : awaited_by_thread(status);
	struct listed_task listed = {
		.task_id = status->task_id,
		.tid = target_outer_tid(scan->tagged->context.target, thread->inner_tid),
		.activity = ACTIVITY_RUNNING,
		.handle = thread->address | HANDLE_IS_RECORD,
	};

	if (!listed.tid || (int64_t)listed.task_id < 0 ||
	    (listed.task_id && !g_hash_table_add(scan->mounted, GSIZE_TO_POINTER(listed.task_id))))
		return;
	if (awaited) {
		listed.activity = listed.task_id ? ACTIVITY_PINNED : ACTIVITY_BLOCKED;
		set_wait(scan, &listed, awaited,
			 listed.task_id ? (__u32[2]){ 0 } : thread->record.permits);
	}
	g_array_append_val(scan->listing->tasks, listed);
}

/* It was running when it was read, and on no thread just after. Usually it has moved on. */
static void check_unseen(struct scan *scan, const struct task_copy *copy)
{
	struct pinsnoop_task now;

	if (scan->listing->limitation || copy->task.pc ||
	    !target_value(scan->tagged->context.target, copy->address, &now))
		return;
	if (now.id == copy->task.id && now.state == PINSNOOP_RUNNING && !now.pc)
		limit(scan,
		      "Some tasks left their carriers without pinsnoop_park(), pinsnoop_yield() or "
		      "pinsnoop_end(), so it is not known whether they wait.");
}

static void list_all(struct scan *scan)
{
	g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
	bool has_mounted = false;
	unsigned threads;

	for (unsigned i = 1; i <= g_hash_table_size(scan->resource_numbers); i++) {
		if (scan->resources[i].owner & HANDLE_IS_RECORD)
			g_hash_table_add(owners, GSIZE_TO_POINTER(scan->resources[i].owner));
	}
	array_for_each(const struct thread_copy, thread, scan->threads) {
		has_mounted |= thread->record.status.mounts != 0;
		if (matters(thread, owners))
			list_thread(scan, thread);
	}
	threads = scan->listing->tasks->len - g_hash_table_size(scan->mounted);
	array_for_each(const struct task_copy, copy, scan->copies->tasks) {
		if (g_hash_table_contains(scan->mounted, GSIZE_TO_POINTER(copy->task.id)))
			continue;
		if (copy->task.state == PINSNOOP_RUNNING)
			check_unseen(scan, copy);
		else if (has_mounted || copy->task.pc)
			list_unmounted(scan, copy);
		else /* Under PINSNOOP_NO_TAGS, every task looks for ever as it did at its spawn. */
			scan->listing->complete = false;
	}
	scan->listing->total = scan->listing->tasks->len - threads;
	if (scan->copies->overflowed)
		scan->listing->total = MAX(scan->listing->total, scan->copies->total);
}

/*
 * A server can have thousands of tasks that each join a child, and only so many locks are read.
 * A join leads on to a cycle only if the child waits for something with an owner too.
 */
static void drop_harmless_joins(struct scan *scan)
{
	g_autoptr(GHashTable) behind_owner = g_hash_table_new(NULL, NULL); /* handles */

	array_for_each(const struct listed_task, task, scan->listing->tasks) {
		if (task->wants_lock)
			g_hash_table_add(behind_owner, GSIZE_TO_POINTER(task->handle));
	}
	array_for_each(const struct thread_copy, thread, scan->threads) {
		if (awaited_by_thread(&thread->record.status))
			g_hash_table_add(behind_owner,
					 GSIZE_TO_POINTER(thread->record.status.task));
	}
	array_for_each(struct listed_task, task, scan->listing->tasks) {
		const struct pinsnoop_resource *resource =
			task->wants_lock ? resource_at(scan, task->resource) : NULL;

		if (resource && resource->kind == PINSNOOP_JOIN)
			task->wants_lock = g_hash_table_contains(behind_owner,
								 GSIZE_TO_POINTER(resource->owner));
	}
}

static void scan_clear(struct scan *scan)
{
	g_array_unref(scan->threads);
	g_hash_table_unref(scan->records);
	g_hash_table_unref(scan->mounted);
	g_hash_table_unref(scan->resource_numbers);
	g_free(scan->resources);
}

bool tagged_list(struct tagged *tagged, struct task_listing *listing)
{
	auto_ptr(task_copies) copies =
		task_copies_create(tagged->context.target, tagged->task_list);
	struct scan scan = { .tagged = tagged, .listing = listing, .copies = copies };

	if (!copies)
		return false;
	scan.threads = g_array_new(false, false, sizeof(struct thread_copy));
	scan.records = g_hash_table_new(NULL, NULL);
	scan.mounted = g_hash_table_new(NULL, NULL);
	scan.resource_numbers = g_hash_table_new(NULL, NULL);
	g_hash_table_remove_all(tagged->signals);
	g_hash_table_remove_all(tagged->owning_threads);
	listing->complete = true;
	if (copies->overflowed)
		limit(&scan, "This process has more tasks than a census can list, so a cycle or a "
			     "queue can be missed.");
	if (copies->forked)
		limit(&scan,
		      "The census leaves out tasks that were spawned before this process was "
		      "forked.");
	read_threads(&scan);
	read_resources(&scan);
	add_owning_threads(&scan);
	list_all(&scan);
	drop_harmless_joins(&scan);
	scan_clear(&scan);
	return true;
}
