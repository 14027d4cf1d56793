/*
 * The rings are merged by time. A drain reads the clock before it reads how far each ring is
 * written, and stops at that time: whatever led to an event that it passes on was published
 * before the clock was read, so a wake never overtakes its park.
 *
 * Writers never wait, so a batch is checked after it was copied. Where a ring was overrun, the
 * other rings' events of that period are dropped too. The stream then has one clean gap, after
 * which a consumer can start afresh, instead of tasks that seem to have waited all along.
 *
 * The file is the target's. It is read, not mapped, so that shrinking it cannot fault us, and
 * no drain reads more than its size.
 */
#include "runtimes/tagged/rings.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/duration.h"

#define BATCH_EVENTS 256
#define MAX_FILE_BYTES (256 << 20)
#define MAX_COUNT (UINT64_C(1) << 56) /* of events: more is garbage */

struct ring {
	uint64_t header_offset, offset, capacity;
	uint64_t next, end; /* the first event not yet copied, and where this drain stops */
	unsigned at, count; /* in the batch */
	bool after_gap;
	struct pinsnoop_event batch[BATCH_EVENTS];
};

struct rings {
	int fd;
	uint64_t size, since_ns;
	uint64_t resume_ns; /* the end of the latest gap */
	uint64_t dropped;   /* as the file last had it */
	uint64_t lost;	    /* not yet passed on */
	unsigned count, heap_size;
	struct ring *all[PINSNOOP_MAX_RINGS];
	struct ring *heap[PINSNOOP_MAX_RINGS]; /* those with an event, earliest first */
	struct pinsnoop_rings header;
};

static bool read_at(const struct rings *rings, void *out, size_t size, uint64_t offset)
{
	return pread(rings->fd, out, size, (off_t)offset) == (ssize_t)size;
}

static bool read_header(struct rings *rings)
{
	struct pinsnoop_rings *header = &rings->header;
	size_t fixed = offsetof(struct pinsnoop_rings, rings);

	return read_at(rings, header, fixed, 0) && header->magic == PINSNOOP_MAGIC &&
	       header->event_size == sizeof(struct pinsnoop_event) &&
	       header->count <= PINSNOOP_MAX_RINGS && header->dropped < MAX_COUNT &&
	       read_at(rings, header->rings, header->count * sizeof(header->rings[0]), fixed);
}

static uint64_t slot_offset(const struct ring *ring, uint64_t number)
{
	return ring->offset + number % ring->capacity * sizeof(struct pinsnoop_event);
}

/* Rings lie one after another. One that its writer is still setting up is tried again later. */
static bool add_ring(struct rings *rings)
{
	const struct pinsnoop_ring *header = &rings->header.rings[rings->count];
	const struct ring *last = rings->count ? rings->all[rings->count - 1] : NULL;
	uint64_t free_offset = last ? slot_offset(last, last->capacity - 1) + sizeof(last->batch[0])
				    : sizeof(rings->header);
	struct ring *ring;

	if (header->capacity < 2 || header->offset < free_offset || header->offset > rings->size ||
	    header->capacity > (rings->size - header->offset) / sizeof(struct pinsnoop_event))
		return false;
	ring = g_new0(struct ring, 1);
	ring->header_offset = (const char *)header - (const char *)&rings->header;
	ring->offset = header->offset;
	ring->capacity = header->capacity;
	rings->all[rings->count++] = ring;
	return true;
}

static bool refresh(struct rings *rings)
{
	if (!read_header(rings))
		return false;
	while (rings->count < rings->header.count && add_ring(rings))
		;
	for (unsigned i = 0; i < rings->count; i++)
		if (rings->header.rings[i].written < MAX_COUNT)
			rings->all[i]->end = rings->header.rings[i].written;
	return true;
}

/* The file can be left from an earlier tracer. Its events do not count as lost. */
static void skip_earlier_sessions(struct rings *rings)
{
	for (unsigned i = 0; i < rings->count; i++) {
		struct ring *ring = rings->all[i];
		uint64_t oldest = ring->end < ring->capacity ? 0 : ring->end - ring->capacity + 1,
			 time_ns;

		if (ring->end &&
		    read_at(rings, &time_ns, sizeof(time_ns), slot_offset(ring, oldest)) &&
		    time_ns < rings->since_ns) {
			ring->next = ring->end;
			rings->dropped = rings->header.dropped;
		}
	}
}

struct rings *rings_create(int fd, uint64_t since_ns, GError **error)
{
	struct rings *rings = g_new0(struct rings, 1);
	struct stat status;

