/* SPDX-License-Identifier: MIT */
/*
 * A redactor makes copies of metadata and records that hold no private data. Each copy starts
 * empty and gets only what is known to be harmless, so whatever is new to it is left out.
 * One redactor serves a whole file, in which equal values get equal stand-ins.
 */
#ifndef REDACT_REDACTOR_H
#define REDACT_REDACTOR_H

#include "event/catalog.h"
#include "redact/findings.h"

struct redactor;
struct tcmd_reader;

/*
 * @keep is NULL, or a list that ends with NULL of the events whose fields are to stay, each a glob
 * for SYSTEM, EVENT or SYSTEM:EVENT. @findings, if not NULL, is told of all that is taken out.
 */
struct tcmd_error *redactor_create(const char *const *keep, struct findings *findings,
				   struct redactor **ret);
void redactor_destroy(struct redactor *redactor);
DEFINE_CLEANUP(struct redactor *, redactor_destroy)

/* Says that the file has records with this event id. Do so for all before the next call. */
void redactor_expect_event(struct redactor *redactor, uint16_t id);

/* A copy of @catalog's metadata, with its buffers in order, but with no origins and no symbols. */
struct tcmd_error *redactor_copy_meta(struct redactor *redactor, const struct tcmd_catalog *catalog,
				      struct dat_meta **ret);

/* The catalog of @reader's own metadata for @scope 0, or that of an origin. NULL past the last. */
const struct tcmd_catalog *redactor_scope(const struct tcmd_reader *reader, size_t scope);

/* Needs only the event, payload and raw time of @record. The copy lasts until the next call. */
struct tcmd_error *redactor_copy_record(struct redactor *redactor, const struct tcmd_record *record,
					struct field_span *ret);

/* Gives @meta the symbols and kernel strings that the copied records refer to. */
struct tcmd_error *redactor_add_symbols(struct redactor *redactor, struct dat_meta *meta);

/* Whether @pattern, an item of the list to keep, stands for @event. */
bool redactor_pattern_matches(const char *pattern, const struct tcmd_event *event);

#endif
