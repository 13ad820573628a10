/* SPDX-License-Identifier: MIT */
/* The printing of one record: what programs and handlers see, and the services that they share. */
#ifndef PRINT_RUN_H
#define PRINT_RUN_H

#include <stdalign.h>

#include "base/map.h"
#include "event/catalog.h"
#include "print/print.h"
#include "print/spec.h"

#define MAX_ERRNO 4095

/*
 * Symbols and flag lists are slow to work out and recur, so each thread keeps the text of
 * recent ones. The key is a value and whatever turned it into text.
 */
#define TEXT_CACHE_BITS 12

#define TEXT_CACHE_LINE_BYTES 36 /* so much text shares a cache line with the key */

struct text_cache_entry {
	alignas(64) uint64_t value;
	uintptr_t source; /* never 0 */
	const struct tcmd_catalog *catalog;
	uint32_t length;
	char text[100];
};

/* The settings of the built-in rewrites that -O changes. */
struct rewrite_settings {
	bool function_parent;
	bool function_indent;
	bool function_offset;
	bool graph_tail;
	bool graph_depth;
	bool graph_retval; /* the recording asked for results */
	bool graph_retval_skip;
	bool graph_retval_decimal;
	bool graph_retval_hex;
	bool bitmask_list;
};

struct print_run {
	const void *data;
	size_t size;
	const struct print_input *input;

	const struct tcmd_catalog *catalog;
	bool kernel_style;
	bool wide_printk_numbers; /* see kernel_widens_printk_numbers() */
	struct rewrite_settings settings;
	struct text_cache_entry *cache;
	bool *used_time; /* set when a text depends on the record's time */
	const struct map *guests; /* by the pid of a virtual CPU's thread, the guest's catalog */
};

static inline struct text_cache_entry *text_cache_slot(const struct print_run *run,
						       uintptr_t source, uint64_t value)
{
	uint64_t hash = (value ^ (uint64_t)(source + (uintptr_t)run->catalog) << 29) *
			0x9e3779b97f4a7c15ULL;

	return &run->cache[hash >> (64 - TEXT_CACHE_BITS)];
}

/* Appends the text if @slot has it. */
static inline bool text_cache_recall(const struct print_run *run,
				     const struct text_cache_entry *slot, uintptr_t source,
				     uint64_t value, struct buf *out)
{
	if (slot->source != source || slot->value != value || slot->catalog != run->catalog)
		return false;

	char *at = buf_reserve(out, sizeof(slot->text));

	if (likely(at)) {
		/* Copies of a fixed size are inlined. */
		memcpy(at, slot->text, TEXT_CACHE_LINE_BYTES);
		if (slot->length > TEXT_CACHE_LINE_BYTES)
			memcpy(at, slot->text, sizeof(slot->text));
		out->len += slot->length;
	}
	return true;
}

/* Remembers what was appended since @start. */
static inline void text_cache_store(const struct print_run *run, struct text_cache_entry *slot,
				    uintptr_t source, uint64_t value, const struct buf *out,
				    size_t start)
{
	size_t length = out->len - start;

	if (!length || length > sizeof(slot->text) || out->failed)
		return;
	slot->source = source;
	slot->value = value;
	slot->catalog = run->catalog;
	slot->length = (uint32_t)length;
	memcpy(slot->text, out->data + start, length);
}

/* Damage must not make much of little. Marks the cut if it returns true. */
static inline bool body_is_too_long(const struct print_run *run, size_t start, struct buf *out)
{
	if (out->len - start <= 16 * KIB + 8 * run->size)
		return false;
	buf_add_str(out, "...");
	return true;
}

static inline void drop_last_newline(struct buf *out, size_t start)
{
	if (out->len > start && out->data[out->len - 1] == '\n')
		out->len--;
}

/* How an address is shown, and after the semicolon how it is if no symbol holds it. */
enum symbol_form {
	SYMBOL_NAME = 1, /* %ps; 0xADDR */
	SYMBOL_OFFSET, /* %pS; 0xADDR */
	SYMBOL_BARE, /* name, never a module; 0xADDR */
	SYMBOL_FUNCTION, /* "name+0xOFFSET "; 0xADDR */
	SYMBOL_GRAPH, /* name; ADDR */
	SYMBOL_FRAME, /* name (ADDR); ADDR */
	SYMBOL_CALL_SITE, /* "(name+0xOFFSET) "; nothing */
	SYMBOL_TIMER, /* name/0xDISTANCE; 0xADDR of eight digits or more */
};

void print_symbol(const struct print_run *run, uint64_t address, enum symbol_form form,
		  struct buf *out);

/* %p and its extensions: those that take a number, and those that take what it points to. */
bool print_pointer_takes_bytes(const struct spec *spec);
void print_pointer(const struct print_run *run, const struct spec *spec, uint64_t value,
		   struct buf *out);
void print_pointee(const struct print_run *run, const struct spec *spec, struct field_span bytes,
		   struct buf *out);

/* A kernel bitmap of @bits, as hex words or as a list of ranges. */
void print_bitmap(const struct print_run *run, struct field_span bytes, size_t bits, bool as_list,
		  struct buf *out);

/* The kernel's constant string at @address, or else the address. */
void print_kernel_string(const struct print_run *run, uint64_t address, struct buf *out);

#endif
