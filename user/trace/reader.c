/*
 * Splits a file into zstd frames, and lets no byte reach the decoder before its frame's checksum
 * has matched. Between the decoder and the sink it keeps the promises of the event model: a session
 * comes first, and every pin gets its final event, however the file ends.
 */
#include "trace/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/duration.h"
#include "trace/copy.h"
#include "trace/decoder.h"
#include "trace/format.h"

#define FRAME_MAX_BYTES ZSTD_COMPRESSBOUND(CHUNK_MAX_BYTES)
#define READ_BYTES (256 << 10)
#define CHECKSUM_FLAG 0x04 /* in the byte that follows a zstd frame's magic number */
#define OPEN_PINS_MAX_BYTES (32 << 20)

enum phase {
	PHASE_BETWEEN, /* no session is open */
	PHASE_SESSION,
	PHASE_ROTATED, /* the session may go on in the next file */
};

struct reader {
	struct sink *sink;
	struct decoder *decoder;
	ZSTD_DCtx *zstd;
	uint8_t *chunk;
	void (*progress)(void *context, uint64_t bytes);
	void *progress_context;
	enum phase phase;
	uint64_t wall_ns, now_ns;
	GHashTable *open_pins; /* id to the latest progress event */
	size_t open_bytes;
	bool noted_shedding;
	bool was_cut_short; /* the previous file */
};

struct stream {
	int fd;
	GByteArray *buffer;
	size_t used;	 /* of the buffer */
	uint64_t offset; /* in the file, of the first byte that is not used */
	int read_error;
	uint64_t events;
	bool file_ended; /* with its last record, so that another header may follow */
	uint32_t version;
	const char *fault;
};

static void forget_pin(struct reader *reader, uint64_t id)
{
	const struct event *known = g_hash_table_lookup(reader->open_pins, &id);

	if (known) {
		reader->open_bytes -= event_size(known);
		g_hash_table_remove(reader->open_pins, &id);
	}
}

static void forget_open_pins(struct reader *reader)
{
	g_hash_table_remove_all(reader->open_pins);
	reader->open_bytes = 0;
}

static int by_pin_id(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return (a->pin.id > b->pin.id) - (a->pin.id < b->pin.id);
}

static void close_open_pins(struct reader *reader)
{
	g_autoptr(GList) pins = g_list_sort(g_hash_table_get_values(reader->open_pins), by_pin_id);

	for (GList *link = pins; link; link = link->next) {
		struct event *event = link->data;

		event->type = EVENT_PIN;
		event->time_ns = reader->now_ns;
		event->pin.ongoing = true;
		sink_emit(reader->sink, event);
	}
	forget_open_pins(reader);
}

void reader_finish(struct reader *reader)
{
	close_open_pins(reader);
	if (reader->phase == PHASE_ROTATED)
		sink_emit(reader->sink,
			  &(struct event){ .type = EVENT_END, .time_ns = reader->now_ns });
	reader->phase = PHASE_BETWEEN;
}

static void begin_session(struct reader *reader, const struct event *event)
{
	if (reader->phase != PHASE_ROTATED || event->session.wall_ns != reader->wall_ns ||
	    event->time_ns != reader->now_ns) {
		reader_finish(reader);
		reader->wall_ns = event->session.wall_ns;
		reader->now_ns = event->time_ns;
		sink_emit(reader->sink, event);
	}
	reader->phase = PHASE_SESSION;
}

static void keep_open(struct reader *reader, const struct event *event)
{
	struct event *copy = event_copy(event);

	g_hash_table_insert(reader->open_pins, &copy->pin.id, copy);
	reader->open_bytes += event_size(copy);
}

/* Or the report would put it down to the pace of the target. */
static void note_shedding(struct reader *reader)
{
	const char *text =
		"There are too many distinct stacks to keep in memory, so the later ones "
		"are shown as shed; read fewer files at once.";

	reader->noted_shedding = true;
	sink_emit(reader->sink, &(struct event){ EVENT_NOTE, reader->now_ns, .note.text = text });
}

