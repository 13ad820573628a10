// SPDX-License-Identifier: MIT
/*
 * One self-contained page: viewer.html, the data, then viewer.js.
 *
 * The data is a run of operations, which viewer.js reads back: each is a letter
 * and then numbers and sized texts, as varints. It is cut into blocks of whole
 * operations, each deflated where zlib is built in, and in base 64.
 */
#include <inttypes.h>
#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

#include "base/embed.h"
#include "base/digits.h"
#include "timeline/names.h"
#include "timeline/timeline.h"
#include "base/varint.h"
#include "base/quote.h"

#define BLOCK_BYTES (2 * MIB)
/* Markers can all differ. Past this many names, the table starts afresh. */
#define MAX_NAMES 100000
/* In place of a pid. */
#define CPU_GROUP (-1)

EMBED_TEXT(export_viewer_html, "lib/tracecmd/timeline/viewer.html");
EMBED_TEXT(export_viewer_data_js, "lib/tracecmd/timeline/viewer-data.js");
EMBED_TEXT(export_viewer_js, "lib/tracecmd/timeline/viewer.js");

struct html {
	struct timeline timeline;
	struct map names;
	struct buf block, text;
	bool has_marks;
	uint64_t previous_ts;
};

static struct html *html_of(struct timeline *timeline)
{
	return container_of(timeline, struct html, timeline);
}

static void add_base64(struct buf *out, const uint8_t *data, size_t bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *at = buf_reserve(out, bytes / 3 * 4 + 4);
	unsigned int pending = 0, bits = 0;

	if (!at)
		return;
	for (size_t i = 0; i < bytes; i++) {
		pending = pending << 8 | data[i];
		for (bits += 8; bits >= 6; bits -= 6)
			*at++ = digits[pending >> (bits - 6) & 63];
	}
	if (bits)
		*at++ = digits[pending << (6 - bits) & 63];
	buf_commit(out, at);
}

static void flush_block(struct html *html)
{
	struct buf *out = html->timeline.format.out;
	const uint8_t *data = (const uint8_t *)html->block.data;
	size_t bytes = html->block.len;
	const char *encoding = "plain";

#ifdef HAVE_ZLIB
	uLongf packed_bytes = compressBound(bytes);
	uint8_t *packed = (uint8_t *)buf_reserve(&html->text, packed_bytes);

	if (packed && compress2(packed, &packed_bytes, data, bytes, Z_BEST_SPEED) == Z_OK) {
		data = packed;
		bytes = packed_bytes;
		encoding = "deflate";
	}
#endif
	buf_printf(out, "<script type=\"text/plain\" data-encoding=\"%s\">", encoding);
	add_base64(out, data, bytes);
	buf_add_str(out, "</script>\n");
	out->failed |= html->block.failed;
	html->block.len = 0;
}

static void add_text(struct html *html, struct field_span text)
{
	quote_printable(&html->text, text.data, text.length);
	buf_move_sized(&html->block, &html->text);
}

