/* SPDX-License-Identifier: MIT */
/*
 * The kernel's constant strings by address: trace_printk() formats and
 * tracepoint_string()s. A table is constant, so any thread may use it.
 */
#ifndef EVENT_PRINTK_H
#define EVENT_PRINTK_H

#include <stddef.h>
#include <stdint.h>

struct printk_table;

struct printk_format {
	uint64_t address;
	uint32_t index; /* dense, below printk_count(): a key for side tables */
	/* The string as the kernel holds it: \n, \t and \" are decoded. */
	const char *text;
	size_t length;
	/* What stood between the quotes in the file, escapes and all. */
	const char *escaped;
};

/* Copies what it needs. Return: NULL without memory. */
struct printk_table *printk_create(const char *text, size_t length);
void printk_destroy(struct printk_table *table);

/* A table without strings, which is not to be destroyed. */
const struct printk_table *printk_empty(void);

/* The string at exactly @address, or NULL. */
const struct printk_format *printk_find(const struct printk_table *table, uint64_t address);

/* The strings in order of address, each address once. */
size_t printk_count(const struct printk_table *table);
const struct printk_format *printk_at(const struct printk_table *table, size_t index);

#endif
