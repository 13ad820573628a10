/* SPDX-License-Identifier: MIT */
/*
 * The catalog: what one kernel's metadata says about its records. Buffers of
 * one kernel share a catalog; a merged file has one for each kernel.
 *
 * Creating it only finds each format's name and id. Layouts, symbols, printk
 * formats and the tep handle are built on first use. A catalog is logically
 * constant, and any number of threads may use it.
 */
#ifndef EVENT_CATALOG_H
#define EVENT_CATALOG_H

#include "base/cleanup.h"
#include "event/event.h"

struct dat_meta;
struct catalog_lazy;

#define CATALOG_MAX_EVENTS (1u << 17)

struct tcmd_catalog {
	const struct dat_meta *meta;
	bool big_endian;
	bool swapped; /* the file's byte order is not the host's */
	unsigned int long_bytes; /* the kernel's */
	uint8_t arch; /* 0 until catalog_arch() has found it */

	struct tcmd_event *events; /* in the order of the file, ftrace's first */
	size_t event_count;
	size_t skipped_count; /* formats that lack a name or an id, or are too long */
	const struct tcmd_event **by_id;
	size_t id_limit; /* above every id */
	struct tcmd_field type_field; /* common_type */

	struct btf_source *btf; /* see event/btf/source.h */
	struct catalog_lazy *lazy;
};

/* The catalog borrows @meta, whose metadata blocks must not change while it lives. */
struct tcmd_error *catalog_create(const struct dat_meta *meta, struct tcmd_catalog **ret);
void catalog_destroy(struct tcmd_catalog *catalog);
DEFINE_CLEANUP(struct tcmd_catalog *, catalog_destroy)

/* Whether a payload has the same text by either, as in the pieces of a recording. It may miss some. */
bool catalog_decodes_alike(const struct tcmd_catalog *catalog, const struct tcmd_catalog *other);

static inline const struct tcmd_event *catalog_event_by_id(const struct tcmd_catalog *catalog,
							   uint64_t id)
{
	return id < catalog->id_limit ? catalog->by_id[id] : NULL;
}

static inline uint32_t catalog_record_id(const struct tcmd_catalog *catalog, const void *data,
					 size_t size)
{
	return (uint32_t)field_unsigned(&catalog->type_field, data, size);
}

/* The type of the record with this payload; NULL if the file lacks its format. */
static inline const struct tcmd_event *catalog_record_event(const struct tcmd_catalog *catalog,
							    const void *data, size_t size)
{
	return catalog_event_by_id(catalog, catalog_record_id(catalog, data, size));
}

/* The first event of that name, or NULL. @system may be NULL for any. */
const struct tcmd_event *catalog_event_by_name(const struct tcmd_catalog *catalog,
					       const char *system, const char *name);

/* Never NULL; see event/symbols.h and event/printk.h. */
const struct symbol_table *catalog_symbols(const struct tcmd_catalog *catalog);
const struct printk_table *catalog_printk(const struct tcmd_catalog *catalog);

/* The name, of *@ret_length bytes, of the kernel symbol that @record means by @address, or NULL. */
const char *catalog_record_symbol(const struct tcmd_record *record, uint64_t address,
				  size_t *ret_length);

/* For one thread of a live recorder: takes the symbols and printk formats of new modules. */
struct tcmd_error *catalog_update(const struct tcmd_catalog *catalog, const struct dat_meta *later);

/* See event/user_symbols.h. A live recorder adds to it. NULL without memory. */
struct user_symbols *catalog_user_symbols(const struct tcmd_catalog *catalog);

/*
 * A table that could not be loaded, from a damaged file say, is empty. This
 * gives a new error for the first such failure so far, or NULL: whoever showed
 * symbols must ask at the end and pass it on.
 */
struct tcmd_error *catalog_error(const struct tcmd_catalog *catalog);

#endif
