// SPDX-License-Identifier: MIT
#include "event/symbols.h"

#include <endian.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/large.h"
#include "base/shared.h"
#include "event/scan.h"
#include "trace-dat/meta/modules.h"

#define HINT_BITS 13

/* No two modules share a page, and no architecture has smaller ones. */
#define PAGE_BYTES 4096
/* A larger gap between two symbols is not the size of the first. */
#define MAX_KERNEL_SYMBOL_BYTES (64 * MIB)
#define MAX_MODULE_FUNCTION_BYTES (256 * KIB)

struct entry {
	uint64_t address;
	uint32_t start; /* of the name, in the text */
	uint32_t length; /* from there to the end of the line */
};

/* A dat_module_span, ready for searching. */
struct module_span {
	uint64_t from_ts, until_ts, start, end;
	struct symbol_table *symbols; /* NULL if it has none */
	uint64_t low, high; /* its symbols cover nothing outside these */
	char *text; /* not NULL if this version of the span owns the symbols */
	size_t text_bytes;
};

/* Constant. Another thread may still be reading an older one, so all last as long as the table. */
struct history {
	struct history *older;
	unsigned int version;
	uint64_t low, high; /* as for a span, over all of them */
	size_t count;
	struct module_span spans[];
};

struct symbol_table {
	struct shared shared;
	struct symbol_table *index; /* owns the entries and hints, if this one does not */
	const char *text;
	size_t text_bytes;
	struct entry *entries; /* by address, then in the order of the text */
	size_t count;
	size_t capacity;
	/* Recent results by a hash of the address. Each is checked, so races do no harm. */
	uint32_t *hints;
	bool of_span; /* it is one module's, so it is small, and no symbol marks its end */
	struct history *history; /* NULL: no module came or went */
};

/* Eight lower-case hexadecimal digits at once: addresses are most of the indexing time. */
static inline bool parse_hex8(const char *text, uint64_t *ret)
{
	uint64_t chars;

	memcpy(&chars, text, sizeof(chars));
	chars = be64toh(chars);

	uint64_t v = (chars & EACH_BYTE(0x0f)) + 9 * (chars >> 6 & EACH_BYTE(1));
	uint64_t letters = (v + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);

	v &= EACH_BYTE(0x0f);
	/* They were digits only if printing the values gives them back. */
	if (v + EACH_BYTE('0') + letters * ('a' - '0' - 10) != chars)
		return false;
	v = (v | v >> 4) & 0x00ff00ff00ff00ffull;
	v = (v | v >> 8) & 0x0000ffff0000ffffull;
	*ret = (v | v >> 16) & 0xffffffffull;
	return true;
}

static inline bool parse_address(struct scan *line, uint64_t *ret)
{
	uint64_t high, low;

	if (scan_left(*line) > 16 && parse_hex8(line->at, &high) &&
	    parse_hex8(line->at + 8, &low)) {
		*ret = high << 32 | low;
		line->at += 16;
		return true;
	}
	return scan_hex(line, ret);
}

static bool add_entry(struct symbol_table *table, uint64_t address, struct scan rest)
{
	if (table->count == table->capacity) {
		struct entry *grown =
			reallocarray(table->entries, table->capacity, 2 * sizeof(*grown));

		if (!grown)
			return false;
		table->entries = grown;
		table->capacity *= 2;
	}
	table->entries[table->count++] = (struct entry){
		.address = address,
		.start = (uint32_t)(rest.at - table->text),
		.length = (uint32_t)scan_left(rest),
	};
	return true;
}