/* Zigzag, so that a small number is short whatever its sign. */
static void add_signed(struct html *html, int64_t value)
{
	buf_add_varint(&html->block, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

/* Tracks are shown in groups: one for each task, and one for each machine's CPUs. */
static uint64_t group_of(const struct machine *machine, const struct task *task)
{
	return task ? 2 * (uint64_t)task->id + 1 : 2 * (uint64_t)machine->index;
}

static void end_operation(struct html *html)
{
	if (html->block.len >= BLOCK_BYTES)
		flush_block(html);
}

static void describe_group(struct timeline *timeline, const struct machine *machine,
			   const struct task *task)
{
	struct html *html = html_of(timeline);

	buf_add_char(&html->block, 'G');
	buf_add_varint(&html->block, group_of(machine, task));
	add_signed(html, task ? task->pid : CPU_GROUP);
	add_text(html, span_of(timeline_owner_name(timeline, machine, task)));
	end_operation(html);
}

static void describe_task(struct timeline *timeline, const struct task *task)
{
	describe_group(timeline, task->machine, task);
}

static void describe_track(struct timeline *timeline, const struct track *track)
{
	struct html *html = html_of(timeline);

	buf_add_char(&html->block, 'T');
	buf_add_varint(&html->block, group_of(track->machine, track->task));
	buf_add_varint(&html->block, track->kind);
	buf_add_varint(&html->block, track->rank);
	add_text(html, span_of(track->name));
}

static uint32_t declare_name(struct html *html, struct field_span name)
{
	bool is_new;

	if (html->names.count == MAX_NAMES)
		map_deinit(&html->names);

	uint32_t number = name_number(&html->names, name, &is_new);

	html->block.failed |= !number;
	if (is_new) {
		buf_add_char(&html->block, 'N');
		buf_add_varint(&html->block, number);
		add_text(html, name);
	}
	return number;
}

static void add_details(struct html *html, const struct detail_list *details)
{
	struct buf *text = &html->text;
	char *at;

	vec_for_each(detail, &details->all) {
		buf_add_str(text, detail->name);
		buf_add_char(text, '=');
		if (detail->is_text)
			quote_printable(text, detail_text(details, detail).data, detail->length);
		else if ((at = buf_reserve(text, DIGITS_ROOM + 1)))
			buf_commit(text, digits_signed(at, detail->value));
		buf_add_char(text, '\n');
	}
	buf_move_sized(&html->block, text);
}

/* Times count from the first mark: a script's numbers cannot hold wall-clock nanoseconds. */
static void set_origin(struct html *html, uint64_t ts)
{
	buf_add_char(&html->block, 'O');
	buf_printf(&html->text, "%" PRIu64, ts);
	buf_move_sized(&html->block, &html->text);
	html->previous_ts = ts;
	html->has_marks = true;
}

static void add_mark(struct timeline *timeline, const struct mark *mark)
{
	static const char letters[] = {
		[MARK_SLICE] = 'S', [MARK_INSTANT] = 'I', [MARK_COUNTER] = 'C'
	};
	struct html *html = html_of(timeline);
	uint32_t name = mark->kind == MARK_COUNTER ? 0 : declare_name(html, mark->name);

	if (!html->has_marks)
		set_origin(html, mark->end_ts);
	buf_add_char(&html->block, letters[mark->kind]);
	buf_add_varint(&html->block, mark->track.id - 1);
	add_signed(html, (int64_t)(mark->end_ts - html->previous_ts));
	html->previous_ts = mark->end_ts;
	if (mark->kind == MARK_COUNTER) {
		add_signed(html, mark->value);
		return end_operation(html);
	}
	buf_add_varint(&html->block, name);
	add_details(html, mark->details);
	if (mark->kind == MARK_SLICE)
		buf_add_varint(&html->block, mark->end_ts - mark->ts);
	/* A run is drawn on its task's row too. */
	if (mark->runner)
		buf_add_varint(&html->block, group_of(mark->track.machine, mark->runner));
	end_operation(html);
}

static void finish(struct timeline *timeline)
{
	const struct machine *machine;

	for (size_t i = 0; (machine = model_machine(timeline->format.model, i)); i++)
		describe_group(timeline, machine, NULL);
	flush_block(html_of(timeline));
	buf_printf(timeline->format.out, "<script>\n%s\n%s</script>\n", export_viewer_data_js,
		   export_viewer_js);
}

static void destroy(struct export_format *format)
{
	struct html *html = html_of(timeline_of(format));

	timeline_deinit(&html->timeline);
	map_deinit(&html->names);
	buf_deinit(&html->block);
	buf_deinit(&html->text);
	free(html);
}

struct export_format *export_html_create(struct buf *out, const struct tcmd_reader *reader)
{
	static const struct timeline_encoder encoder = { describe_track, add_mark, describe_task,
							 finish };
	struct html *html = calloc(1, sizeof(*html));

	if (!html)
		return NULL;
	timeline_init(&html->timeline, &encoder, out);
	html->timeline.format.destroy = destroy;
	buf_add_str(out, export_viewer_html);
	buf_add_char(&html->block, 'H');
	add_text(html, span_of(basename(tcmd_reader_path(reader) ?: "trace")));
	add_text(html, span_of(tcmd_reader_uname(reader) ?: ""));
	buf_add_varint(&html->block, tcmd_reader_ts_is_ns(reader));
	return &html->timeline.format;
}
