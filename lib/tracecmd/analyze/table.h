/* SPDX-License-Identifier: MIT */
/*
 * What an analysis returns: tables of typed cells, each of which may be unknown. An analysis
 * declares its tables and adds rows. Text, JSON, CSV and Arrow all follow from that.
 */
#ifndef ANALYZE_TABLE_H
#define ANALYZE_TABLE_H

#include <math.h>

#include <tracereel/analysis.h>

#include "base/buf.h"
#include "base/cleanup.h"
#include "base/intern.h"
#include "base/slab.h"
#include "cursor/calendar.h"

/* An unknown text is NULL, and an unknown real is NaN. */
#define UNKNOWN_NUMBER UINT64_MAX
#define UNKNOWN_INTEGER INT64_MIN

enum column_flag {
	COLUMN_KEY =
		1 << 0, /* names its row, and so is repeated in the flat form of its children */
	COLUMN_TEXT_ONLY = 1 << 1, /* serves the layout of text, and is no part of the data */
	COLUMN_TASK = 1 << 2, /* a name, which text shows with the pid in the column before it */
	COLUMN_MACHINE = 1 << 3, /* text shows it only if there are several */
	COLUMN_PERCENT = 1 << 4, /* a real from 0 to 1 */
	COLUMN_EVENT = 1 << 5, /* a name, which text shows after the system in the column before */
	COLUMN_IF_ANY = 1 << 6, /* text leaves it out if all that it would show is empty or zero */
	/* The result lacks it under that grouping. */
	COLUMN_NOT_BY_THREAD = 1 << 7,
	COLUMN_NOT_BY_PROCESS = 1 << 8,
	COLUMN_NOT_BY_CGROUP = 1 << 9,
};

/* See analyze/task_groups.h. */
enum grouping {
	BY_THREAD,
	BY_PROCESS,
	BY_CGROUP,
	GROUPINGS,
};

struct column {
	const char *name;
	enum tcmd_column_type type;
	const char *heading; /* in a grid of text; NULL to leave it out */
	unsigned int flags;
	const char *object; /* JSON has "waker_pid" as "pid" in the object "waker" */
};

/* clang-format off */
#define MACHINE_COLUMN { "machine", TCMD_COLUMN_TEXT, "MACHINE", COLUMN_MACHINE }
/* Three cells, which table_set_task() fills. */
#define TASK_COLUMNS                    \
	MACHINE_COLUMN,                 \
	{ "pid", TCMD_COLUMN_INTEGER }, \
	{ "comm", TCMD_COLUMN_TEXT, "TASK", COLUMN_TASK }
/* clang-format on */

enum {
	TASK_MACHINE,
	TASK_PID,
	TASK_COMM,
	TASK_CELLS,
};

enum json_shape {
	JSON_ARRAY, /* a member with the table's name */
	JSON_MEMBERS, /* the cells of its one row stand in the object around it */
	JSON_BY_KEY, /* each row is a member, which its first cell names */
};

struct table_def {
	const char *name;
	const struct column *columns; /* ending with one that has no name */
	/* Each row belongs to a row of this table, which JSON and text show it within. */
	const struct table_def *parent;
	enum json_shape shape;
	bool is_main;
	bool is_ranked; /* the first rows matter most, so only the top ones need be shown */
	bool shows_all; /* in text too, unless a number of rows is asked for */
	/* Whether a row of the parent has this table, even if empty. NULL: all have. */
	bool (*belongs_to)(const union tcmd_cell *parent_row);

	/* Text is a grid of the columns with headings, unless this gives each row's lines. */
	void (*add_lines)(struct buf *out, const struct tcmd_rows *rows, size_t row);
	/* If set, what follows a row's children. */
	void (*add_closing)(struct buf *out, const struct tcmd_rows *rows, size_t row);
	const char *title; /* a line before the rows, if there are any */
};

#define MAX_COLUMNS 40

struct tcmd_rows {
	const struct table_def *def;
	struct table_def *own_def; /* see table_define() */
	struct tcmd_result *result;
	struct tcmd_rows *parent;
	size_t cell_count;
	size_t count;
	/* All rows but the last are varints: the parent's row, then the cells, with 0 for unknown. */
	struct arena packed;
	struct slab starts; /* the address of each */
	const char *first_texts[MAX_COLUMNS]; /* a text is packed as its distance from these */
	union tcmd_cell last[MAX_COLUMNS];
	size_t last_parent_row;
	/* The flat form: the keys of its ancestors, and then its own data. */
	struct flat_column {
		const struct column *column;
		uint8_t generation; /* how many parents up */
		uint8_t cell;
	} flat[MAX_COLUMNS];
	size_t flat_count;
};

struct tcmd_result {
	bool is_ns;
	struct calendar calendar;
	bool has_machines; /* more than one */
	enum grouping by;
	bool continues; /* an earlier result in the same output, so CSV has no heading */
	bool failed; /* memory ran out */
	struct text_pool texts;
	size_t table_count;
	struct tcmd_rows tables[];
};

DEFINE_CLEANUP(struct tcmd_result *, tcmd_result_destroy)

/* @defs ends with NULL, and has parents before their children. */
struct tcmd_error *result_create(const struct table_def *const *defs, struct tcmd_result **ret);

void result_set_grouping(struct tcmd_result *result, enum grouping by);

static inline bool result_has_column(const struct tcmd_result *result, const struct column *column)
{
	return !(column->flags & COLUMN_NOT_BY_THREAD << result->by);
}

/*
 * For columns that depend on the options: gives @rows, which has none yet, a copy of @def in place
 * of its own. result_table() no longer finds it. A lack of memory is noted in the result.
 */
void table_define(struct tcmd_rows *rows, const struct table_def *def);

struct tcmd_rows *result_table(struct tcmd_result *result, const struct table_def *def);

/*
 * A new row, all unknown, to be filled in before the table's next. It belongs to the last row of
 * the parent table. Never NULL: a lack of memory is noted in the result.
 */
union tcmd_cell *table_add(struct tcmd_rows *rows);

/* A copy of @text, which may be NULL, for a cell. */
const char *table_text(struct tcmd_rows *rows, const char *text);

struct task;

void table_set_task(struct tcmd_rows *rows, union tcmd_cell *cells, const struct task *task);

/* Unpacks a row into @cells, and returns them. */
const union tcmd_cell *table_read(const struct tcmd_rows *rows, size_t row,
				  union tcmd_cell cells[MAX_COLUMNS]);

/* The cells last until the end of the caller's block. */
#define table_row(rows, row) table_read(rows, row, (union tcmd_cell[MAX_COLUMNS]){})

size_t table_parent_row(const struct tcmd_rows *rows, size_t row);

/* Lets @change alter each row, for what is known only at the end. */
void table_revise(struct tcmd_rows *rows,
		  void (*change)(void *context, size_t row, union tcmd_cell *cells), void *context);

static inline bool cell_is_known(union tcmd_cell cell, enum tcmd_column_type type)
{
	switch (type) {
	case TCMD_COLUMN_TEXT:
		return cell.text;
	case TCMD_COLUMN_INTEGER:
		return cell.integer != UNKNOWN_INTEGER;
	case TCMD_COLUMN_REAL:
		return !isnan(cell.real);
	default:
		return cell.number != UNKNOWN_NUMBER;
	}
}

/* As table_read(), in the flat form. */
const union tcmd_cell *table_read_flat(const struct tcmd_rows *rows, size_t row,
				       union tcmd_cell cells[MAX_COLUMNS]);

#endif
