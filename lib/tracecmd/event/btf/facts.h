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

#include "event/field.h"

struct dat_meta;
struct facts;
struct tcmd_error;

/*
 * Asks the running kernel for the facts that @meta's formats name, and stores them in @meta.
 * Call it once the formats and kallsyms are in. What the kernel will not tell is left out; only
 * a lack of memory is an error. @known is lines of facts that the caller has found out.
 */
struct tcmd_error *facts_capture(struct dat_meta *meta, const char *known);

enum fact_kind {
	FACT_ENUM,
	FACT_VARIABLE, /* HZ is one */
	FACT_STRUCT_SIZE,
	FACT_MEMBER, /* see event/btf/member.h; its name ends with a NUL */
};

#define FACTS_BLOB_TAG "facts"

/* Variables that are settings of the recording. They are stored only where they are not 0. */
#define FACT_TRACING_THRESH "tracing_thresh"
#define FACT_BITMASK_LIST "bitmask_list"
#define FACT_GRAPH_RETVAL "funcgraph_retval"

/* Starts a line "attached ID SYSTEM.EVENT": the event that the event probe ID is set on. */
#define FACT_PROBE_SOURCE "attached"

/* The blob's word for each kind. */
#define FACT_KIND_WORDS                                \
	{                                              \
		"enum", "variable", "sizeof", "member" \
	}

/* Stands for a kind and a name in hash tables. */
uint64_t fact_key(enum fact_kind kind, const char *name, size_t length);

/* The facts stored in the catalog's file, which may be none, and behind them its BTF. */
struct tcmd_error *facts_load(const struct tcmd_catalog *catalog, struct facts **ret);
void facts_destroy(struct facts *facts);

/* @name has @length bytes. The first name that is missing brings in the BTF: one thread at a time. */
bool facts_find(struct facts *facts, enum fact_kind kind, const char *name, size_t length,
		int64_t *ret);

/* Whether the setting @name was on. */
bool facts_setting(const struct facts *facts, const char *name);

/* "SYSTEM.EVENT" if the event @id is known to be a probe on that; else empty. */
struct field_span facts_probe_source(const struct facts *facts, uint32_t id);

#endif