/* Returns what is wrong with @event, or NULL. */
static const char *deliver(struct reader *reader, struct event *event)
{
	if ((event->type == EVENT_SESSION) == (reader->phase == PHASE_SESSION))
		return "an event is outside its session";
	if (event->type == EVENT_SESSION) {
		begin_session(reader, event);
		return NULL;
	}
	reader->now_ns = MAX(reader->now_ns, event->time_ns);
	if (is_pin_event(event->type)) {
		if (event->pin.stack->state == STACK_SHED && !reader->noted_shedding &&
		    decoder_has_shed(reader->decoder))
			note_shedding(reader);
		event->time_ns = reader->now_ns;
		if (reader->open_bytes)
			forget_pin(reader, event->pin.id);
	}
	if (event->type == EVENT_PIN_PROGRESS) {
		keep_open(reader, event);
	} else if (event->type == EVENT_END) {
		forget_open_pins(reader); /* they proved to be no pins */
		reader->phase = PHASE_BETWEEN;
	}
	sink_emit(reader->sink, event);
	return reader->open_bytes > OPEN_PINS_MAX_BYTES ? "too many pins are in progress" : NULL;
}

static void read_chunk(struct reader *reader, struct stream *stream, struct cursor chunk)
{
	struct event event;
	enum decoded decoded;

	while (!stream->fault && (decoded = decoder_next(reader->decoder, &chunk, &event))) {
		if (decoded == DECODED_FAULT) {
			stream->fault = decoder_fault(reader->decoder);
		} else if (decoded == DECODED_EVENT) {
			stream->fault = deliver(reader, &event);
			stream->events += !stream->fault;
			stream->file_ended = event.type == EVENT_END;
		} else if (reader->phase == PHASE_SESSION) {
			reader->phase = PHASE_ROTATED;
			reader->now_ns = event.time_ns;
			stream->file_ended = true;
		}
	}
}

static const uint8_t *stream_bytes(const struct stream *stream)
{
	return stream->buffer->data + stream->used;
}

static size_t stream_size(const struct stream *stream)
{
	return stream->buffer->len - stream->used;
}

static bool stream_fill(struct stream *stream)
{
	size_t kept = stream_size(stream);
	ssize_t count;

	g_byte_array_remove_range(stream->buffer, 0, stream->used);
	g_byte_array_set_size(stream->buffer, kept + READ_BYTES);
	stream->used = 0;
	count = TEMP_FAILURE_RETRY(read(stream->fd, stream->buffer->data + kept, READ_BYTES));
	stream->read_error = count < 0 ? errno : 0;
	g_byte_array_set_size(stream->buffer, kept + MAX(count, 0));
	return count > 0;
}

/* The size of the next frame, once all of it is in the buffer; 0 if there is none. */
static size_t await_frame(struct stream *stream)
{
	do {
		size_t size =
			ZSTD_findFrameCompressedSize(stream_bytes(stream), stream_size(stream));

		if (!ZSTD_isError(size))
			return size;
		if (ZSTD_getErrorCode(size) != ZSTD_error_srcSize_wrong)
			stream->fault = "no zstd frame begins there";
		else if (stream_size(stream) > FRAME_MAX_BYTES)
			stream->fault = "a frame is too large";
	} while (!stream->fault && stream_fill(stream));
	return 0;
}

static bool is_header(const uint8_t *bytes, size_t size)
{
	return size >= HEADER_BYTES && memcmp(bytes, HEADER_PREFIX, HEADER_PREFIX_BYTES) == 0;
}

static uint32_t u32_at(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return GUINT32_FROM_LE(value);
}

static void read_header(struct reader *reader, struct stream *stream)
{
	stream->version = u32_at(stream_bytes(stream) + HEADER_PREFIX_BYTES);
	if (stream->version != FORMAT_VERSION)
		stream->fault = "another format version begins there";
	else if (stream->offset && !stream->file_ended)
		stream->fault = "another trace begins before this one has ended";
	stream->file_ended = false;
	decoder_begin_file(reader->decoder);
}

