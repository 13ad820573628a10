// SPDX-License-Identifier: MIT
/* Listings of what a file holds besides its events. */
#include <inttypes.h>
#include <regex.h>

#include <tracereel/report.h>

#include "base/io.h"
#include "base/opts.h"
#include "base/quote.h"
#include "cursor/reader.h"
#include "event/catalog.h"
#include "event/printk.h"
#include "event/symbols.h"

static const char *byte_order(bool big_endian)
{
	return big_endian ? "big" : "little";
}

static uint64_t address_at(const struct symbol_table *table, size_t index)
{
	struct symbol symbol;

	symbols_at(table, index, &symbol);
	return symbol.address;
}

static void list_symbol(const struct symbol_table *table, size_t index, struct buf *out)
{
	struct symbol symbol;

	symbols_at(table, index, &symbol);
	buf_printf(out, "%016" PRIx64 " %.*s", symbol.address, (int)symbol.name_length,
		   symbol.name);
	if (symbol.module)
		buf_printf(out, " [%.*s]", (int)symbol.module_length, symbol.module);
	buf_add_char(out, '\n');
}

static void list_symbols(const struct tcmd_catalog *catalog, struct buf *out)
{
	const struct symbol_table *table = catalog_symbols(catalog);
	for (size_t first = 0, end = 0; first < symbols_count(table); first = end) {
		while (end < symbols_count(table) &&
		       address_at(table, end) == address_at(table, first))
			end++;
		/* Readers keep the last name of an address, which has to be the first in kallsyms. */
		for (size_t i = end; i-- > first;)
			list_symbol(table, i, out);
	}
}

static void list_printk_formats(const struct tcmd_catalog *catalog, struct buf *out)
{
	const struct printk_table *table = catalog_printk(catalog);

	for (size_t i = 0; i < printk_count(table); i++) {
		const struct printk_format *format = printk_at(table, i);
		size_t length = strlen(format->escaped);

		if (length >= 2 && str_equal(format->escaped + length - 2, "\\n"))
			length -= 2;
		buf_printf(out, "%016" PRIx64 " %.*s\n", format->address, (int)length,
			   format->escaped);
	}
}

static int compare_events(const void *a, const void *b)
{
	const struct tcmd_event *left = *(const struct tcmd_event *const *)a;
	const struct tcmd_event *right = *(const struct tcmd_event *const *)b;

	return strcmp(left->system, right->system) ?: strcmp(left->name, right->name);
}

static struct tcmd_error *list_event_names(const struct tcmd_catalog *catalog, struct buf *out)
{
	const size_t item_bytes = sizeof(const struct tcmd_event *);
	cleanup_free const struct tcmd_event **events =
		calloc(catalog->event_count + 1, item_bytes);

	if (!events)
		return error_nomem();
	for (size_t i = 0; i < catalog->event_count; i++)
		events[i] = &catalog->events[i];
	qsort(events, catalog->event_count, item_bytes, compare_events);
	for (size_t i = 0; i < catalog->event_count; i++)
		buf_printf(out, "%s:%s\n", events[i]->system, events[i]->name);
	return NULL;
}

static struct tcmd_error *compile_pattern(regex_t *regex, const char *text, size_t length)
{
	cleanup_free char *pattern = strndup(text, length);

	if (!pattern)
		return error_nomem();
	if (regcomp(regex, pattern, REG_ICASE | REG_NOSUB))
		return error_new(INVALID, "'%s' is not a regular expression", pattern);
	return NULL;
}

/* With a colon, both halves of @pattern must match; without, it may match either name. */
static struct tcmd_error *list_event_formats(const struct tcmd_catalog *catalog,
					     const char *pattern, struct buf *out)
{
	const char *colon = strchr(pattern, ':');
	const char *event_pattern = colon ? colon + 1 : pattern;
	const char *shown_system = NULL;
	regex_t system_regex, event_regex;

	TRY(compile_pattern(&system_regex, pattern, strcspn(pattern, ":")));

	struct tcmd_error *err =
		compile_pattern(&event_regex, event_pattern, strlen(event_pattern));

	for (size_t i = 0; !err && i < catalog->event_count; i++) {
		const struct tcmd_event *event = &catalog->events[i];
		int matches = !regexec(&system_regex, event->system, 0, NULL, 0) +
			      !regexec(&event_regex, event->name, 0, NULL, 0);

		if (matches < (colon ? 2 : 1))
			continue;
		/* The tracers' own records are no trace events, and are listed only by name. */
		if (str_equal(event->system, "ftrace") && !str_has_prefix(pattern, "ftrace"))
			continue;
		if (!shown_system || !str_equal(shown_system, event->system))
			buf_printf(out, "\nsystem: %s\n", event->system);
		shown_system = event->system;
		buf_add(out, event->format, event->format_bytes);
		buf_add_char(out, '\n');
	}
	if (!err)
		regfree(&event_regex);
	regfree(&system_regex);
	if (!err && !shown_system && *pattern)
		return error_new(NOT_FOUND, "no event matches '%s'", pattern);
	return err;
}

static void add_time(const struct tcmd_reader *reader, const char *label, uint64_t ts,
		     bool nanoseconds, struct buf *out)
{
	uint64_t per_second = nanoseconds ? NS_PER_S : NS_PER_S / NS_PER_US;
	uint64_t time = nanoseconds ? ts : (ts + NS_PER_US / 2) / NS_PER_US;

	if (reader->clock.in_seconds)
		buf_printf(out, "\t%s event:%5" PRIu64 ".%0*" PRIu64, label, time / per_second,
			   nanoseconds ? 9 : 6, time % per_second);
	else
		buf_printf(out, "\t%s event:%12" PRIu64, label, ts);
}

