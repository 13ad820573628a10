// SPDX-License-Identifier: MIT
/* C's expression grammar. */
#include <stdio.h>

#include "event/btf/facts.h"
#include "event/btf/member.h"
#include "print/compiler.h"

static const struct expr *parse_unary(struct compiler *cc);

const struct expr *parse_strings(struct compiler *cc)
{
	size_t room = 0, length = 0;

	for (struct token at = cc->token; at.kind == TOKEN_STRING; at = token_after(at))
		room += at.length;
	if (!room)
		return compiler_unexpected(cc);

	char *text = compiler_alloc(cc, room);

	while (text && cc->token.kind == TOKEN_STRING)
		length += token_unescape(compiler_advance(cc), text + length);
	return build_literal(cc, text, length);
}

static const struct expr *parse_number(struct compiler *cc)
{
	struct token token = compiler_advance(cc);
	char *suffix;
	uint64_t value = strtoull(token.text, &suffix, 0);
	struct c_type type = C_INT;
	unsigned int longs = 0;

	for (; suffix < token.text + token.length; suffix++) {
		if (*suffix == 'u' || *suffix == 'U')
			type.is_signed = false;
		else if (*suffix == 'l' || *suffix == 'L')
			type.bytes = longs++ ? 8 : (uint8_t)cc->long_bytes;
		else
			return compiler_fail(cc, "bad number '%.*s'", (int)token.length,
					     token.text);
	}
	/* A decimal constant widens before it turns unsigned; the other bases do the reverse. */
	if (value > UINT32_MAX || (value > INT32_MAX && type.is_signed && token.text[0] != '0'))
		type.bytes = 8;
	if (value >> (8 * type.bytes - 1))
		type.is_signed = false;
	return build_constant(cc, type, value);
}

static const struct expr *parse_character(struct compiler *cc)
{
	char text[8];

	if (cc->token.length > sizeof(text) || token_unescape(cc->token, text) != 1)
		return compiler_unexpected(cc);
	compiler_advance(cc);
	return build_constant(cc, C_INT, (unsigned char)text[0]);
}

const struct tcmd_field *parse_field_name(struct compiler *cc)
{
	const struct event_layout *layout = event_layout(cc->job->event);
	struct token name = cc->token;

	compiler_expect(cc, TOKEN_NAME);
	for (size_t i = 0; i < layout->field_count; i++) {
		if (!token_is(name, layout->fields[i].name))
			continue;
		cc->job->named_fields |= i < 64 ? 1ULL << i : 0;
		return &layout->fields[i];
	}
	compiler_fail(cc, "there is no field '%.*s'", (int)name.length, name.text);
	return NULL;
}

/* Every record starts with a structure "ent", whose member NAME is the field common_NAME. */
static const struct tcmd_field *parse_common_name(struct compiler *cc)
{
	char name[64];

	compiler_advance(cc);
	compiler_advance(cc);
	(void)snprintf(name, sizeof(name), "common_%.*s", (int)cc->token.length, cc->token.text);
	compiler_expect(cc, TOKEN_NAME);

	const struct tcmd_field *field = tcmd_event_find_field(cc->job->event, name);

	if (!field)
		compiler_fail(cc, "there is no field '%s'", name);
	return field;
}

static const struct expr *shifted(struct compiler *cc, const struct expr *value, int op,
				  unsigned int bits)
{
	return build_binary(cc, op, value, build_constant(cc, C_INT, bits));
}

static const struct expr *build_member(struct compiler *cc, const struct tcmd_field *field,
				       struct member_place place)
{
	struct c_type pointer = c_pointer(cc, place.bytes ?: 1);
	const struct expr *at = build_cast(cc, c_pointer(cc, 1), build_field_bytes(cc, field));

	pointer.pointee_signed = place.is_signed;
	at = build_cast(cc, pointer,
			build_binary(cc, '+', at, build_constant(cc, C_INT, place.offset)));
	if (!place.bytes || place.is_array)
		return at;

	const struct expr *word = build_element(cc, at, build_constant(cc, C_INT, 0));
	unsigned int above = cc->job->event->catalog->big_endian ?
				     64U - 8 * place.bytes + place.first_bit :
				     64U - place.first_bit - place.bits;

	if (!place.bits)
		return word;
	word = build_cast(cc, (struct c_type){ .bytes = 8, .is_signed = place.is_signed }, word);
	return shifted(cc, shifted(cc, word, TOKEN_SHIFT_LEFT, above), TOKEN_SHIFT_RIGHT,
		       64U - place.bits);
}

/* Reads ".MEMBER..." after a field that is a structure. NULL, having read nothing, if its place is unknown. */
static const struct expr *parse_field_member(struct compiler *cc, const struct tcmd_field *field)
{
	char path[MEMBER_PATH_BYTES];
	size_t length = member_path(field->c_type, cc->token.text, path);
	int64_t place;

	if (!length || !facts_find(cc->job->facts, FACT_MEMBER, path, strlen(path), &place))
		return NULL;
	cc->token = token_scan(cc->token.text + length);
	return build_member(cc, field, member_place_of(place));
}

