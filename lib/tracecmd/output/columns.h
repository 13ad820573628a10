/* SPDX-License-Identifier: MIT */
/* The names in a --fields list, which JSON and CSV share. */
#ifndef OUTPUT_COLUMNS_H
#define OUTPUT_COLUMNS_H

#include "base/error.h"
#include "base/vec.h"
#include "event/identities.h"

enum column_kind {
	COLUMN_TS,
	COLUMN_CPU,
	COLUMN_PID,
	COLUMN_COMM,
	COLUMN_BUFFER,
	COLUMN_SYSTEM,
	COLUMN_EVENT,
	COLUMN_FILE,
	COLUMN_ALL_FIELDS,
	COLUMN_FIELD,
};

struct column {
	enum column_kind kind;
	const char *title; /* as the user wrote it */
	const char *name; /* without the prefix "fields." */
	enum identity_fact fact; /* for an event without such a field; or IDENTITY_FACTS */
};

struct columns {
	char *text;
	VEC(struct column) list;
};

/* Reads names separated by commas. Call columns_deinit() even on failure. */
struct tcmd_error *columns_init(struct columns *columns, const char *text);
void columns_deinit(struct columns *columns);

/* Whether the list names the event field @name. */
bool columns_have(const struct columns *columns, const char *name);

#endif