	rings->fd = fd;
	rings->since_ns = since_ns;
	rings->size = fstat(fd, &status) ? 0 : MIN(status.st_size, MAX_FILE_BYTES);
	if (!refresh(rings)) {
		fail(error, "the file of its task events is damaged; restart the program");
		rings_destroy(rings);
		return NULL;
	}
	skip_earlier_sessions(rings);
	return rings;
}

void rings_destroy(struct rings *rings)
{
	if (!rings)
		return;
	for (unsigned i = 0; i < rings->count; i++)
		g_free(rings->all[i]);
	close(rings->fd);
	g_free(rings);
}

/* Far enough for the writer not to catch up again at once. */
static void skip_overwritten(struct rings *rings, struct ring *ring, uint64_t written)
{
	uint64_t resume = written - ring->capacity / 2;

	rings->lost += resume - ring->next;
	ring->next = resume;
	ring->after_gap = true;
}

static bool copy_batch(struct rings *rings, struct ring *ring)
{
	while (ring->next < ring->end) {
		uint64_t to_wrap = ring->capacity - ring->next % ring->capacity, written;
		unsigned count = MIN(MIN(ring->end - ring->next, to_wrap), BATCH_EVENTS);

		if (!read_at(rings, ring->batch, count * sizeof(ring->batch[0]),
			     slot_offset(ring, ring->next)))
			return false;
		/* Only a count read after the events shows that they were not overwritten. */
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (!read_at(rings, &written, sizeof(written), ring->header_offset) ||
		    written < ring->end || written >= MAX_COUNT)
			return false;
		if (written - ring->next >= ring->capacity) {
			skip_overwritten(rings, ring, written);
			continue;
		}
		ring->next += count;
		ring->at = 0;
		ring->count = count;
		return true;
	}
	return false;
}

/* Makes batch[at] the ring's next valid event, if it has one. */
static bool peek(struct rings *rings, struct ring *ring, uint64_t now_ns)
{
	for (; ring->at < ring->count || copy_batch(rings, ring); ring->at++) {
		uint64_t time_ns = ring->batch[ring->at].time_ns;

		if (!time_ns || (time_ns > now_ns && time_ns > monotonic_ns())) {
			rings->lost++;
			continue;
		}
		if (ring->after_gap)
			rings->resume_ns = MAX(rings->resume_ns, time_ns);
		ring->after_gap = false;
		return true;
	}
	/* The gap reaches past the end of this drain. */
	if (ring->after_gap)
		rings->resume_ns = MAX(rings->resume_ns, now_ns);
	return false;
}

static uint64_t next_time(const struct ring *ring)
{
	return ring->batch[ring->at].time_ns;
}

static void sift_down(struct rings *rings, unsigned parent)
{
	struct ring **heap = rings->heap, *moved = heap[parent];

	for (unsigned child; (child = 2 * parent + 1) < rings->heap_size; parent = child) {
		if (child + 1 < rings->heap_size &&
		    next_time(heap[child + 1]) < next_time(heap[child]))
			child++;
		if (next_time(moved) <= next_time(heap[child]))
			break;
		heap[parent] = heap[child];
	}
	heap[parent] = moved;
}

static void emit_loss(struct rings *rings, struct ring_consumer *consumer)
{
	if (rings->lost)
		consumer->loss(consumer, rings->lost);
	rings->lost = 0;
}

static void emit_event(struct rings *rings, const struct pinsnoop_event *event,
		       struct ring_consumer *consumer)
{
	/* A newer library can have steps that we do not know. */
	if (event->time_ns < rings->since_ns || !event->step || event->step > PINSNOOP_STEP_END)
		return;
	if (event->time_ns < rings->resume_ns) {
		rings->lost++;
		return;
	}
	emit_loss(rings, consumer);
	consumer->event(consumer, event);
}

void rings_drain(struct rings *rings, struct ring_consumer *consumer)
{
	uint64_t now_ns = monotonic_ns();

	if (!refresh(rings))
		return;
	if (rings->header.dropped > rings->dropped) {
		rings->lost += rings->header.dropped - rings->dropped;
		rings->dropped = rings->header.dropped;
	}
	rings->heap_size = 0;
	for (unsigned i = 0; i < rings->count; i++)
		if (peek(rings, rings->all[i], now_ns))
			rings->heap[rings->heap_size++] = rings->all[i];
	for (unsigned i = rings->heap_size / 2; i--;)
		sift_down(rings, i);

	while (rings->heap_size && next_time(rings->heap[0]) < now_ns) {
		struct ring *ring = rings->heap[0];

		emit_event(rings, &ring->batch[ring->at++], consumer);
		if (!peek(rings, ring, now_ns))
			rings->heap[0] = rings->heap[--rings->heap_size];
		sift_down(rings, 0);
	}
	emit_loss(rings, consumer);
}
