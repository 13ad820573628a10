// SPDX-License-Identifier: MIT
/* Evaluating expression trees. */
#include "print/expr.h"
#include "print/lex.h"
#include "print/program.h"
#include "print/run.h"

/* Where C leaves the result undefined, it is 0. */
static uint64_t divide(int op, uint64_t a, uint64_t b, bool is_signed)
{
	if (!b)
		return 0;
	if (!is_signed)
		return op == '/' ? a / b : a % b;
	if ((int64_t)b == -1)
		return op == '/' ? -a : 0;
	return (uint64_t)(op == '/' ? (int64_t)a / (int64_t)b : (int64_t)a % (int64_t)b);
}

static bool less(uint64_t a, uint64_t b, bool is_signed)
{
	return is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t apply(int op, uint64_t a, uint64_t b, bool is_signed)
{
	switch (op) {
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '&':
		return a & b;
	case '|':
		return a | b;
	case '^':
		return a ^ b;
	case TOKEN_SHIFT_LEFT:
		return b < 64 ? a << b : 0;
	case TOKEN_SHIFT_RIGHT:
		if (b >= 64)
			return 0;
		return is_signed ? (uint64_t)((int64_t)a >> b) : a >> b;
	case TOKEN_EQUAL:
		return a == b;
	case TOKEN_NOT_EQUAL:
		return a != b;
	case '<':
		return less(a, b, is_signed);
	case '>':
		return less(b, a, is_signed);
	case TOKEN_LESS_EQUAL:
		return !less(b, a, is_signed);
	case TOKEN_GREATER_EQUAL:
		return !less(a, b, is_signed);
	case TOKEN_AND:
		return a && b;
	case TOKEN_OR:
		return a || b;
	default:
		return divide(op, a, b, is_signed);
	}
}

/* Most operands are leaves, which are not worth a call. */
static inline uint64_t operand(const struct expr *expr, const struct print_run *run)
{
	if (expr->kind == EXPR_CONSTANT)
		return expr->value;
	if (expr->kind == EXPR_FIELD)
		return c_type_wrap(expr->type, field_unsigned(expr->field, run->data, run->size));
	return expr_number(expr, run);
}

static uint64_t element(const struct expr *expr, const struct print_run *run)
{
	struct field_span array = expr_bytes(expr->a, run);
	uint64_t index = operand(expr->b, run);
	unsigned int bytes = expr->type.bytes;

	if (index >= array.length >> __builtin_ctz(bytes))
		return 0;
	return field_load(array.data + index * bytes, bytes, run->catalog->swapped);
}

uint64_t expr_number(const struct expr *expr, const struct print_run *run)
{
	switch (expr->kind) {
	case EXPR_CONSTANT:
		return expr->value;
	case EXPR_UNKNOWN:
		return 0;
	case EXPR_FIELD:
		return c_type_wrap(expr->type, field_unsigned(expr->field, run->data, run->size));
	case EXPR_ELEMENT:
		return c_type_wrap(expr->type, element(expr, run));
	case EXPR_LENGTH:
		return expr_bytes(expr->a, run).length;
	case EXPR_CAST:
		return c_type_wrap(expr->type, operand(expr->a, run));
	case EXPR_SWAP:
		return __builtin_bswap64(operand(expr->a, run)) >> (64 - 8 * expr->type.bytes);
	case EXPR_BINARY:
		return c_type_wrap(expr->type,
				   apply(expr->op, operand(expr->a, run), operand(expr->b, run),
					 expr->a->type.is_signed));
	case EXPR_CHOICE:
		return operand(operand(expr->a, run) ? expr->b : expr->c, run);
	default:
		return 1;
	}
}

struct field_span expr_bytes(const struct expr *expr, const struct print_run *run)
{
	struct field_span whole;
	uint64_t skip;

	switch (expr->kind) {
	case EXPR_ARRAY:
		return field_bytes(expr->field, run->data, run->size);
	case EXPR_STRING_ELEMENT:
		return field_string_element(expr->field, run->data, run->size,
					    (size_t)operand(expr->a, run));
	case EXPR_LITERAL:
		return expr->literal;
	case EXPR_SLICE:
		whole = expr_bytes(expr->a, run);
		skip = operand(expr->b, run);
		return field_clip(whole.data, whole.length, (size_t)MIN(skip, whole.length),
				  whole.length);
	default:
		return (struct field_span){ "", 0 };
	}
}

/* The kernel widens the value to an unsigned long; stock shows only the bits that it had. */
static uint64_t shown_bits(const struct expr *expr, const struct print_run *run, uint64_t value)
{
	const struct expr *source = expr->a;

	if (run->kernel_style || source->kind != EXPR_CAST)
		return value;
	return c_type_wrap((struct c_type){ .bytes = source->a->type.bytes }, value);
}

void expr_flags_text(const struct expr *expr, const struct print_run *run, uint64_t value,
		     struct buf *out)
{
	const struct table *table = expr->table;
	bool first = true;

	for (size_t i = 0; i < table->count && value; i++) {
		const struct table_entry *entry = &table->entries[i];

		if ((value & entry->key) != entry->key || (!entry->key && !run->kernel_style))
			continue;
		if (!first)
			buf_add(out, table->separator.data, table->separator.length);
		buf_add(out, entry->name.data, entry->name.length);
		value &= ~entry->key;
		first = false;
	}
	value = shown_bits(expr, run, value);
	if (!value)
		return;
	if (!first)
		buf_add(out, table->separator.data, table->separator.length);
	buf_add_hex(out, "0x", value, 1);
}

static void add_symbolic(const struct expr *expr, const struct print_run *run, uint64_t value,
			 struct buf *out)
{
	const struct table *table = expr->table;

	for (size_t i = 0; i < table->count; i++) {
		const struct table_entry *entry = &table->entries[i];

		if (entry->key != value)
			continue;
		/* The kernel takes an empty name for no match. */
		if (!entry->name.length && run->kernel_style)
			break;
		buf_add(out, entry->name.data, entry->name.length);
		return;
	}
	if (table->otherwise.data)
		buf_add(out, table->otherwise.data, table->otherwise.length);
	else
		buf_add_hex(out, "0x", shown_bits(expr, run, value), 1);
}

static void add_from_table(const struct expr *expr, const struct print_run *run, struct buf *out)
{
	uint64_t value = operand(expr->a, run);
	struct text_cache_entry *slot = text_cache_slot(run, (uintptr_t)expr, value);
	size_t start = out->len;

	if (text_cache_recall(run, slot, (uintptr_t)expr, value, out))
		return;
	if (expr->kind == EXPR_FLAGS)
		expr_flags_text(expr, run, value, out);
	else
		add_symbolic(expr, run, value, out);
	text_cache_store(run, slot, (uintptr_t)expr, value, out, start);
}

void expr_text(const struct expr *expr, const struct print_run *run, struct buf *out)
{
	while (expr->kind == EXPR_TEXT_CHOICE)
		expr = operand(expr->a, run) ? expr->b : expr->c;

	if (expr->kind == EXPR_FLAGS || expr->kind == EXPR_SYMBOLIC) {
		add_from_table(expr, run, out);
	} else if (expr->kind == EXPR_HELPER) {
		expr->helper(expr, run, out);
	} else if (expr_is_bytes(expr)) {
		struct field_span text = field_span_to_nul(expr_bytes(expr, run));

		buf_add(out, text.data, text.length);
	} else if (expr->kind == EXPR_JOIN) {
		expr_text(expr->a, run, out);
		expr_text(expr->b, run, out);
	} else if (expr->kind == EXPR_PROGRAM) {
		program_run(expr->program, run, out);
	} else if (expr->kind == EXPR_UNKNOWN) {
		buf_add_char(out, '?');
	} else {
		print_kernel_string(run, expr_number(expr, run), out);
	}
}
