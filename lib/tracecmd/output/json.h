/* SPDX-License-Identifier: MIT */
/*
 * Records as JSON Lines; Documentation/json.md gives the schema.
 *
 * An encoder caches per-event layouts and belongs to one thread. It takes
 * records of any trace in any order: a line depends on its record alone.
 */
#ifndef OUTPUT_JSON_H
#define OUTPUT_JSON_H

#include "base/cleanup.h"

struct buf;
struct json_encoder;
struct tcmd_field;
struct tcmd_record;

/* @fields: the --fields list, which selects members of "fields"; NULL for all. */
struct tcmd_error *json_encoder_create(const char *fields, struct json_encoder **ret);
void json_encoder_destroy(struct json_encoder *encoder);
DEFINE_CLEANUP(struct json_encoder *, json_encoder_destroy)

/* With several inputs: adds the member "file" to every line. */
void json_encoder_name_files(struct json_encoder *encoder);

/* For json_encode_fields(), whose text can then stand between the quotes of a CSV cell. */
void json_encoder_double_quotes(struct json_encoder *encoder);

/* Appends one line for an event or a loss. Lack of memory marks @out as failed. */
void json_encode(struct json_encoder *encoder, const struct tcmd_record *record, struct buf *out);

/* The parts of a line, which CSV shares: the object "fields", and the value of one field. */
void json_encode_fields(struct json_encoder *encoder, const struct tcmd_record *record,
			struct buf *out);
void json_encode_value(struct json_encoder *encoder, const struct tcmd_field *field,
		       const struct tcmd_record *record, struct buf *out);

/* The system and name of a record that has no format: a loss, damage or an unknown event. */
#define JSON_NOTICE_SYSTEM "trace-cmd"
const char *json_notice_name(const struct tcmd_record *record);

#endif