static struct tcmd_error *list_cpu(const struct tcmd_reader *reader,
				   const struct dat_stream *stream,
				   const struct tcmd_describe_opts *opts, struct buf *out)
{
	uint64_t first = 0, last = 0;
	cleanup_error struct tcmd_error *err =
		reader_stream_edge(reader, stream, READER_FIRST, &first);

	if (err)
		return tcmd_error_kind(err) == TCMD_ERROR_NOT_FOUND ? NULL : take_ptr(err);
	buf_printf(out, "  %u", stream->cpu);
	if (opts->first_ts)
		add_time(reader, "First", first, opts->nanoseconds, out);
	if (opts->last_ts) {
		TRY(reader_stream_edge(reader, stream, READER_LAST, &last));
		add_time(reader, "Last", last, opts->nanoseconds, out);
	}
	buf_add_char(out, '\n');
	return NULL;
}

static struct tcmd_error *list_cpus(const struct tcmd_reader *reader,
				    const struct tcmd_describe_opts *opts, struct buf *out)
{
	size_t count;
	const struct dat_stream *streams = reader_streams(reader, &count);

	buf_printf(out, "List of CPUs in %s with data:\n", tcmd_reader_path(reader));
	for (size_t i = 0; i < count; i++) {
		if (streams[i].buffer && (!i || streams[i].buffer != streams[i - 1].buffer))
			buf_printf(out, "List of CPUs in instance %s with data:\n",
				   reader->buffers[streams[i].buffer].name);
		TRY(list_cpu(reader, &streams[i], opts, out));
	}
	return NULL;
}

/* Compressed pages are placed as if they lay unpacked, one CPU after another, after one page. */
static void list_cpu_sizes(const struct tcmd_reader *reader, struct buf *out)
{
	size_t count;
	const struct dat_stream *stream = reader_streams(reader, &count);
	uint64_t offset = reader->meta->page_bytes;

	for (uint32_t cpu = 0; cpu < reader->meta->cpu_count; cpu++) {
		uint64_t bytes = 0;

		if (count && stream->compression == DAT_COMPRESSION_NONE && !stream->buffer)
			offset = stream->chunks[0].offset;
		if (count && !stream->buffer && stream->cpu == cpu) {
			bytes = stream++->plain_bytes;
			count--;
		}
		buf_printf(out,
			   "CPU%u data recorded at offset=0x%" PRIx64 "\n    %" PRIu64
			   " bytes in size\n",
			   cpu, offset, bytes);
		offset += bytes;
	}
}

static void list_stats(const struct tcmd_reader *reader, struct buf *out)
{
	const struct dat_meta *meta = reader->meta;

	buf_add_str(
		out,
		"\nKernel buffer statistics:\n"
		"  Note: \"entries\" are the entries left in the kernel ring buffer and are not\n"
		"        recorded in the trace data. They should all be zero.\n\n");
	for (size_t i = 0; i < meta->option_count; i++)
		if (meta->options[i].id == DAT_OPT_CPUSTAT)
			buf_printf(out, "%s\n", meta->options[i].data.data);
	buf_add_str(out, tcmd_reader_stats(reader, 0) ? "\n" : " No stats in this file\n");
	list_cpu_sizes(reader, out);
}

static void add_fact(const char *name, const char *text, struct buf *out)
{
	size_t start = out->len;

	if (text)
		buf_add_str(out, text);
	else
		buf_printf(out, " %s was not recorded in this file", name);
	quote_controls(out, start, false);
	buf_add_char(out, '\n');
}

static struct tcmd_error *describe(const struct tcmd_reader *reader, enum tcmd_topic topic,
				   const struct tcmd_describe_opts *opts, struct buf *out)
{
	switch (topic) {
	case TCMD_TOPIC_BYTE_ORDER:
		buf_printf(out, "file is %s endian and host is %s endian\n",
			   byte_order(reader->meta->big_endian), byte_order(HOST_BIG_ENDIAN));
		return NULL;
	case TCMD_TOPIC_SYMBOLS:
		list_symbols(reader->catalog, out);
		return NULL;
	case TCMD_TOPIC_PRINTK_FORMATS:
		list_printk_formats(reader->catalog, out);
		return NULL;
	case TCMD_TOPIC_EVENT_NAMES:
		return list_event_names(reader->catalog, out);
	case TCMD_TOPIC_EVENT_FORMATS:
		return list_event_formats(reader->catalog, opts->events ?: "", out);
	case TCMD_TOPIC_CPUS:
		return list_cpus(reader, opts, out);
	case TCMD_TOPIC_STATS:
		list_stats(reader, out);
		return NULL;
	case TCMD_TOPIC_UNAME:
		add_fact("uname", tcmd_reader_uname(reader), out);
		return NULL;
	case TCMD_TOPIC_RECORDER_VERSION:
		add_fact("version", tcmd_reader_recorder_version(reader), out);
		return NULL;
	}
	return error_new(INVALID, "unknown topic %d", (int)topic);
}

struct tcmd_error *tcmd_describe(const struct tcmd_reader *reader, enum tcmd_topic topic,
				 const struct tcmd_describe_opts *opts, int fd)
{
	struct tcmd_describe_opts loaded;
	cleanup_buf struct buf text = {};

	TRY(OPTS_LOAD(&loaded, opts));
	TRY(describe(reader, topic, &loaded, &text));
	quote_controls(&text, 0, true);
	TRY(buf_error(&text));
	TRY(io_write(fd, text.data, text.len, "the report"));
	if (reader->file && dat_file_damage(reader->file, 0))
		return error_new(CORRUPT, "%s", dat_file_damage(reader->file, 0));
	return catalog_error(reader->catalog);
}
