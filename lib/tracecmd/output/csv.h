/* SPDX-License-Identifier: MIT */
/*
 * Records as CSV rows; Documentation/json.md describes the columns.
 *
 * As with JSON, an encoder belongs to one thread and a row depends on its
 * record alone.
 */
#ifndef OUTPUT_CSV_H
#define OUTPUT_CSV_H

#include "base/cleanup.h"

struct buf;
struct tcmd_catalog;
struct csv_encoder;
struct tcmd_record;

/*
 * Refuses a --fields list with a name that is neither a fixed column nor a
 * field of some event in the @count traces. It serves JSON too.
 */
struct tcmd_error *csv_check_fields(const char *fields, const struct tcmd_catalog *const *catalogs,
				    size_t count);

/* @fields: the --fields list, which names the columns; NULL for the default ones. */
struct tcmd_error *csv_encoder_create(const char *fields, struct csv_encoder **ret);
void csv_encoder_destroy(struct csv_encoder *encoder);
DEFINE_CLEANUP(struct csv_encoder *, csv_encoder_destroy)

/* Appends the line of column names. */
void csv_encode_header(const struct csv_encoder *encoder, struct buf *out);

/* Appends one row for an event or a loss. Lack of memory marks @out as failed. */
void csv_encode(struct csv_encoder *encoder, const struct tcmd_record *record, struct buf *out);

#endif
