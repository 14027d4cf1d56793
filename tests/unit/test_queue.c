#include "unit.h"

#include <string.h>

#include "base/duration.h"
#include "trace/queue.h"

#define MAX_BYTES (64 << 10)
#define MANY 5000 /* events, which is far more than fit */

/* It is stuck for as long as the test holds its lock. */
struct consumer {
	struct sink sink;
	GMutex lock;
	uint64_t counts[EVENT_TYPE_COUNT], next_id, out_of_order;
	struct loss_event lost;
	enum event_type last;
	char text[80]; /* of the last note, or the function of the last pin */
	bool finished;
};

static void consume(struct sink *sink, const struct event *event)
{
	struct consumer *consumer = container_of(sink, struct consumer, sink);
	auto_lock(&consumer->lock);

	consumer->counts[event->type]++;
	consumer->last = event->type;
	if (event->type == EVENT_LOSS) {
		consumer->lost.pins += event->loss.pins;
		consumer->lost.task_events += event->loss.task_events;
		consumer->next_id += event->loss.task_events;
	} else if (event->type == EVENT_NOTE) {
		g_strlcpy(consumer->text, event->note.text, sizeof(consumer->text));
	} else if (event->type == EVENT_TASK) {
		consumer->out_of_order += event->task.task_id != consumer->next_id++;
	} else if (event->type == EVENT_PIN && event->pin.stack) {
		g_snprintf(consumer->text, sizeof(consumer->text), "%s in %s",
			   event->pin.who.task_name, event->pin.stack->frames[0]->function);
	}
}

static void finish(void *context)
{
	((struct consumer *)context)->finished = true;
}

static struct queue *create(struct consumer *consumer, bool slows_tasks)
{
	*consumer = (struct consumer){ .sink.emit = consume };
	return queue_create(&(struct queue_options){ .name = "test",
						     .consumer = &consumer->sink,
						     .max_bytes = MAX_BYTES,
						     .ignored = 1 << EVENT_CENSUS,
						     .slows_tasks = slows_tasks,
						     .finish = finish,
						     .context = consumer });
}

static void emit(struct queue *queue, enum event_type type, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		struct event event = { .type = type };

		if (type == EVENT_TASK)
			event.task.task_id = i;
		sink_emit(queue_sink(queue), &event);
	}
}

TEST(an_event_outlives_its_strings_and_a_collection)
{
	auto_ptr(catalog) catalog = catalog_create(NULL, SIZE_MAX);
	const struct frame *frame = catalog_frame(catalog, &(struct frame){ .function = "f" });
	char name[] = "task";
	struct event event = { .type = EVENT_PIN, .pin.who.task_name = name };
	struct consumer consumer;
	struct queue *queue = create(&consumer, false);

	event.pin.stack =
		catalog_stack(catalog, &(struct stack){ .frame_count = 1, .frames = &frame });
	sink_emit(queue_sink(queue), &event);
	emit(queue, EVENT_CENSUS, 1);
	name[0] = 'm';
	catalog_collect(catalog);
	assert_true(queue_start(queue, NULL));
	queue_destroy(queue);
	assert_string_equal(consumer.text, "task in f");
	assert_int_equal(consumer.counts[EVENT_CENSUS], 0);
	assert_true(consumer.finished);
	catalog_collect(catalog);
	assert_int_equal(catalog_name_bytes(catalog), 0);
}

TEST(a_stuck_consumer_holds_nobody_up_and_is_told_what_it_missed)
{
	struct consumer consumer;
	struct queue *queue = create(&consumer, true);

	assert_true(queue_start(queue, NULL));
	g_mutex_lock(&consumer.lock);
	emit(queue, EVENT_PIN, MANY);
	emit(queue, EVENT_EXIT, 10);
	emit(queue, EVENT_TASK, MANY);
	emit(queue, EVENT_END, 1);
	assert_false(queue_close(queue, MILLISECOND));
	g_mutex_unlock(&consumer.lock);
	queue_destroy(queue);

	assert_in_range(consumer.counts[EVENT_PIN], 1, MAX_BYTES / sizeof(struct event));
	assert_int_equal(consumer.counts[EVENT_PIN] + consumer.lost.pins, MANY);
	assert_int_equal(consumer.lost.task_events, MANY);
	assert_int_equal(consumer.counts[EVENT_EXIT], 10);
	assert_true(g_str_has_prefix(consumer.text, "The test fell behind, and missed "));
	assert_int_equal(consumer.last, EVENT_END);
}

TEST(each_loss_of_task_events_comes_where_its_gap_is)
{
	for (int slows_tasks = 0; slows_tasks <= 1; slows_tasks++) {
		struct consumer consumer;
		struct queue *queue = create(&consumer, slows_tasks);

		assert_true(queue_start(queue, NULL));
		emit(queue, EVENT_TASK, 20 * MANY);
		queue_destroy(queue);
		assert_int_equal(consumer.out_of_order, 0);
		assert_int_equal(consumer.next_id, 20 * MANY);
	}
}

TEST(what_is_discarded_is_counted_before_the_end)
{
	struct consumer consumer;
	struct queue *queue = create(&consumer, false);

	emit(queue, EVENT_PIN, MANY);
	sink_emit(queue_sink(queue), &(struct event){ .type = EVENT_LOSS, .loss.pins = 5 });
	emit(queue, EVENT_END, 1);
	queue_discard(queue);
	assert_true(queue_start(queue, NULL));
	queue_destroy(queue);
	assert_int_equal(consumer.lost.pins, MANY + 5);
	assert_string_equal(consumer.text, "The test fell behind, and missed 5,001 events.");
	assert_int_equal(consumer.last, EVENT_END);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_event_outlives_its_strings_and_a_collection),
		cmocka_unit_test(a_stuck_consumer_holds_nobody_up_and_is_told_what_it_missed),
		cmocka_unit_test(each_loss_of_task_events_comes_where_its_gap_is),
		cmocka_unit_test(what_is_discarded_is_counted_before_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