static const struct expr *parse_record_member(struct compiler *cc)
{
	compiler_expect(cc, TOKEN_ARROW);

	bool is_common = token_is(cc->token, "ent") && token_after(cc->token).kind == '.';
	const struct tcmd_field *field = is_common ? parse_common_name(cc) : parse_field_name(cc);

	if (!field)
		return compiler_unexpected(cc);
	return parse_field_member(cc, field) ?: build_field(cc, field);
}

static const struct expr *resolve_name(struct compiler *cc, struct token name)
{
	struct facts *facts = cc->job->facts;
	int64_t value;

	if (facts_find(facts, FACT_ENUM, name.text, name.length, &value) ||
	    find_stable_constant(cc, name, &value)) {
		struct c_type wide = c_unsigned(value > 0 && value <= UINT32_MAX ? 4 : 8);

		return build_constant(cc, value == (int32_t)value ? C_INT : wide, (uint64_t)value);
	}
	if (facts_find(facts, FACT_VARIABLE, name.text, name.length, &value)) {
		/* arm64 shifts this one right, and it can be negative. */
		struct c_type type = { .bytes = (uint8_t)cc->long_bytes,
				       .is_signed = token_is(name, "memstart_addr") };

		return build_constant(cc, type, (uint64_t)value);
	}
	if (cc->unknown_names_are_zero)
		return build_constant(cc, C_INT, 0);
	return build_unknown_name(cc, name);
}

static const struct expr *parse_name(struct compiler *cc)
{
	struct token name = compiler_advance(cc);
	const struct variable *variable = compiler_find_variable(cc, name);

	if (token_is(name, "REC"))
		return parse_record_member(cc);
	if (variable)
		return parse_variable_use(cc, variable);
	if (compiler_accept(cc, '('))
		return parse_call(cc, name);
	return resolve_name(cc, name);
}

/* The opening parenthesis has been read. */
static const struct expr *parse_parenthesised(struct compiler *cc)
{
	const struct expr *inner;

	if (token_is(cc->token, "REC") && token_after(cc->token).kind == ')') {
		compiler_advance(cc);
		compiler_advance(cc);
		return parse_record_member(cc);
	}
	if (compiler_accept(cc, '{')) {
		inner = parse_block(cc);
	} else {
		do
			inner = parse_expression(cc);
		while (compiler_accept(cc, ','));
	}
	compiler_expect(cc, ')');
	return inner;
}

static const struct expr *parse_primary(struct compiler *cc)
{
	switch (cc->token.kind) {
	case TOKEN_NUMBER:
		return parse_number(cc);
	case TOKEN_CHARACTER:
		return parse_character(cc);
	case TOKEN_STRING:
		return parse_strings(cc);
	case TOKEN_NAME:
		return parse_name(cc);
	default:
		return compiler_accept(cc, '(') ? parse_parenthesised(cc) : compiler_unexpected(cc);
	}
}

/* A structure that wraps one number, as ktime_t and pte_t do, stands for that number. */
static const struct expr *parse_member(struct compiler *cc, const struct expr *object,
				       bool by_value)
{
	struct token member = cc->token;

	compiler_expect(cc, TOKEN_NAME);
	if (by_value && expr_is_number(object) &&
	    (token_is(member, "tv64") || token_is(member, "val") || token_is(member, "pte")))
		return object;
	/* The corner of a struct drm_rect, which events hold as four ints. */
	if (!by_value && (token_is(member, "x1") || token_is(member, "y1")) &&
	    object->kind == EXPR_ARRAY && object->field->size == 16 &&
	    object->field->element_bytes == 4)
		return build_element(cc, build_field_bytes(cc, object->field),
				     build_constant(cc, C_INT, token_is(member, "y1")));
	return compiler_fail(cc, "the place of member '%.*s' is unknown", (int)member.length,
			     member.text);
}

static const struct expr *parse_postfix(struct compiler *cc, const struct expr *value)
{
	for (;;) {
		if (compiler_accept(cc, '[')) {
			value = build_element(cc, value, parse_expression(cc));
			compiler_expect(cc, ']');
		} else if (cc->token.kind == '.' || cc->token.kind == TOKEN_ARROW) {
			value = parse_member(cc, value, compiler_advance(cc).kind == '.');
		} else {
			return value;
		}
	}
}

static bool at_parenthesised_type(struct compiler *cc)
{
	return cc->token.kind == '(' && starts_type(cc, token_after(cc->token));
}

static struct parsed_type parse_parenthesised_type(struct compiler *cc)
{
	compiler_advance(cc);

	struct parsed_type parsed = parse_type(cc);

	compiler_expect(cc, ')');
	return parsed;
}

