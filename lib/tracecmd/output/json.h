/* SPDX-License-Identifier: MIT */
/*
 * Records as JSON Lines; Documentation/json.md gives the schema.
 *
 * An encoder caches per-event layouts and belongs to one thread. It takes
 * records of any trace in any order: a line depends on its record alone.
 */
#ifndef OUTPUT_JSON_H
#define OUTPUT_JSON_H

#include <stddef.h>

#include <tracereel/base.h>

struct buf;
struct json_encoder;
struct tcmd_record;

/* @fields: the --fields list, which selects members of "fields"; NULL for all. */
struct tcmd_error *json_encoder_create(const char *fields, struct json_encoder **ret);
void json_encoder_destroy(struct json_encoder *encoder);

/* Appends one line for an event or a loss. Lack of memory marks @out as failed. */
void json_encode(struct json_encoder *encoder, const struct tcmd_record *record, struct buf *out);

#endif
