/* SPDX-License-Identifier: MIT */
/*
 * The print-format compiler: a recursive-descent parser of C expressions that types and folds
 * them as it goes.
 *
 * A failure is sticky. It ends the input, and whatever builds a node from then on returns an
 * unknown one, so no caller checks for NULL.
 */
#ifndef PRINT_COMPILER_H
#define PRINT_COMPILER_H

#include "base/vec.h"
#include "event/catalog.h"
#include "base/arena.h"
#include "print/lex.h"
#include "print/program.h"

struct facts;
struct macro;

#define COMPILER_MAX_NESTING 128
#define COMPILER_MAX_VARIABLES 64
#define COMPILER_MAX_BYTES (8 * MIB) /* of one event's programs */

/* What compiling one event needs, and what it found out. */
struct compilation {
	const struct tcmd_event *event;
	struct facts *facts;
	struct arena *arena;
	bool kernel_style;

	char problem[128]; /* why the last compile_format() failed */
	char unknown_name[64]; /* the first name that it had no value for, or "" */
	uint64_t named_fields; /* a bit for each of the first 64 fields that it named */
	const struct table *first_flags; /* its first __print_flags() table, or NULL */
};

/* @text is a format string and its arguments. Returns NULL on failure. */
const struct program *compile_format(struct compilation *job, const char *text);

/* The rest is for the compiler's own files. */

/* A local of a statement expression stands for the expression last assigned to it. */
struct variable {
	struct token name;
	struct c_type type;
	const struct expr *value;
	const struct table *strings; /* an array of string literals */
	const struct expr *flags; /* an array of struct trace_print_flags, as an EXPR_FLAGS */
	bool is_page_role; /* union kvm_mmu_page_role */
};

struct compiler {
	struct compilation *job;
	unsigned int long_bytes;
	struct token token;
	unsigned int nesting;
	bool failed;
	bool in_table_key;
	bool unknown_names_are_zero;

	struct variable variables[COMPILER_MAX_VARIABLES];
	size_t variable_count;
	const struct expr *guard; /* whether the present statement runs */
	const struct expr *printed; /* the text of trace_seq_printf() calls so far */
};

typedef VEC(const struct expr *) expr_list;

#define C_INT ((struct c_type){ .bytes = 4, .is_signed = true })
#define C_U64 ((struct c_type){ .bytes = 8 })

static inline struct c_type c_unsigned(unsigned int bytes)
{
	return (struct c_type){ .bytes = (uint8_t)bytes };
}

static inline struct c_type c_pointer(const struct compiler *cc, uint32_t pointee_bytes)
{
	return (struct c_type){ .bytes = (uint8_t)cc->long_bytes, .pointee_bytes = pointee_bytes };
}

/* compiler.c */
const struct expr *compiler_fail(struct compiler *cc, const char *format, ...) TCMD_PRINTF(2, 3);
const struct expr *compiler_unexpected(struct compiler *cc);
void *compiler_alloc(struct compiler *cc, size_t bytes);
struct token compiler_advance(struct compiler *cc);
bool compiler_accept(struct compiler *cc, int kind);
bool compiler_accept_word(struct compiler *cc, const char *word);
void compiler_expect(struct compiler *cc, int kind);
/* Brackets every recursion. False if the nesting is too deep. */
bool compiler_enter(struct compiler *cc);
void compiler_leave(struct compiler *cc);
struct variable *compiler_find_variable(struct compiler *cc, struct token name);

/* compile.c: a format string and its arguments, as the text that they print. */
const struct expr *parse_printed_text(struct compiler *cc);

/* build.c */
const struct expr *build_node(struct compiler *cc, struct expr node);
const struct expr *build_unknown(struct compiler *cc, struct token name);
const struct expr *build_unknown_name(struct compiler *cc, struct token name);
/* Where text is wanted, an unknown name stands for itself, as it does in stock. */
const struct expr *build_as_text(struct compiler *cc, const struct expr *a);
const struct expr *build_constant(struct compiler *cc, struct c_type type, uint64_t value);
const struct expr *build_literal(struct compiler *cc, const char *text, size_t length);
const struct expr *build_field(struct compiler *cc, const struct tcmd_field *field);
const struct expr *build_field_bytes(struct compiler *cc, const struct tcmd_field *field);
const struct expr *build_cast(struct compiler *cc, struct c_type type, const struct expr *a);
const struct expr *build_binary(struct compiler *cc, int op, const struct expr *a,
				const struct expr *b);
const struct expr *build_not(struct compiler *cc, const struct expr *a);
const struct expr *build_choice(struct compiler *cc, const struct expr *condition,
				const struct expr *yes, const struct expr *no);
const struct expr *build_element(struct compiler *cc, const struct expr *array,
				 const struct expr *index);

/* parse.c */
const struct expr *parse_expression(struct compiler *cc);
const struct expr *parse_strings(struct compiler *cc);
/* NULL on failure. */
const struct tcmd_field *parse_field_name(struct compiler *cc);

/* stable.c */
bool find_stable_constant(const struct compiler *cc, struct token name, int64_t *ret);

/* types.c */
struct parsed_type {
	struct c_type type; /* of 0 bytes if unknown */
	struct token tag; /* the name of a structure, union or typedef */
	uint64_t size; /* for sizeof; 0 if unknown */
};

/* Whether a declaration, or the inside of a cast's parentheses, starts at @token. */
bool starts_type(struct compiler *cc, struct token token);
struct parsed_type parse_type(struct compiler *cc);

/* block.c */
const struct expr *parse_block(struct compiler *cc);
const struct expr *parse_variable_use(struct compiler *cc, const struct variable *variable);

/* tables.c */
enum table_variant {
	TABLE_FLAGS = 1,
	TABLE_U64 = 2,
	TABLE_OTHERWISE = 4
};

/* Reads the arguments, up to the closing parenthesis. */
const struct expr *parse_table(struct compiler *cc, int variant);
/* "[] = { { MASK, NAME }, ... }", after the opening bracket. */
const struct expr *parse_flags_array(struct compiler *cc);

/* macros.c */
const struct macro *find_macro(struct token name, struct token first_argument);
/* Reads the arguments, up to the closing parenthesis. */
const struct expr *parse_macro(struct compiler *cc, const struct macro *macro);

/* calls.c: @name and the opening parenthesis have been read. */
const struct expr *parse_call(struct compiler *cc, struct token name);

#endif
