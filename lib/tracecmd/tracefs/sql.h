/* SPDX-License-Identifier: MIT */
/* SQL, compiled by libtracefs into lines that a plan can carry. */
#ifndef TRACEFS_SQL_H
#define TRACEFS_SQL_H

#include "base/cleanup.h"
#include "private/sql.h"
#include "tracefs/names.h"

/* The value of --sql: [NAME=]STATEMENT. */
struct sql_spec {
	const char *statement;
	bool joins; /* it makes a synthetic event */
	char event[96]; /* "synthetic:NAME" */
};

struct sql_spec sql_parse_spec(const char *text);

struct sql_program {
	char *definition; /* the line for dynamic_events; NULL for a plain histogram */
	struct names events, triggers; /* in pairs, in the order of their creation */
};

struct tcmd_error *sql_compile(const char *statement, const struct tcmd_sql_opts *opts,
			       struct sql_program **ret);
void sql_program_destroy(struct sql_program *program);
DEFINE_CLEANUP(struct sql_program *, sql_program_destroy)

#endif
