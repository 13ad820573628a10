/* SPDX-License-Identifier: MIT */
/*
 * A print format's argument, as a typed tree. Trees are constant once built, have no side
 * effects, and are bounded in depth and in the work that one evaluation takes.
 */
#ifndef PRINT_EXPR_H
#define PRINT_EXPR_H

#include "event/field.h"

struct buf;
struct print_run;
struct program;

/* Real formats stay below a depth of 40 and a cost of 1,000. */
#define EXPR_MAX_DEPTH 200
#define EXPR_MAX_COST 20000

#define POINTEE_UNKNOWN UINT32_MAX

struct c_type {
	uint8_t bytes;
	bool is_signed;
	bool is_bool;
	bool pointee_signed;
	uint32_t pointee_bytes; /* 0 unless it is a pointer */
};

/* The kinds come in three classes, by the function that evaluates them. */
enum expr_kind {
	/* expr_number() */
	EXPR_CONSTANT,
	EXPR_UNKNOWN, /* depends on something that only the kernel knew */
	EXPR_FIELD,
	EXPR_ELEMENT, /* a[b] */
	EXPR_LENGTH, /* of a, in bytes */
	EXPR_CAST,
	EXPR_SWAP, /* a with its bytes reversed */
	EXPR_BINARY, /* a op b */
	EXPR_CHOICE, /* a ? b : c */

	/* expr_bytes() */
	EXPR_ARRAY,
	EXPR_STRING_ELEMENT, /* string a of a probe's array of strings */
	EXPR_LITERAL,
	EXPR_SLICE, /* a, from byte b on */

	/* expr_text() */
	EXPR_TEXT_CHOICE,
	EXPR_FLAGS,
	EXPR_SYMBOLIC,
	EXPR_JOIN, /* a, then b */
	EXPR_PROGRAM,
	EXPR_HELPER,
};

struct table_entry {
	uint64_t key;
	struct field_span name;
};

struct table {
	const struct table_entry *entries;
	size_t count;
	struct field_span separator;
	struct field_span
		otherwise; /* for a key that is not there; without data, it shows as hex */
};

struct expr;

typedef void expr_helper_fn(const struct expr *expr, const struct print_run *run, struct buf *out);

struct expr {
	uint8_t kind;
	uint8_t depth;
	uint16_t op; /* a token kind, or a helper's options */
	uint32_t cost;
	struct c_type type; /* bytes and text are pointers */
	const struct expr *a, *b, *c;
	union {
		uint64_t value;
		const struct tcmd_field *field;
		struct field_span literal;
		const struct table *table;
		const struct program *program;
		expr_helper_fn *helper;
	};
};

static inline bool expr_is_number(const struct expr *expr)
{
	return expr->kind < EXPR_ARRAY;
}

static inline bool expr_is_bytes(const struct expr *expr)
{
	return expr->kind >= EXPR_ARRAY && expr->kind < EXPR_TEXT_CHOICE;
}

/* Numbers are held extended to 64 bits as their type's sign requires. */
static inline uint64_t c_type_wrap(struct c_type type, uint64_t value)
{
	unsigned int shift = 64 - 8 * type.bytes;

	if (type.is_signed)
		return (uint64_t)((int64_t)(value << shift) >> shift);
	return value << shift >> shift;
}

/* @run may be NULL if the operands are constants. Another class gives 1, like any address. */
uint64_t expr_number(const struct expr *expr, const struct print_run *run);

/* Another class gives no bytes. */
struct field_span expr_bytes(const struct expr *expr, const struct print_run *run);

/* Appends what %s makes of an expression of any class. */
void expr_text(const struct expr *expr, const struct print_run *run, struct buf *out);

/* Appends the names that the table of an EXPR_FLAGS has for @value. */
void expr_flags_text(const struct expr *expr, const struct print_run *run, uint64_t value,
		     struct buf *out);

#endif
