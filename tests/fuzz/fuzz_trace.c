/*
 * Reads the input as a trace, analyses it and renders it in every format. An input that does not
 * begin as a trace file is taken for bare records, and packed with a true checksum, as a mutation
 * would never get past one.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/text.h"
#include "render/export/junit.h"
#include "render/html/html.h"
#include "render/json/json.h"
#include "render/live/live.h"
#include "render/render.h"
#include "trace/filter.h"
#include "trace/format.h"
#include "trace/reader.h"
#include "trace/tee.h"

static void put(int fd, const void *bytes, size_t size)
{
	g_assert(write(fd, bytes, size) == (ssize_t)size);
}

static int make_file(const uint8_t *data, size_t size)
{
	static ZSTD_CCtx *zstd;
	int fd = memfd_create("trace", MFD_CLOEXEC);

	if (size >= HEADER_PREFIX_BYTES && memcmp(data, HEADER_PREFIX, HEADER_PREFIX_BYTES) == 0) {
		put(fd, data, size);
	} else {
		g_autofree void *frame = g_malloc(ZSTD_compressBound(size));

		zstd = zstd ?: ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
		put(fd, HEADER_PREFIX "\1\0\0\0", HEADER_BYTES);
		put(fd, frame, ZSTD_compress2(zstd, frame, ZSTD_compressBound(size), data, size));
	}
	lseek(fd, 0, SEEK_SET);
	return fd;
}

static void render(FILE *file, const struct report *report, const struct check_result *result)
{
	const struct report_options options = { .top = 2 };
	auto_ptr(diff) diff = diff_create(report, result->report, DIFF_TOLERANCE_PERCENT);

	render_report_text(file, report, &options);
	render_report_markdown(file, report, &options);
	render_report_json(file, report);
	render_snapshot_text(file, report, &options);
	render_diff_text(file, diff);
	render_diff_markdown(file, diff);
	render_diff_json(file, diff);
	render_check_text(file, result);
	render_check_json(file, result);
	render_check_junit(file, result);
}

static void read_and_render(int fd, FILE *file, FILE *page)
{
	const struct check_options budgets = { .budgets = { 1000, NO_BUDGET, 5 },
					       .allowed = (const char *[]){ "Ledger", NULL } };
	const struct filter_options choice = { .from.ns = 1000,
					       .tasks = (const char *[]){ "1", "*a*", NULL } };
	auto_ptr(catalog) catalog = catalog_create(NULL, READER_STACK_BUDGET);
	auto_ptr(analysis) analysis = analysis_create();
	auto_ptr(html) html = html_create(analysis);
	auto_ptr(check) check = check_create(&budgets);
	auto_ptr(live) json =
		live_create(file, &(struct live_options){ .json = true, .replay = true });
	auto_ptr(live) text = live_create(
		file,
		&(struct live_options){ .tasks = true, .replay = true, .pins_per_second = 3 });
	auto_ptr(filter) filter = filter_create(&choice, check_sink(check));
	struct tee tee =
		TEE(analysis_sink(analysis), filter_sink(filter), live_sink(json), live_sink(text));
	auto_ptr(reader) reader = reader_create(catalog, &tee.sink);

	if (reader_read(reader, fd, "input", NULL) == READ_REFUSED)
		return;
	reader_finish(reader);

	const struct report *report = analysis_finish(analysis);

	render(file, report, check_finish(check));
	if (page)
		html_write(html, page, report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static FILE *discard;
	auto_fd int fd = make_file(data, size);
	struct scratch_page scratch;

	discard = discard ?: fopen("/dev/null", "we");
	/* The page takes longer than all the rest, so most inputs go without it. */
	read_and_render(fd, scratch_page_open(&scratch)->file, size % 8 ? NULL : discard);

	g_autofree char *output = scratch_page_close(&scratch);

	g_assert(g_utf8_validate_len(output, scratch.size, NULL));
	g_assert(!strpbrk(output, "\a\b\t\r\033\177"));
	return 0;
}
