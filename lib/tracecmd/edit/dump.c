// SPDX-License-Identifier: MIT
/* Shows what the parser found in a file, in the words of upstream's dump where it has them. */
#include "edit/dump.h"

#include <inttypes.h>

#include <tracereel/edit.h>

#include "base/io.h"
#include "base/quote.h"
#include "private/edit.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/read/structure.h"

struct dump {
	const struct dat_file *file;
	const struct dat_meta *meta;
	unsigned int parts;
	struct buf out;
};

static bool wants(const struct dump *dump, unsigned int part)
{
	return dump->parts & part;
}

static void dump_header(struct dump *dump)
{
	const struct dat_file_info *info = &dump->file->info;
	struct buf *out = &dump->out;

	buf_printf(out, "\n Tracing meta data in file %s:\n\t[Initial format]\n", info->path);
	buf_printf(out, "\t\t%u\t[Version]\n\t\t%d\t[%s endian]\n", info->storage.version,
		   dump->meta->big_endian, dump->meta->big_endian ? "Big" : "Little");
	buf_printf(out, "\t\t%u\t[Bytes in a long]\n\t\t%u\t[Page size, bytes]\n",
		   dump->meta->user_long_bytes, dump->meta->page_bytes);
	if (info->storage.version == 7)
		buf_printf(out, "\t\t%s\t[Compression algorithm]\n\t\t%s\t[Compression version]\n",
			   dat_compression_name(info->storage.compression),
			   dump->file->compression_version);
	if (info->sealed) {
		buf_printf(out, "\t[Sealed, %s layout%s, recording ",
			   info->storage.layout == DAT_LAYOUT_LINKED ? "linked" : "classic",
			   info->cut_short ? ", cut short" : "");
		for (size_t i = 0; i < DAT_ID_BYTES; i++)
			buf_printf(out, "%02x", dump->meta->recording_id[i]);
		buf_add_str(out, "]\n");
	}
	if (info->indexed)
		buf_add_str(out, "\t[Indexed]\n");
}

static struct tcmd_error *dump_text(struct dump *dump, enum dat_text_id id, unsigned int part,
				    const char *title)
{
	struct dat_span text;

	if (!wants(dump, part | TCMD_DUMP_SUMMARY))
		return NULL;
	TRY(error_wrap(dat_meta_text(dump->meta, id, &text), "%s", dump->file->info.path));
	buf_printf(&dump->out, "\t[%s, %zu bytes]\n", title, text.size);
	if (wants(dump, part) && text.size) {
		buf_add(&dump->out, text.data, text.size);
		buf_add_char(&dump->out, '\n');
	}
	return NULL;
}

/* Return: how many formats from @start on are of one system. */
static size_t system_length(const struct dat_meta *meta, size_t start)
{
	size_t end = start;

	while (end < meta->format_count &&
	       str_equal(meta->formats[end].system, meta->formats[start].system))
		end++;
	return end - start;
}

static void dump_formats(struct dump *dump, bool ftrace)
{
	unsigned int texts = ftrace ? TCMD_DUMP_FTRACE_EVENTS : TCMD_DUMP_EVENTS;
	unsigned int names = ftrace ? 0 : TCMD_DUMP_SYSTEMS;
	const struct dat_meta *meta = dump->meta;
	cleanup_buf struct buf body = {};
	size_t count = 0;

	for (size_t start = 0, length; start < meta->format_count; start += length) {
		const char *system = meta->formats[start].system;

		length = system_length(meta, start);
		if (str_equal(system, "ftrace") != ftrace)
			continue;
		count += ftrace ? length : 1;
		if (wants(dump, names))
			buf_printf(&body, "\t\t%s %zu [system, events]\n", system, length);
		for (size_t i = start; wants(dump, texts) && i < start + length; i++)
			buf_printf(&body, "%s\n", meta->formats[i].text.data);
	}
	if (wants(dump, texts | names | TCMD_DUMP_SUMMARY))
		buf_printf(&dump->out,
			   ftrace ? "\t[Ftrace format, %zu events]\n" :
				    "\t[Events format, %zu systems]\n",
			   count);
	buf_add(&dump->out, body.data, body.len);
	dump->out.failed |= body.failed;
}

