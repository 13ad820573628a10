// SPDX-License-Identifier: MIT
#include "print/program.h"

#include "base/digits.h"
#include "print/lex.h"
#include "print/run.h"

static enum step_kind pointer_kind(const struct spec *spec, bool kernel_style)
{
	if (!spec->extension[0])
		return kernel_style ? STEP_GENERAL : STEP_POINTER;
	if (spec->extension[1])
		return STEP_GENERAL;
	if (strchr("sf", spec->extension[0]))
		return STEP_SYMBOL;
	return strchr("SF", spec->extension[0]) ? STEP_SYMBOL_OFFSET : STEP_GENERAL;
}

#define TASK_NAME_BYTES 16

static enum step_kind string_kind(const struct expr *argument)
{
	if (argument->kind != EXPR_ARRAY)
		return STEP_TEXT;
	if (argument->field->size != TASK_NAME_BYTES ||
	    argument->field->flags & (FIELD_DYNAMIC | FIELD_TAIL))
		return STEP_STRING;
	return STEP_TASK_NAME;
}

static enum step_kind step_kind(const struct step *step, bool kernel_style)
{
	const struct spec *spec = &step->spec;
	bool plain = spec->width < 0 && !(spec->flags & ~SPEC_ZERO);
	bool zero_padded = spec->flags == SPEC_ZERO && spec->width <= 16;

	if (spec->precision >= 0)
		return STEP_GENERAL;
	if (step->argument->kind == EXPR_UNKNOWN)
		return STEP_TEXT;
	if (spec->conversion == 's' && plain)
		return string_kind(step->argument);
	if (!expr_is_number(step->argument))
		return STEP_GENERAL;
	if (spec->conversion == 'x' && (plain || zero_padded))
		return STEP_HEX;
	if (spec->conversion == 'u' && (plain || zero_padded))
		return STEP_UNSIGNED;
	if ((spec->conversion == 'd' || spec->conversion == 'i') && plain)
		return STEP_SIGNED;
	return spec->conversion == 'p' && plain ? pointer_kind(spec, kernel_style) : STEP_GENERAL;
}

/* Whether it is just the high or the low bits of an unsigned int, as a device's two numbers are. */
static bool is_part_of_field(const struct expr *expr)
{
	if (expr->kind != EXPR_BINARY || expr->b->kind != EXPR_CONSTANT ||
	    expr->a->kind != EXPR_FIELD || expr->a->type.is_signed || expr->a->field->size != 4)
		return false;

	const uint64_t value = expr->b->value;

	if (expr->op == '&')
		return value && value <= INT32_MAX && powerof2(value + 1);
	return expr->op == TOKEN_SHIFT_RIGHT && value && value < 32;
}

void step_select(struct step *step, bool kernel_style)
{
	const struct expr *source = step->argument;
	unsigned int bytes = step->spec.bytes;

	step->kind = (uint8_t)step_kind(step, kernel_style);
	step->digits = (uint8_t)MAX(step->spec.width, 1);
	step->unused_bits = (uint8_t)(64 - 8 * bytes);
	step->direct_end = UINT32_MAX;
	step->dropped_bits = 0;

	/* A cast that keeps all the bits that the conversion uses changes nothing. */
	while (source->kind == EXPR_CAST && source->type.bytes >= bytes)
		source = source->a;

	const struct expr *part = is_part_of_field(source) ? source : NULL;

	source = part ? part->a : source;
	if (source->kind != EXPR_FIELD || source->field->flags & FIELD_SWAPPED)
		return;

	const struct tcmd_field *field = source->field;
	const bool is_narrow = field->size < bytes || part;

	if (field->offset + field->size < 8 || field->size > bytes)
		return;
	if (is_narrow && source->type.is_signed != (step->kind == STEP_SIGNED)) {
		if (source->type.is_signed)
			return;
		/* %d of fewer bits than it takes is never negative. */
		step->kind = STEP_UNSIGNED;
	}
	step->direct_end = field->offset + field->size;
	step->unused_bits = step->field_unused_bits = (uint8_t)(64 - 8 * field->size);
	if (part && part->op == '&') {
		step->dropped_bits =
			(uint8_t)(8 * field->size - __builtin_popcountll(part->b->value));
		step->unused_bits += step->dropped_bits;
	} else if (part) {
		step->unused_bits += (uint8_t)part->b->value;
	}
}

void print_conversion(const struct print_run *run, const struct spec *spec, uint64_t value,
		      struct buf *out)
{
	size_t start = out->len;

	if (spec->conversion == 'p') {
		print_pointer(run, spec,
			      c_type_wrap((struct c_type){ .bytes = spec->bytes }, value), out);
	} else if (spec->conversion == 'c') {
		if ((char)value)
			buf_add_char(out, (char)value);
		spec_fit(spec, start, out);
	} else {
		spec_add_number(spec, value, run->kernel_style, out);
	}
}

/* Stock pads neither a kernel string nor what a table has no name for. */
static bool stock_ignores_width(const struct expr *argument, const struct buf *out, size_t start)
{
	if (argument->kind != EXPR_SYMBOLIC && argument->kind != EXPR_FLAGS)
		return expr_is_number(argument);
	return out->len == start ||
	       (out->len - start > 2 && memcmp(out->data + start, "0x", 2) == 0);
}

