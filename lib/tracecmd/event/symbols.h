/* SPDX-License-Identifier: MIT */
/*
 * Kernel symbols, from kallsyms text. As in stock, absolute symbols and ARM's
 * "$" markers are left out, and a malformed line ends the table. Any number of
 * threads may use a table, even while one of them updates its modules.
 */
#ifndef EVENT_SYMBOLS_H
#define EVENT_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dat_meta;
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
 * Takes from @meta, which may be of a later moment than the table's text, the modules that came
 * or went. Nothing of it is borrowed. Return: false without memory.
 */
bool symbols_update_modules(struct symbol_table *table, const struct dat_meta *meta);

/* How often they have been updated: results are not to be kept past a change of this number. */
unsigned int symbols_version(const struct symbol_table *table);

/* Two times with the same number have the same symbols. */
uint64_t symbols_era(const struct symbol_table *table, uint64_t raw_ts);

#define SYMBOLS_ANY_TIME UINT64_MAX

/*
 * The symbol that covers @address in a record of the time @raw_ts. An address that could be of
 * either of two modules has none; with SYMBOLS_ANY_TIME, that is any that two ever held.
 *
 * Where several names share an address, symbols_find_at() picks the one that
 * stock prints and symbols_find_first_at() the one that the kernel prints.
 */
bool symbols_find_at(const struct symbol_table *table, uint64_t address, uint64_t raw_ts,
		     struct symbol *ret);
bool symbols_find_first_at(const struct symbol_table *table, uint64_t address, uint64_t raw_ts,
			   struct symbol *ret);

static inline bool symbols_find(const struct symbol_table *table, uint64_t address,
				struct symbol *ret)
{
	return symbols_find_at(table, address, SYMBOLS_ANY_TIME, ret);
}

static inline bool symbols_find_first(const struct symbol_table *table, uint64_t address,
				      struct symbol *ret)
{
	return symbols_find_first_at(table, address, SYMBOLS_ANY_TIME, ret);
}

/* Whether the symbol of @address may depend on the time. */
bool symbols_depend_on_time(const struct symbol_table *table, uint64_t address);

/* The text's nearest symbol at or below @address, whether or not it reaches that far. */
bool symbols_find_below(const struct symbol_table *table, uint64_t address, struct symbol *ret);

static inline bool symbol_is_code(const struct symbol *symbol)
{
	return (symbol->type | 0x20) == 't' || (symbol->type | 0x20) == 'w';
}

/* A linear search: for set-up, not for each record. */
bool symbols_find_name(const struct symbol_table *table, const char *name, struct symbol *ret);

/* The text's symbols in order of address. */
size_t symbols_count(const struct symbol_table *table);
void symbols_at(const struct symbol_table *table, size_t index, struct symbol *ret);

#endif
