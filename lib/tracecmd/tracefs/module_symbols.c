// SPDX-License-Identifier: MIT
#include "tracefs/module_symbols.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "event/scan.h"
#include "event/symbols.h"
#include "trace-dat/page/codec.h"

/* Other programs name an address after the symbol below it, so a gap needs a name too. */
#define NO_NAME "(unknown)"

DEFINE_CLEANUP(struct symbol_table *, symbols_destroy)

void module_spans_deinit(struct module_spans *spans)
{
	vec_for_each(span, &spans->list) {
		free(span->name);
		free(span->symbols);
	}
	vec_deinit(&spans->list);
}

/* A module's line is "ADDRESS TYPE NAME\t[MODULE]". */
static struct scan module_of(struct scan line)
{
	scan_until(&line, '\t');
	return scan_take(&line, "[") ? scan_until(&line, ']') : scan_of("", 0);
}

static void add_line(struct buf *text, struct scan line)
{
	buf_add(text, line.at, scan_left(line));
	buf_add_char(text, '\n');
}

static bool is_in_range(const struct module_span *span, uint64_t address)
{
	return span && address >= span->stored.start && address < span->stored.end;
}

static struct tcmd_error *set_symbols(struct module_span *span, struct buf *text)
{
	if (!text->len)
		return buf_error(text);

	char *symbols = buf_take(text);

	if (!symbols)
		return error_nomem();
	free(span->symbols);
	span->stored.symbols = span->symbols = symbols;
	return NULL;
}

struct tcmd_error *module_span_take_symbols(struct module_span *span, const char *kallsyms,
					    bool with_data, struct module_span *init)
{
	cleanup_buf struct buf own = {}, init_own = {};

	for (struct scan all = scan_of(kallsyms, strlen(kallsyms)), line; scan_line(&all, &line);) {
		struct scan rest = line;
		uint64_t address;

		if (!scan_left(line) || line.end[-1] != ']' ||
		    !scan_equals(module_of(line), span->name) || !scan_hex(&rest, &address) ||
		    !address)
			continue;
		if (!symbol_is_code(&(struct symbol){ .type = rest.at[1] })) {
			if (with_data)
				add_line(&own, line);
		} else if (is_in_range(init, address)) {
			add_line(&init_own, line);
		} else if (is_in_range(span, address)) {
			add_line(&own, line);
		}
	}
	span->is_whole |= own.len > 0;
	TRY(set_symbols(span, &own));
	return init ? set_symbols(init, &init_own) : NULL;
}

static struct tcmd_error *store_history(const struct module_spans *spans, struct dat_meta *meta)
{
	cleanup_buf struct buf blob = {};

	vec_for_each(span, &spans->list) {
		struct dat_module_span stored = span->stored;

		if (span->is_whole)
			stored.start = stored.end = 0;
		dat_module_span_encode(&stored, &blob);
	}
	return buf_error(&blob) ?: dat_meta_set_blob(meta, DAT_MODULES_TAG, blob.data, blob.len);
}

static struct tcmd_error *copy_unchanged(const struct module_spans *spans, const char *kallsyms,
					 struct buf *out)
{
	cleanup_map struct map changed = {};

	vec_for_each(span, &spans->list)
		if (!map_put(&changed, dat_sum(span->name, strlen(span->name))))
			return error_nomem();
	for (struct scan all = scan_of(kallsyms, strlen(kallsyms)), line; scan_line(&all, &line);) {
		struct scan module = module_of(line);

		if (!scan_left(module) ||
		    !map_find(&changed, dat_sum(module.at, scan_left(module))))
			add_line(out, line);
	}
	return NULL;
}

/* Memory changes hands by the page, so one address of each that the symbol reaches will do. */
static bool is_always_right(const struct symbol_table *history, const struct symbol_table *own,
			    uint64_t start)
{
	struct symbol symbol;

	for (uint64_t address = start;
	     symbols_find(own, address, &symbol) && symbol.address == start;
	     address = (address | (4 * KIB - 1)) + 1)
		if (!symbols_find(history, address, &symbol))
			return false;
	return true;
}

/* @written has, for each address that has a line, the span that it came from. */
static struct tcmd_error *add_sure_symbols(const struct module_span *span,
					   const struct symbol_table *history, struct map *written,
					   struct buf *out)
{
	cleanup_with(symbols_destroy) struct symbol_table *own =
		symbols_create(span->stored.symbols, strlen(span->stored.symbols));
	int digits = 2 * sizeof(long);
	struct symbol symbol;

	if (!own)
		return error_nomem();
	for (size_t i = 0; i < symbols_count(own); i++) {
		symbols_at(own, i, &symbol);

		struct map_entry *entry = map_put(written, symbol.address);

		if (!entry)
			return error_nomem();
		if (entry->ptr && entry->ptr != span)
			continue;
		entry->ptr = (void *)span;
		if (!is_always_right(history, own, symbol.address)) {
			symbol.name = NO_NAME;
			symbol.name_length = strlen(NO_NAME);
		}
		buf_printf(out, "%0*" PRIx64 " %c %.*s\t[%s]\n", digits, symbol.address,
			   symbol.type, (int)symbol.name_length, symbol.name, span->name);
	}
	return NULL;
}

struct tcmd_error *module_spans_store(struct module_spans *spans, const char *first_kallsyms,
				      struct dat_meta *meta)
{
	cleanup_with(symbols_destroy) struct symbol_table *history = symbols_create("", 0);
	cleanup_map struct map written = {};
	cleanup_buf struct buf text = {};

	vec_for_each(span, &spans->list) {
		if (span->original)
			TRY(module_span_take_symbols(span, first_kallsyms, true, NULL));
		span->original = false;
	}
	TRY(store_history(spans, meta));
	if (!history || !symbols_update_modules(history, meta))
		return error_nomem();
	buf_fill(&text, '\n', DAT_TEXT_HEADROOM);
	TRY(copy_unchanged(spans, first_kallsyms, &text));
	vec_for_each(span, &spans->list)
		TRY(add_sure_symbols(span, history, &written, &text));
	return buf_error(&text) ?: dat_meta_take_kallsyms(meta, &text);
}