static void dump_section(struct dump *dump, const struct dat_section *section)
{
	buf_printf(&dump->out,
		   "\t[Section %u @ %" PRIu64 ": \"%s\", flags 0x%x, %" PRIu64 " bytes]\n",
		   section->id, section->offset, dat_section_name(section->id) ?: "unknown",
		   section->flags, section->bytes);
}

/* Says where the block @id is, if any of its @parts is wanted. */
static void dump_source(struct dump *dump, uint16_t id, unsigned int parts)
{
	const struct dat_section *section = &dump->file->blocks[dat_block_find(id) - dat_blocks];

	if (wants(dump, parts) && section->offset)
		dump_section(dump, section);
}

static struct tcmd_error *dump_blocks(struct dump *dump)
{
	dump_source(dump, DAT_OPT_HEADERS, TCMD_DUMP_HEAD_PAGE | TCMD_DUMP_HEAD_EVENT);
	TRY(dump_text(dump, DAT_TEXT_HEADER_PAGE, TCMD_DUMP_HEAD_PAGE, "Header page"));
	TRY(dump_text(dump, DAT_TEXT_HEADER_EVENT, TCMD_DUMP_HEAD_EVENT, "Header event"));
	dump_source(dump, DAT_OPT_FTRACE_EVENTS, TCMD_DUMP_FTRACE_EVENTS);
	dump_formats(dump, true);
	dump_source(dump, DAT_OPT_EVENT_FORMATS, TCMD_DUMP_EVENTS | TCMD_DUMP_SYSTEMS);
	dump_formats(dump, false);
	dump_source(dump, DAT_OPT_KALLSYMS, TCMD_DUMP_KALLSYMS);
	TRY(dump_text(dump, DAT_TEXT_KALLSYMS, TCMD_DUMP_KALLSYMS, "Kallsyms"));
	dump_source(dump, DAT_OPT_PRINTK, TCMD_DUMP_PRINTK);
	TRY(dump_text(dump, DAT_TEXT_PRINTK, TCMD_DUMP_PRINTK, "Trace printk"));
	dump_source(dump, DAT_OPT_CMDLINES, TCMD_DUMP_CMDLINES);
	TRY(dump_text(dump, DAT_TEXT_CMDLINES, TCMD_DUMP_CMDLINES, "Saved command lines"));
	if (!wants(dump, TCMD_DUMP_MODULES))
		return NULL;
	dump_source(dump, DAT_OPT_MODULES, TCMD_DUMP_MODULES);
	return dump_text(dump, DAT_TEXT_MODULES, TCMD_DUMP_MODULES, "Saved modules");
}

static uint64_t stored_bytes(const struct dat_stream *stream)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < stream->chunk_count; i++)
		bytes += stream->chunks[i].packed_bytes;
	return bytes;
}

static struct tcmd_error *dump_buffer(struct dump *dump, uint32_t index)
{
	const struct dat_buffer *buffer = &dump->meta->buffers[index];
	struct dat_span text;
	uint64_t bytes = 0;
	size_t cpus = 0;

	if (buffer->latency) {
		TRY(dat_meta_latency(dump->meta, index, &text));
		buf_printf(&dump->out, "\t[buffer \"%s\", \"%s\" clock, %zu bytes latency data]\n",
			   buffer->name, buffer->clock, text.size);
		return NULL;
	}
	vec_for_each(stream, &dump->file->streams) {
		cpus += stream->buffer == index;
		bytes += stream->buffer == index ? stored_bytes(stream) : 0;
	}
	buf_printf(&dump->out,
		   "\t[buffer \"%s\", \"%s\" clock, %u page size, %zu cpus, %" PRIu64
		   " bytes flyrecord data]\n",
		   buffer->name, buffer->clock, buffer->page_bytes, cpus, bytes);
	if (!wants(dump, TCMD_DUMP_FLYRECORD))
		return NULL;
	buf_add_str(&dump->out, "\t[Flyrecord tracing data]\n");
	vec_for_each(region, &dump->file->regions)
		if (region->buffer == index)
			buf_printf(&dump->out,
				   "\t %10" PRIu64 " %10" PRIu64 "\t[offset, size of cpu %u]\n",
				   region->offset, region->bytes, region->cpu);
	return NULL;
}

