// SPDX-License-Identifier: MIT
#include "event/printk.h"

#include <stdlib.h>

#include "event/scan.h"

struct printk_table {
	struct printk_format *formats;
	size_t count;
	char *strings;
};

/* A line is: 0xADDRESS : "text" */
static bool parse_line(struct scan line, uint64_t *address_ret, struct scan *text_ret)
{
	scan_take(&line, "0x");
	if (!scan_hex(&line, address_ret) || !scan_take(&line, ":"))
		return false;
	if (scan_take(&line, "\"") && scan_left(line) && line.end[-1] == '"')
		line.end--;
	*text_ret = line;
	return true;
}

/* The kernel escapes only these three; it writes a backslash as it is. */
static char unescaped(char c)
{
	switch (c) {
	case 'n':
		return '\n';
	case 't':
		return '\t';
	case '"':
		return '"';
	default:
		return 0;
	}
}

/* Return: the end of what was written at @out. */
static char *store(struct printk_format *format, struct scan text, char *out)
{
	format->escaped = out;
	out = mempcpy(out, text.at, scan_left(text));
	*out++ = '\0';
	format->text = out;
	for (const char *c = text.at; c < text.end && *c; c++) {
		if (*c == '\\' && c + 1 < text.end && unescaped(c[1]))
			*out++ = unescaped(*++c);
		else
			*out++ = *c;
	}
	format->length = (size_t)(out - format->text);
	*out++ = '\0';
	return out;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct printk_format *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static int compare_formats(const void *left, const void *right)
{
	const struct printk_format *a = left, *b = right;

	return compare_addresses(a, b) ?: (a->index > b->index) - (a->index < b->index);
}

static void sort_unique(struct printk_table *table)
{
	struct printk_format *formats = table->formats;
	size_t kept = 0;

	qsort(formats, table->count, sizeof(*formats), compare_formats);
	for (size_t i = 0; i < table->count; i++) {
		if (kept && formats[kept - 1].address == formats[i].address)
			continue;
		formats[kept] = formats[i];
		formats[kept].index = (uint32_t)kept;
		kept++;
	}
	table->count = kept;
}

static size_t count_formats(struct scan all)
{
	struct scan line, text;
	uint64_t address;
	size_t count = 0;

	while (scan_line(&all, &line))
		count += parse_line(line, &address, &text);
	return count;
}

struct printk_table *printk_create(const char *text, size_t length)
{
	struct printk_table *table = calloc(1, sizeof(*table));
	struct scan all = scan_of(text, length), line, string;

	if (!table)
		return NULL;
	table->formats = calloc(count_formats(all) + 1, sizeof(*table->formats));
	/* Each string is stored twice; its address leaves room for the NULs. */
	table->strings = reallocarray(NULL, length + 1, 2);
	if (!table->formats || !table->strings) {
		printk_destroy(table);
		return NULL;
	}
	for (char *out = table->strings; scan_line(&all, &line);) {
		struct printk_format *format = &table->formats[table->count];

		if (!parse_line(line, &format->address, &string))
			continue;
		format->index = (uint32_t)table->count++;
		out = store(format, string, out);
	}
	sort_unique(table);
	return table;
}

void printk_destroy(struct printk_table *table)
{
	if (!table)
		return;
	free(table->formats);
	free(table->strings);
	free(table);
}

const struct printk_table *printk_empty(void)
{
	static const struct printk_table empty;

	return &empty;
}

const struct printk_format *printk_find(const struct printk_table *table, uint64_t address)
{
	const struct printk_format key = { .address = address };

	if (!table->count)
		return NULL;
	return bsearch(&key, table->formats, table->count, sizeof(key), compare_addresses);
}

size_t printk_count(const struct printk_table *table)
{
	return table->count;
}

const struct printk_format *printk_at(const struct printk_table *table, size_t index)
{
	return &table->formats[index];
}
