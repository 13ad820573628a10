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
#include "timeline/details.h"
#include "timeline/formats.h"
#include "timeline/names.h"
#include "base/varint.h"
#include "base/quote.h"

#define BLOCK_BYTES (2 * MIB)
/* Markers can all differ. Past this many names, the table starts afresh. */
#define MAX_NAMES 100000

EMBED_TEXT(export_viewer_html, "lib/tracecmd/timeline/viewer.html");
EMBED_TEXT(export_viewer_data_js, "lib/tracecmd/timeline/viewer-data.js");
EMBED_TEXT(export_viewer_js, "lib/tracecmd/timeline/viewer.js");

struct html {
	struct export_format format;
	struct details details;
	struct map names;
	struct buf block, text;
	bool has_marks;
	uint64_t previous_ts;
};

static struct html *html_of(struct export_format *format)
{
	return container_of(format, struct html, format);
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
	struct buf *out = html->format.out;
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

static void describe_group(struct export_format *format, const struct timeline_group *group)
{
	struct html *html = html_of(format);

	buf_add_char(&html->block, 'G');
	buf_add_varint(&html->block, group->id);
	add_signed(html, group->pid);
	add_text(html, span_of(group->name));
}

static void describe_track(struct export_format *format, const struct timeline_track *track)
{
	struct html *html = html_of(format);

	buf_add_char(&html->block, 'T');
	buf_add_varint(&html->block, track->group->id);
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

static void add_details(struct html *html, const struct tcmd_record *record)
{
	struct detail detail;

	for (details_start(&html->details, record); details_next(&html->details, &detail);) {
		buf_printf(&html->text, "%s=", detail.name);
		if (detail.value.type == TCMD_TYPE_STRING)
			quote_printable(&html->text, detail.value.data, detail.value.length);
		else
			buf_printf(&html->text, "%" PRId64, detail.value.i);
		buf_add_char(&html->text, '\n');
	}
	buf_move_sized(&html->block, &html->text);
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

static void add_mark(struct export_format *format, const struct timeline_mark *mark)
{
	static const char letters[] = {
		[MARK_BEGIN] = 'B',
		[MARK_END] = 'E',
		[MARK_INSTANT] = 'I',
		[MARK_COUNTER] = 'C',
	};
	struct html *html = html_of(format);
	bool named = mark->kind == MARK_BEGIN || mark->kind == MARK_INSTANT;
	uint32_t name = named ? declare_name(html, mark->name) : 0;

	if (!html->has_marks)
		set_origin(html, mark->ts);
	buf_add_char(&html->block, letters[mark->kind]);
	buf_add_varint(&html->block, mark->track->id);
	add_signed(html, (int64_t)(mark->ts - html->previous_ts));
	html->previous_ts = mark->ts;
	if (named)
		buf_add_varint(&html->block, name);
	/* The task that a CPU's slice stands for, to draw it on that task's row too. */
	if (mark->kind == MARK_BEGIN && mark->track->kind == TRACK_CPU)
		buf_add_varint(&html->block, mark->track->open.items[mark->track->open.count - 1]);
	if (mark->kind == MARK_COUNTER)
		add_signed(html, mark->value);
	else
		add_details(html, mark->details);
	if (html->block.len >= BLOCK_BYTES)
		flush_block(html);
}

static struct tcmd_error *finish(struct export_format *format, bool *ret_done)
{
	flush_block(html_of(format));
	buf_printf(format->out, "<script>\n%s\n%s</script>\n", export_viewer_data_js,
		   export_viewer_js);
	*ret_done = true;
	return details_error(&html_of(format)->details);
}

static void destroy(struct export_format *format)
{
	struct html *html = html_of(format);

	details_deinit(&html->details);
	map_deinit(&html->names);
	buf_deinit(&html->block);
	buf_deinit(&html->text);
	free(html);
}

struct export_format *export_html_create(struct buf *out, const struct tcmd_reader *reader)
{
	struct html *html = calloc(1, sizeof(*html));

	if (!html)
		return NULL;
	html->format = (struct export_format){ describe_group, describe_track, add_mark,
					       finish,	       destroy,	       out };
	buf_add_str(out, export_viewer_html);
	buf_add_char(&html->block, 'H');
	add_text(html, span_of(basename(tcmd_reader_path(reader) ?: "trace")));
	add_text(html, span_of(tcmd_reader_uname(reader) ?: ""));
	buf_add_varint(&html->block, tcmd_reader_ts_is_ns(reader));
	return &html->format;
}