static const struct expr *parse_cast(struct compiler *cc)
{
	struct c_type type = parse_parenthesised_type(cc).type;

	if (!compiler_accept(cc, '{'))
		return build_cast(cc, type, parse_unary(cc));
	if (compiler_accept(cc, '.')) {
		compiler_expect(cc, TOKEN_NAME);
		compiler_expect(cc, '=');
	}

	const struct expr *value = build_cast(cc, type, parse_expression(cc));

	compiler_expect(cc, '}');
	return parse_postfix(cc, value);
}

static const struct expr *parse_sizeof(struct compiler *cc)
{
	struct token start = token_after(cc->token);
	uint64_t size = 0;

	/* BUILD_BUG_ON_ZERO(), which GENMASK() and ARRAY_SIZE() hold: a structure of no size. */
	if (cc->token.kind == '(' && token_is(start, "struct") && token_after(start).kind == '{') {
		cc->token = token_skip_argument(start);
		compiler_expect(cc, ')');
		return build_constant(cc, c_unsigned(cc->long_bytes), 0);
	}
	if (at_parenthesised_type(cc)) {
		size = parse_parenthesised_type(cc).size;
	} else {
		const struct expr *operand = parse_unary(cc);

		if (operand->kind == EXPR_ARRAY && !(operand->field->flags & FIELD_DYNAMIC))
			size = operand->field->size;
		else if (operand->kind == EXPR_LITERAL)
			size = operand->literal.length + 1;
		else if (operand->kind != EXPR_UNKNOWN)
			size = operand->type.bytes;
	}
	if (!size)
		return build_unknown(cc, start);
	return build_constant(cc, c_unsigned(cc->long_bytes), size);
}

static const struct expr *address_of(struct compiler *cc, const struct expr *object)
{
	if (object->kind == EXPR_FIELD)
		return build_field_bytes(cc, object->field);
	if (object->kind == EXPR_ELEMENT)
		return build_binary(cc, '+', object->a, object->b);
	if (expr_is_bytes(object) || object->kind == EXPR_UNKNOWN)
		return object;
	return compiler_fail(cc, "'&' is applied to a value");
}

static const struct expr *parse_prefixed(struct compiler *cc)
{
	if (compiler_accept(cc, '!'))
		return build_not(cc, parse_unary(cc));
	if (compiler_accept(cc, '~'))
		return build_binary(cc, '^', build_constant(cc, C_INT, UINT64_MAX),
				    parse_unary(cc));
	if (cc->token.kind == '-' || cc->token.kind == '+') {
		int op = compiler_advance(cc).kind;

		return build_binary(cc, op, build_constant(cc, C_INT, 0), parse_unary(cc));
	}
	if (compiler_accept(cc, '*'))
		return build_element(cc, parse_unary(cc), build_constant(cc, C_INT, 0));
	if (compiler_accept(cc, '&'))
		return address_of(cc, parse_unary(cc));
	if (compiler_accept_word(cc, "sizeof"))
		return parse_sizeof(cc);
	if (at_parenthesised_type(cc))
		return parse_cast(cc);
	return parse_postfix(cc, parse_primary(cc));
}

static const struct expr *parse_nested(struct compiler *cc,
				       const struct expr *(*parse)(struct compiler *))
{
	if (!compiler_enter(cc))
		return compiler_unexpected(cc);

	const struct expr *value = parse(cc);

	compiler_leave(cc);
	return value;
}

static const struct expr *parse_unary(struct compiler *cc)
{
	return parse_nested(cc, parse_prefixed);
}

/* 0 for a token that is no binary operator. */
static int precedence(int kind)
{
	static const int levels[][4] = {
		{ TOKEN_OR },
		{ TOKEN_AND },
		{ '|' },
		{ '^' },
		{ '&' },
		{ TOKEN_EQUAL, TOKEN_NOT_EQUAL },
		{ '<', '>', TOKEN_LESS_EQUAL, TOKEN_GREATER_EQUAL },
		{ TOKEN_SHIFT_LEFT, TOKEN_SHIFT_RIGHT },
		{ '+', '-' },
		{ '*', '/', '%' },
	};

	for (size_t i = 0; kind && i < ARRAY_SIZE(levels); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(levels[i]); j++) {
			if (levels[i][j] == kind)
				return (int)i + 1;
		}
	}
	return 0;
}

static const struct expr *parse_binary(struct compiler *cc, int above)
{
	const struct expr *left = parse_unary(cc);

	for (int level; (level = precedence(cc->token.kind)) > above;) {
		int op = compiler_advance(cc).kind;

		left = build_binary(cc, op, left, parse_binary(cc, level));
	}
	return left;
}

/* The question mark has been read. */
static const struct expr *parse_branches(struct compiler *cc, const struct expr *condition)
{
	const struct expr *yes = condition;

	if (cc->token.kind != ':')
		yes = parse_nested(cc, parse_expression);
	compiler_expect(cc, ':');
	return build_choice(cc, condition, yes, parse_nested(cc, parse_expression));
}

const struct expr *parse_expression(struct compiler *cc)
{
	const struct expr *value = parse_binary(cc, 0);

	return compiler_accept(cc, '?') ? parse_branches(cc, value) : value;
}
