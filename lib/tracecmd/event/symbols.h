/* SPDX-License-Identifier: MIT */
/*
 * Kernel symbols, from kallsyms text. As in stock, absolute symbols and ARM's
 * "$" markers are left out, and a malformed line ends the table. A table is
 * constant, so any number of threads may use it.
 */
#ifndef EVENT_SYMBOLS_H
#define EVENT_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol_table;

/* The strings point into the kallsyms text and are NOT NUL-terminated. */
struct symbol {
	uint64_t address;
	uint64_t size; /* the distance to the next higher symbol; 0 for the last */
	const char *name;
	const char *module; /* without brackets; NULL for the kernel itself */
	uint32_t name_length;
	uint32_t module_length;
	char type; /* kallsyms' letter */
};

/* Borrows @text. Return: NULL without memory. */
struct symbol_table *symbols_create(const char *text, size_t length);
void symbols_destroy(struct symbol_table *table);

/* A table without symbols, which is not to be destroyed. */
const struct symbol_table *symbols_empty(void);

/*
 * The nearest symbol at or below @address; nothing lies beyond the last one.
 * Where several names share an address, symbols_find() picks the one that
 * stock prints and symbols_find_first() the one that the kernel prints.
 */
bool symbols_find(const struct symbol_table *table, uint64_t address, struct symbol *ret);
bool symbols_find_first(const struct symbol_table *table, uint64_t address, struct symbol *ret);

/* A linear search: for set-up, not for each record. */
bool symbols_find_name(const struct symbol_table *table, const char *name, struct symbol *ret);

/* The symbols in order of address. */
size_t symbols_count(const struct symbol_table *table);
void symbols_at(const struct symbol_table *table, size_t index, struct symbol *ret);

#endif
