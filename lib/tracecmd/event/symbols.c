// SPDX-License-Identifier: MIT
#include "event/symbols.h"

#include <endian.h>
#include <stdlib.h>

#include "base/large.h"
#include "event/scan.h"

#define HINT_BITS 13

struct entry {
	uint64_t address;
	uint32_t start; /* of the name, in the text */
	uint32_t length; /* from there to the end of the line */
};

struct symbol_table {
	const char *text;
	struct entry *entries; /* by address, then in the order of the text */
	size_t count;
	size_t capacity;
	/* Recent results by a hash of the address. Each is checked, so races do no harm. */
	uint32_t *hints;
};

#define EACH_BYTE(byte) (0x0101010101010101ull * (byte))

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

struct symbol_table *symbols_create(const char *text, size_t length)
{
	struct symbol_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;

	struct scan all = scan_of(text, length < UINT32_MAX ? length : UINT32_MAX);

	table->text = all.at;
	table->capacity = scan_left(all) / 36 + 16;
	table->entries = large_alloc(table->capacity * sizeof(*table->entries));
	table->hints = calloc(1u << HINT_BITS, sizeof(*table->hints));
	if (!table->entries || !table->hints || !parse_lines(table, all) ||
	    !sort_entries(table->entries, table->count)) {
		symbols_destroy(table);
		return NULL;
	}
	return table;
}

void symbols_destroy(struct symbol_table *table)
{
	if (!table)
		return;
	free(table->entries);
	free(table->hints);
	free(table);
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

	if (!table->count || address < entries[0].address ||
	    address > entries[table->count - 1].address)
		return false;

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

bool symbols_find(const struct symbol_table *table, uint64_t address, struct symbol *ret)
{
	size_t last;

	if (!find_last(table, address, &last))
		return false;

	size_t index = first_alias(table, last);

	if (index != last && address == table->entries[last].address)
		index = stock_alias(table->count, index, last);
	describe(table, index, last, ret);
	return true;
}

bool symbols_find_first(const struct symbol_table *table, uint64_t address, struct symbol *ret)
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
