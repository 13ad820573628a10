/* SPDX-License-Identifier: MIT */
/*
 * Any word of any record may be an address, whatever its field's type says, as
 * trace_printk() arguments show. So every word is tried: a false hit only costs
 * a line.
 */
#include "record/used_symbols.h"

#include "base/buf.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "event/catalog.h"
#include "event/symbols.h"
#include "trace-dat/read/file.h"

/*
 * Symbols below this are offsets into the per-CPU area, which small numbers would hit.
 * On s390 the kernel's code begins here.
 */
#define LOWEST_ADDRESS (1u << 20)

struct search {
	struct tcmd_catalog *catalog;
	const struct symbol_table *symbols;
	uint64_t low, high;
	uint64_t text_start;
	bool *holds_offsets; /* by event index: its format adds fields to _stext */
	struct map tried; /* words */
	struct map used; /* addresses of symbols */
};

static void search_deinit(struct search *search)
{
	map_deinit(&search->tried);
	map_deinit(&search->used);
	free(search->holds_offsets);
	catalog_destroy(search->catalog);
}

static struct tcmd_error *try_address(struct search *search, uint64_t address)
{
	struct symbol symbol;

	if (address < search->low || address > search->high || map_find(&search->tried, address))
		return NULL;
	if (!map_put(&search->tried, address))
		return error_nomem();
	if (!symbols_find_below(search->symbols, address, &symbol))
		return NULL;
	/* The next symbol tells how far this one reaches. */
	if (!map_put(&search->used, symbol.address) ||
	    !map_put(&search->used, symbol.address + symbol.size))
		return error_nomem();
	return NULL;
}

static struct tcmd_error *search_record(struct search *search, const struct dat_page_format *format,
					const struct dat_record *record)
{
	const struct tcmd_event *event =
		catalog_record_event(search->catalog, record->data, record->size);

	for (uint32_t at = 0; at + format->long_bytes <= record->size; at += 4)
		TRY(try_address(search, dat_load_long(record->data + at, format)));
	if (!event || !search->holds_offsets[event->index])
		return NULL;
	for (uint32_t at = 0; at + 4 <= record->size; at += 4) {
		int32_t offset = (int32_t)load_u32(record->data + at, format->big_endian);

		TRY(try_address(search, search->text_start + (uint64_t)(int64_t)offset));
	}
	return NULL;
}

static struct tcmd_error *search_stream(struct search *search, const struct dat_file *file,
					const struct dat_stream *stream, struct dat_codec *codec)
{
	cleanup_free char *pages = malloc(stream->max_plain_bytes);

	if (!pages)
		return error_nomem();
	for (size_t i = 0; i < stream->chunk_count; i++) {
		TRY(dat_file_read(file, stream, i, codec, pages));
		for (size_t at = 0; at < stream->chunks[i].plain_bytes;
		     at += stream->format.page_bytes) {
			struct dat_page page;
			struct dat_record record;

			dat_page_open(&page, &stream->format, pages + at);
			while (dat_page_next(&page, &record))
				TRY(search_record(search, &stream->format, &record));
		}
	}
	return NULL;
}

static struct tcmd_error *search_file(struct search *search, const char *path)
{
	cleanup_dat_file struct dat_file *file = NULL;
	cleanup_dat_codec struct dat_codec *codec = NULL;
	size_t count;

	TRY(dat_file_open(path, NULL, &file));
	TRY(dat_codec_create(0, &codec));

	const struct dat_stream *streams = dat_file_streams(file, &count);

	for (size_t i = 0; i < count; i++)
		TRY(search_stream(search, file, &streams[i], codec));
	return NULL;
}

static struct tcmd_error *search_init(struct search *search, const struct dat_meta *meta)
{
	struct symbol symbol;

	TRY(catalog_create(meta, &search->catalog));
	search->symbols = catalog_symbols(search->catalog);
	search->low = UINT64_MAX;
	for (size_t i = 0; i < symbols_count(search->symbols); i++) {
		symbols_at(search->symbols, i, &symbol);
		if (symbol.address >= LOWEST_ADDRESS)
			search->low = MIN(search->low, symbol.address);
		search->high = symbol.address | (getpagesize() - 1);
	}

	search->holds_offsets = calloc(search->catalog->event_count + 1, sizeof(bool));
	if (!search->holds_offsets)
		return error_nomem();
	if (!symbols_find_name(search->symbols, "_stext", &symbol))
		return NULL;
	search->text_start = symbol.address;
	for (size_t i = 0; i < search->catalog->event_count; i++) {
		const struct tcmd_event *event = &search->catalog->events[i];

		search->holds_offsets[i] = memmem(event->format, event->format_bytes, "_stext", 6);
	}
	return try_address(search, search->text_start);
}

/* Whole lines are kept in their order, which decides between names that share an address. */
static void copy_used_lines(const struct search *search, struct dat_span text, struct buf *out)
{
	for (const char *line = text.data; *line;) {
		const char *end = strchrnul(line, '\n');

		end += *end == '\n';
		if (map_find(&search->used, strtoull(line, NULL, 16)))
			buf_add(out, line, (size_t)(end - line));
		line = end;
	}
}

static struct tcmd_error *find_used(const char *path, const struct dat_meta *meta, struct buf *out)
{
	__attribute__((cleanup(search_deinit))) struct search search = {};
	struct dat_span text;

	TRY(dat_meta_text(meta, DAT_TEXT_KALLSYMS, &text));
	TRY(search_init(&search, meta));
	TRY(search_file(&search, path));
	copy_used_lines(&search, text, out);
	return buf_error(out);
}

struct tcmd_error *used_symbols_keep(const char *path, struct dat_meta *meta)
{
	cleanup_buf struct buf used = {};

	TRY(find_used(path, meta, &used));
	return dat_meta_set_text(meta, DAT_TEXT_KALLSYMS, buf_str(&used), used.len);
}