static void dump_chunks(struct dump *dump, const struct dat_stream *stream)
{
	buf_printf(&dump->out, "\t[%s, %zu chunks]\n",
		   dat_cpu_name(dump->meta, stream->buffer, stream->cpu).text, stream->chunk_count);
	for (size_t i = 0; i < stream->chunk_count; i++) {
		const struct dat_chunk *chunk = &stream->chunks[i];
		const struct dat_summary *summary = chunk->summary;

		buf_printf(&dump->out, "\t\toffset=%" PRIu64 " stored=%u plain=%u", chunk->offset,
			   chunk->packed_bytes, chunk->plain_bytes);
		if (summary)
			buf_printf(&dump->out,
				   " sum=%016" PRIx64 " ordinal=%" PRIu64
				   " records=%u from=%s to=%s",
				   chunk->sum, summary->ordinal, summary->records,
				   dat_file_time(dump->file, stream->cpu, summary->min_ts).text,
				   dat_file_time(dump->file, stream->cpu, summary->max_ts).text);
		buf_add_char(&dump->out, '\n');
	}
}

static struct tcmd_error *dump_strings(struct dump *dump, const struct dat_section *section)
{
	cleanup_buf struct buf strings = {};

	TRY(dat_read_section(dump->file, section->offset, section->id, &strings));
	buf_printf(&dump->out, "\t[String @ %" PRIu64 "]\n", section->offset);
	for (size_t at = 0; at < strings.len && !strings.failed;
	     at += strlen(strings.data + at) + 1)
		buf_printf(&dump->out, "\t\t\"%s\"\n", buf_str(&strings) + at);
	return buf_error(&strings);
}

static struct tcmd_error *dump_sections(struct dump *dump)
{
	dat_sections sections = {};
	struct tcmd_error *err = dat_walk_sections(dump->file, &sections);

	vec_for_each(section, &sections) {
		if (wants(dump, TCMD_DUMP_SECTIONS))
			dump_section(dump, section);
		if (!err && section->id == DAT_OPT_STRINGS && wants(dump, TCMD_DUMP_STRINGS))
			err = dump_strings(dump, section);
	}
	if (wants(dump, TCMD_DUMP_SUMMARY))
		buf_printf(&dump->out, "\t[%zu sections]\n", sections.count);
	vec_deinit(&sections);
	return err;
}

static struct tcmd_error *dump_parts(struct dump *dump)
{
	const struct dat_meta *meta = dump->meta;
	const struct dat_option *clock = dat_meta_option(meta, DAT_OPT_TRACECLOCK);

	if (wants(dump, TCMD_DUMP_SUMMARY))
		dump_header(dump);
	TRY(dump_blocks(dump));
	if (wants(dump, TCMD_DUMP_SUMMARY))
		buf_printf(&dump->out, "\t%u [CPUs with tracing data]\n\t[%zu options]\n",
			   meta->cpu_count, meta->option_count);
	if (wants(dump, TCMD_DUMP_OPTIONS))
		TRY(dump_options(meta, &dump->out));
	for (uint32_t i = 0; i < meta->buffer_count; i++)
		if (wants(dump, TCMD_DUMP_SUMMARY | TCMD_DUMP_FLYRECORD | TCMD_DUMP_OPTIONS))
			TRY(dump_buffer(dump, i));
	if (wants(dump, TCMD_DUMP_CLOCK))
		buf_printf(&dump->out, "%s\n", clock ? clock->data.data : "\t[No tracing clock]");
	vec_for_each(stream, &dump->file->streams)
		if (wants(dump, TCMD_DUMP_CHUNKS))
			dump_chunks(dump, stream);
	return dump->file->info.storage.version == 7 ? dump_sections(dump) : NULL;
}

struct tcmd_error *tcmd_dump(const char *path, unsigned int parts, int fd,
			     const struct tcmd_observer *observer)
{
	cleanup_dat_file struct dat_file *file = NULL;

	TRY(dat_file_open(path, observer, &file));

	struct dump dump = { file, file->stored_meta ?: file->meta, parts };
	struct tcmd_error *err = dump_parts(&dump);

	quote_controls(&dump.out, 0, true);
	err = error_first(err, buf_error(&dump.out) ?:
				       io_write(fd, dump.out.data, dump.out.len, "the output"));
	buf_deinit(&dump.out);
	for (size_t i = 1; i < file->damage.count; i++)
		notice_warning(observer, "%s", file->damage.items[i]);
	if (file->damage.count)
		return error_first(error_new(CORRUPT, "%s", file->damage.items[0]), err);
	return err;
}