/* Lines are "ADDRESS TYPE NAME", then perhaps a tab and "[MODULE]". */
static bool parse_lines(struct symbol_table *table, struct scan text)
{
	struct scan line;

	while (scan_line(&text, &line)) {
		uint64_t address;

		if (!scan_left(line))
			continue;
		if (!parse_address(&line, &address) || scan_left(line) < 4 || line.at[0] != ' ' ||
		    line.at[2] != ' ')
			break;

		char type = line.at[1];

		line.at += 3;
		if (type != 'A' && type != 'a' && *line.at != '$' &&
		    !add_entry(table, address, line))
			return false;
	}
	return true;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

/* The kernel's own symbols come sorted, so only the modules' need sorting and merging in. */
static bool sort_entries(struct entry *entries, size_t count)
{
	size_t head = 1;

	while (head < count && entries[head - 1].address <= entries[head].address)
		head++;
	if (head >= count)
		return true;

	size_t tail = count - head;
	struct entry *rest = malloc(tail * sizeof(*rest));

	if (!rest)
		return false;
	memcpy(rest, entries + head, tail * sizeof(*rest));
	qsort(rest, tail, sizeof(*rest), compare_entries);
	while (tail) {
		if (head && entries[head - 1].address > rest[tail - 1].address)
			entries[--count] = entries[--head];
		else
			entries[--count] = rest[--tail];
	}
	free(rest);
	return true;
}

static void free_table(struct symbol_table *table)
{
	if (!table)
		return;
	free(table->entries);
	free(table->hints);
	free(table);
}

static struct symbol_table *index_text(const char *text, size_t length, bool of_span)
{
	struct symbol_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;

	struct scan all = scan_of(text, length < UINT32_MAX ? length : UINT32_MAX);

	table->shared = SHARED_INIT;
	table->text = all.at;
	table->text_bytes = length;
	table->of_span = of_span;
	table->capacity = scan_left(all) / 36 + 16;
	table->entries = large_alloc(table->capacity * sizeof(*table->entries));
	if (table->entries && parse_lines(table, all) && sort_entries(table->entries, table->count))
		return table;
	free_table(table);
	return NULL;
}

static bool indexes(struct shared *shared, const void *wanted)
{
	const struct symbol_table *table = container_of(shared, struct symbol_table, shared);
	const struct dat_span *text = wanted;

	return table->text == text->data && table->text_bytes == text->size;
}

/* Equal texts of several files have one address, and so get one index. */
static struct symbol_table *get_index(const char *text, size_t length)
{
	struct shared *known =
		shared_find((uintptr_t)text, indexes, &(struct dat_span){ text, length });

	if (known)
		return container_of(known, struct symbol_table, shared);

	struct symbol_table *index = index_text(text, length, false);

	if (!index || !(index->hints = calloc(1u << HINT_BITS, sizeof(*index->hints)))) {
		free_table(index);
		return NULL;
	}
	shared_offer(&index->shared, (uintptr_t)text, indexes);
	return index;
}

struct symbol_table *symbols_create(const char *text, size_t length)
{
	cleanup_free struct symbol_table *table = malloc(sizeof(*table));
	struct symbol_table *index = table ? get_index(text, length) : NULL;

	if (!index)
		return NULL;
	*table = (struct symbol_table){ .index = index,
					.text = index->text,
					.entries = index->entries,
					.count = index->count,
					.hints = index->hints };
	return take_ptr(table);
}

/* Return: the next older one. */
static struct history *free_history(struct history *history)
{
	struct history *older = history->older;

	for (struct module_span *span = history->spans; span < history->spans + history->count;
	     span++) {
		if (span->text)
			free_table(span->symbols);
		free(span->text);
	}
	free(history);
	return older;
}

void symbols_destroy(struct symbol_table *table)
{
	while (table && table->history)
		table->history = free_history(table->history);
	if (table && shared_drop(&table->index->shared))
		free_table(table->index);
	free(table);
}

static const struct history *history_of(const struct symbol_table *table)
{
	return __atomic_load_n(&table->history, __ATOMIC_ACQUIRE);
}

/* @before, which may be NULL, is the same span in the last version. */
static bool load_span(struct module_span *span, const struct dat_module_span *stored,
		      const struct module_span *before)
{
	*span = (struct module_span){ stored->from_ts,	 stored->until_ts,
				      stored->start,	 stored->end,
				      .low = UINT64_MAX, .text_bytes = strlen(stored->symbols) };
	if (!span->text_bytes)
		return true;
	if (before && before->text_bytes == span->text_bytes)
		span->symbols = before->symbols;
	else if ((span->text = strdup(stored->symbols)))
		span->symbols = index_text(span->text, span->text_bytes, true);
	if (span->symbols && span->symbols->count) {
		span->low = span->symbols->entries[0].address;
		span->high =
			span->symbols->entries[span->symbols->count - 1].address | (PAGE_BYTES - 1);
	}
	return span->symbols;
}

static bool is_same_history(const struct history *a, const struct history *b)
{
	bool same = a->count == b->count;

	for (size_t i = 0; same && i < a->count; i++)
		same = a->spans[i].until_ts == b->spans[i].until_ts &&
		       a->spans[i].symbols == b->spans[i].symbols;
	return same;
}

bool symbols_update_modules(struct symbol_table *table, const struct dat_meta *meta)
{
	struct history *older = table->history;
	struct dat_module_span stored;
	size_t count = 0;
	bool loaded = true;

	for (size_t at = 0;
	     count < DAT_MAX_MODULE_SPANS && dat_meta_next_module_span(meta, &at, &stored);)
		count++;
	if (!count)
		return true;

	struct history *history = malloc(sizeof(*history) + count * sizeof(struct module_span));

	if (!history)
		return false;
	*history = (struct history){ older, older ? older->version + 1 : 1, .low = UINT64_MAX };
	for (size_t at = 0, i = 0;
	     loaded && i < count && dat_meta_next_module_span(meta, &at, &stored); i++) {
		struct module_span *span = &history->spans[history->count++];

		loaded = load_span(span, &stored,
				   older && i < older->count ? &older->spans[i] : NULL);
		history->low = MIN(history->low, span->low);
		history->high = MAX(history->high, span->high);
	}
	if (!loaded || (older && is_same_history(history, older)))
		free_history(history);
	else
		__atomic_store_n(&table->history, history, __ATOMIC_RELEASE);
	return loaded;
}

unsigned int symbols_version(const struct symbol_table *table)
{
	const struct history *history = history_of(table);

	return history ? history->version : 0;
}

const struct symbol_table *symbols_empty(void)
{
	static const struct symbol_table empty;

	return &empty;
}

/* The last entry at or below @address, which must not be below the first. */
static size_t search(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0;

	for (size_t span = table->count; span > 1; span -= span / 2) {
		if (table->entries[low + span / 2].address <= address)
			low += span / 2;
	}
	return low;
}

static bool find_last(const struct symbol_table *table, uint64_t address, size_t *ret)
{
	const struct entry *entries = table->entries;

	if (!table->count || address < entries[0].address)
		return false;
	if (table->of_span) {
		*ret = search(table, address);
		return true;
	}

	uint32_t *hint = &table->hints[address * 0x9e3779b97f4a7c15ull >> (64 - HINT_BITS)];
	size_t i = __atomic_load_n(hint, __ATOMIC_RELAXED);

	if (entries[i].address > address ||
	    (i + 1 < table->count && entries[i + 1].address <= address)) {
		i = search(table, address);
		__atomic_store_n(hint, (uint32_t)i, __ATOMIC_RELAXED);
	}
	*ret = i;
	return true;
}

/* A search, not a walk: with kptr_restrict, every symbol is at address 0. */
static size_t first_alias(const struct symbol_table *table, size_t last)
{
	uint64_t address = table->entries[last].address;

	if (address == table->entries[0].address)
		return 0;
	if (table->entries[last - 1].address != address)
		return last;
	return search(table, address - 1) + 1;
}

/*
 * libtraceevent keeps aliases in reverse order and takes, for their exact
 * address, the first that its binary search meets.
 */
static size_t stock_alias(size_t count, size_t first, size_t last)
{
	size_t low = 0, high = count;

	for (;;) {
		size_t middle = (low + high) / 2;

		if (middle < first)
			low = middle + 1;
		else if (middle > last)
			high = middle;
		else
			return first + (last - middle);
	}
}

static void describe(const struct symbol_table *table, size_t index, size_t last_alias,
		     struct symbol *ret)
{
	const struct entry *entry = &table->entries[index];
	struct scan rest = scan_of(table->text + entry->start, entry->length);
	struct scan name = scan_until(&rest, '\t');

	*ret = (struct symbol){
		.address = entry->address,
		.name = name.at,
		.name_length = (uint32_t)scan_left(name),
		.type = name.at[-2],
	};
	if (last_alias + 1 < table->count)
		ret->size = table->entries[last_alias + 1].address - entry->address;
	if (scan_take(&rest, "[")) {
		ret->module = rest.at;
		ret->module_length = (uint32_t)scan_left(scan_until(&rest, ']'));
	}
}

static bool have_same_owner(const struct symbol *a, const struct symbol *b)
{
	return a->module_length == b->module_length &&
	       (!a->module_length || !memcmp(a->module, b->module, a->module_length));
}

/*
 * Kallsyms has no sizes. The kernel's image and a module's code are each in one piece, so there
 * a symbol reaches to the next. Behind any other, the next page may be someone else's.
 */
static bool reaches(const struct symbol_table *table, const struct symbol *symbol,
		    size_t last_alias, uint64_t address)
{
	struct symbol next;

	if (last_alias + 1 == table->count && !table->of_span)
		return address == symbol->address;
	if (address <= (symbol->address | (PAGE_BYTES - 1)))
		return true;
	if (last_alias + 1 == table->count)
		return false;
	describe(table, last_alias + 1, last_alias + 1, &next);
	if (!have_same_owner(symbol, &next))
		return false;
	if (!symbol->module)
		return symbol->size < MAX_KERNEL_SYMBOL_BYTES;
	return symbol_is_code(symbol) && symbol_is_code(&next) &&
	       symbol->size < MAX_MODULE_FUNCTION_BYTES;
}

static bool find_in_text(const struct symbol_table *table, uint64_t address, bool as_stock,
			 struct symbol *ret)
{
	struct symbol symbol;
	size_t last;

	if (!find_last(table, address, &last))
		return false;

	size_t index = first_alias(table, last);

	if (as_stock && index != last && address == table->entries[last].address)
		index = stock_alias(table->count, index, last);
	describe(table, index, last, &symbol);
	if (!reaches(table, &symbol, last, address))
		return false;
	*ret = symbol;
	return true;
}

static bool is_same_symbol(const struct symbol *a, const struct symbol *b)
{
	return a->address == b->address && a->name_length == b->name_length &&
	       !memcmp(a->name, b->name, a->name_length) && have_same_owner(a, b);
}

uint64_t symbols_era(const struct symbol_table *table, uint64_t raw_ts)
{
	const struct history *history = history_of(table);
	uint64_t era = history ? (uint64_t)history->version << 32 : 0;

	for (size_t i = 0; history && i < history->count; i++)
		era += (raw_ts >= history->spans[i].from_ts) +
		       (raw_ts >= history->spans[i].until_ts);
	return era;
}

static bool is_in_history(const struct history *history, uint64_t address)
{
	return history && address >= history->low && address <= history->high;
}

/* The history decides for every address that it names at some time, and the text for the rest. */
static bool find(const struct symbol_table *table, uint64_t address, uint64_t raw_ts, bool as_stock,
		 struct symbol *ret)
{
	const struct history *history = history_of(table);
	bool ever_named = false, disputed = false;
	struct symbol found = {}, symbol;

	for (size_t i = 0; is_in_history(history, address) && i < history->count; i++) {
		const struct module_span *span = &history->spans[i];
		bool named = span->symbols && address >= span->low && address <= span->high &&
			     find_in_text(span->symbols, address, false, &symbol);

		ever_named |= named;
		if (raw_ts != SYMBOLS_ANY_TIME &&
		    (raw_ts < span->from_ts || raw_ts >= span->until_ts))
			continue;
		if (!named)
			disputed |= address >= span->start && address < span->end;
		else if (!found.name)
			found = symbol;
		else
			disputed |= !is_same_symbol(&found, &symbol);
	}
	if (!ever_named)
		return find_in_text(table, address, as_stock, ret);
	if (disputed || !found.name)
		return false;
	*ret = found;
	return true;
}

bool symbols_find_at(const struct symbol_table *table, uint64_t address, uint64_t raw_ts,
		     struct symbol *ret)
{
	return find(table, address, raw_ts, true, ret);
}

bool symbols_find_first_at(const struct symbol_table *table, uint64_t address, uint64_t raw_ts,
			   struct symbol *ret)
{
	return find(table, address, raw_ts, false, ret);
}

bool symbols_depend_on_time(const struct symbol_table *table, uint64_t address)
{
	return is_in_history(history_of(table), address);
}

bool symbols_find_below(const struct symbol_table *table, uint64_t address, struct symbol *ret)
{
	size_t last;

	if (!find_last(table, address, &last))
		return false;
	describe(table, first_alias(table, last), last, ret);
	return true;
}

bool symbols_find_name(const struct symbol_table *table, const char *name, struct symbol *ret)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < table->count; i++) {
		const struct entry *entry = &table->entries[i];
		const char *text = table->text + entry->start;

		if (entry->length >= length && (entry->length == length || text[length] == '\t') &&
		    !memcmp(text, name, length)) {
			symbols_at(table, i, ret);
			return true;
		}
	}
	return false;
}

size_t symbols_count(const struct symbol_table *table)
{
	return table->count;
}

void symbols_at(const struct symbol_table *table, size_t index, struct symbol *ret)
{
	uint64_t address = table->entries[index].address;
	bool aliased = index + 1 < table->count && table->entries[index + 1].address == address;

	describe(table, index, aliased ? search(table, address) : index, ret);
}