void step_convert(const struct step *step, const struct print_run *run, struct buf *out)
{
	const struct expr *argument = step->argument;
	struct spec spec = step->spec;
	size_t start = out->len;

	if (step->width)
		spec_set_width(&spec, (int32_t)expr_number(step->width, run));
	if (step->precision)
		spec_set_precision(&spec, (int32_t)expr_number(step->precision, run));

	if (spec.conversion == 'p' && expr_is_bytes(argument) && print_pointer_takes_bytes(&spec)) {
		print_pointee(run, &spec, expr_bytes(argument, run), out);
	} else if (spec.conversion == 's') {
		expr_text(argument, run, out);
		if (run->kernel_style || !stock_ignores_width(argument, out, start))
			spec_fit(&spec, start, out);
	} else if (argument->kind == EXPR_UNKNOWN || expr_is_bytes(argument)) {
		/* The address of a record's bytes is as unknown as a kernel variable. */
		buf_add_char(out, '?');
	} else if (expr_is_number(argument)) {
		print_conversion(run, &spec, expr_number(argument, run), out);
	} else {
		expr_text(argument, run, out);
	}
}

/* The argument in the top bits, and anything below them. */
static inline uint64_t step_bits(const struct step *step, const struct print_run *run)
{
	if (unlikely(step->direct_end > run->size))
		return expr_number(step->argument, run) << step->unused_bits;
	return field_load_before(run->data, step->direct_end, step->field_unused_bits)
	       << step->dropped_bits;
}

static inline uint64_t step_unsigned(const struct step *step, const struct print_run *run)
{
	return step_bits(step, run) >> step->unused_bits;
}

static inline int64_t step_signed(const struct step *step, const struct print_run *run)
{
	return (int64_t)step_bits(step, run) >> step->unused_bits;
}

/* The number of bytes before the first NUL of a little-endian word, or 8. */
static inline unsigned int length_in_word(uint64_t word)
{
	uint64_t zeros = (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);

	return zeros ? (unsigned int)__builtin_ctzll(zeros) / 8 : 8;
}

static inline char *write_task_name(char *at, const struct tcmd_field *field,
				    const struct print_run *run)
{
	if (unlikely(field->offset + TASK_NAME_BYTES > run->size)) {
		struct field_span text = field_string(field, run->data, run->size);

		return mempcpy(at, text.data, text.length);
	}

	const char *name = (const char *)run->data + field->offset;
	unsigned int length = length_in_word(load_u64(name, false));

	memcpy(at, name, TASK_NAME_BYTES);
	return at + (length < 8 ? length : 8 + length_in_word(load_u64(name + 8, false)));
}

static inline char *write_pointer(char *at, uint64_t value)
{
	if (!value)
		return mempcpy(at, "(nil)", 5);
	return digits_hex(mempcpy(at, "0x", 2), value, 1);
}

/* The steps whose output has no bound append for themselves. */
static inline void run_unbounded(const struct step *step, const struct print_run *run,
				 struct buf *out)
{
	if (step->kind == STEP_STRING) {
		struct field_span text = field_string(step->argument->field, run->data, run->size);

		buf_add(out, text.data, text.length);
	} else if (step->kind == STEP_TEXT) {
		expr_text(step->argument, run, out);
	} else if (step->kind == STEP_GENERAL) {
		step_convert(step, run, out);
	} else {
		print_symbol(run, step_unsigned(step, run),
			     step->kind == STEP_SYMBOL ? SYMBOL_NAME : SYMBOL_OFFSET, out);
	}
}

__attribute__((flatten)) void program_run(const struct program *program,
					  const struct print_run *run, struct buf *out)
{
	size_t start = out->len;
	char *at = buf_reserve(out, program->room);

	for (const struct step *step = program->steps; likely(at); step++) {
		memcpy(at, step->literal, STEP_LITERAL_SLACK);
		if (unlikely(step->literal_length > STEP_LITERAL_SLACK))
			memcpy(at, step->literal, step->literal_length);
		at += step->literal_length;

		switch (step->kind) {
		case STEP_END:
			buf_commit(out, at);
			return;
		case STEP_SIGNED:
			at = digits_signed(at, step_signed(step, run));
			break;
		case STEP_UNSIGNED:
			if (step->digits > 1)
				at = digits_zero_padded(at, step_unsigned(step, run), step->digits);
			else
				at = digits_unsigned(at, step_unsigned(step, run));
			break;
		case STEP_HEX:
			at = digits_hex(at, step_unsigned(step, run), step->digits);
			break;
		case STEP_POINTER:
			at = write_pointer(at, step_unsigned(step, run));
			break;
		case STEP_TASK_NAME:
			at = write_task_name(at, step->argument->field, run);
			break;
		default:
			buf_commit(out, at);
			run_unbounded(step, run, out);
			if (unlikely(body_is_too_long(run, start, out)))
				return;
			at = buf_reserve(out, program->room);
		}
	}
}
