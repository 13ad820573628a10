/* SPDX-License-Identifier: MIT */
/*
 * Facts that print formats need and do not hold: the values of enum constants and of kernel
 * variables such as vmemmap_base, the sizes of structures, and HZ.
 *
 * The recorder gathers those that its formats name, and stores them as a private blob of the
 * file. The blob is text, a "KIND NAME VALUE" line per fact, so blobs join by concatenation.
 */
#ifndef EVENT_BTF_FACTS_H
#define EVENT_BTF_FACTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dat_meta;
struct facts;
struct tcmd_error;

/*
 * Asks the running kernel for the facts that @meta's formats name, and stores them in @meta.
 * Call it once the formats and kallsyms are in. What the kernel will not tell is left out; only
 * a lack of memory is an error.
 */
struct tcmd_error *facts_capture(struct dat_meta *meta);

enum fact_kind {
	FACT_ENUM,
	FACT_VARIABLE, /* HZ is one */
	FACT_STRUCT_SIZE,
};

#define FACTS_BLOB_TAG "facts"

/* The blob's word for each kind. */
#define FACT_KIND_WORDS                      \
	{                                    \
		"enum", "variable", "sizeof" \
	}

/* Stands for a kind and a name in hash tables. */
uint64_t fact_key(enum fact_kind kind, const char *name, size_t length);

/* The facts stored in @meta, which may be none. */
struct tcmd_error *facts_load(const struct dat_meta *meta, struct facts **ret);
void facts_destroy(struct facts *facts);

/* Adds a BTF file, raw or ELF, as a further source: vmlinux first, then its modules. */
struct tcmd_error *facts_add_btf(struct facts *facts, const char *path);

/* @name has @length bytes. Thread-safe once all sources are added. */
bool facts_find(const struct facts *facts, enum fact_kind kind, const char *name, size_t length,
		int64_t *ret);

#endif