static void read_frame(struct reader *reader, struct stream *stream, size_t size)
{
	const uint8_t *frame = stream_bytes(stream);

	if (is_header(frame, size)) {
		read_header(reader, stream);
		return;
	}
	if ((u32_at(frame) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
		return;

	uint64_t content = ZSTD_getFrameContentSize(frame, size);

	if (u32_at(frame) != ZSTD_MAGICNUMBER || !(frame[4] & CHECKSUM_FLAG))
		stream->fault = "a frame has no checksum";
	else if (content > CHUNK_MAX_BYTES)
		stream->fault =
			"a frame would unpack to more than 2 MiB, as a decompression bomb does";
	else if (!decoder_admit_chunk(reader->decoder, content, stream->offset + size))
		stream->fault = decoder_fault(reader->decoder);
	else if (ZSTD_decompressDCtx(reader->zstd, reader->chunk, content, frame, size) != content)
		stream->fault = "a frame does not match its checksum";
	else
		read_chunk(reader, stream, cursor_over(reader->chunk, content));
}

/* A full disk or a kill can leave the next file of a series with nothing in it. */
static bool expects_next_file(const struct reader *reader)
{
	return reader->phase == PHASE_ROTATED || reader->was_cut_short;
}

static bool begins_as_trace(const struct reader *reader, struct stream *stream, const char *name,
			    GError **error)
{
	while (stream_size(stream) < HEADER_BYTES && stream_fill(stream))
		;

	size_t size = stream_size(stream);

	if (stream->read_error)
		return fail(error, "cannot read %s: %s; give a trace file", name,
			    g_strerror(stream->read_error));
	if (!size && !expects_next_file(reader))
		return fail(error,
			    "%s is empty; record a trace with `pinsnoop attach' or `pinsnoop run'",
			    name);
	if (memcmp(stream_bytes(stream), HEADER_PREFIX, MIN(size, HEADER_PREFIX_BYTES)) != 0)
		return fail(error,
			    "%s is not a pinsnoop trace; give a file that `pinsnoop attach' or "
			    "`pinsnoop run' wrote",
			    name);
	return true;
}

static enum read_result conclude(const struct reader *reader, const struct stream *stream,
				 const char *name, GError **error)
{
	const char *fault = stream->read_error ? g_strerror(stream->read_error) : stream->fault;

	if (!fault && stream->file_ended && !stream_size(stream))
		return READ_WHOLE;
	if (stream->version > FORMAT_VERSION) {
		fail(error,
		     "%s has trace format %" PRIu32 ", and this pinsnoop reads format %d; read "
		     "it with a newer pinsnoop",
		     name, stream->version, FORMAT_VERSION);
		return stream->events ? READ_DAMAGED : READ_REFUSED;
	}

	g_autofree char *what = fault ? g_strdup_printf("%s is damaged at byte %" PRIu64 ": %s",
							name, stream->offset, fault)
				      : g_strdup_printf("%s is cut short at byte %" PRIu64, name,
							stream->offset + stream_size(stream));

	if (!stream->events && (fault || !expects_next_file(reader))) {
		fail(error, "%s; it holds no event before that, so record or copy it again", what);
		return READ_REFUSED;
	}
	fail(error, "%s; it was read up to %s into the session%s", what, DURATION(reader->now_ns),
	     fault ? "" : ", as the tracer was killed, is still running, or ran out of disk");
	return fault ? READ_DAMAGED : READ_CUT_SHORT;
}

enum read_result reader_read(struct reader *reader, int fd, const char *name, GError **error)
{
	g_autoptr(GByteArray) buffer = g_byte_array_sized_new(READ_BYTES);
	struct stream stream = { .fd = fd, .buffer = buffer };

	if (!begins_as_trace(reader, &stream, name, error))
		return READ_REFUSED;
	decoder_begin_stream(reader->decoder);
	for (size_t size; (size = await_frame(&stream));) {
		read_frame(reader, &stream, size);
		if (stream.fault)
			break;
		stream.used += size;
		stream.offset += size;
		if (reader->progress)
			reader->progress(reader->progress_context, stream.offset);
	}

	enum read_result result = conclude(reader, &stream, name, error);

	reader->was_cut_short = result == READ_CUT_SHORT;
	if (result != READ_WHOLE) {
		reader->phase = PHASE_BETWEEN; /* a session that was to go on here gets no end */
		reader_finish(reader);
	}
	return result;
}

bool is_trace_file(int fd)
{
	uint8_t header[HEADER_BYTES];

	return pread(fd, header, sizeof(header), 0) == sizeof(header) &&
	       is_header(header, sizeof(header));
}

void reader_on_progress(struct reader *reader, void (*progress)(void *context, uint64_t bytes),
			void *context)
{
	reader->progress = progress;
	reader->progress_context = context;
}

struct reader *reader_create(struct catalog *catalog, struct sink *sink)
{
	struct reader *reader = g_new0(struct reader, 1);

	reader->sink = sink;
	reader->decoder = decoder_create(catalog);
	reader->zstd = ZSTD_createDCtx();
	reader->chunk = g_malloc(CHUNK_MAX_BYTES);
	reader->open_pins = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, EVENT_FREE);
	return reader;
}

void reader_destroy(struct reader *reader)
{
	if (!reader)
		return;
	decoder_destroy(reader->decoder);
	ZSTD_freeDCtx(reader->zstd);
	g_hash_table_destroy(reader->open_pins);
	g_free(reader->chunk);
	g_free(reader);
}
