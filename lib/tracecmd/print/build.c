// SPDX-License-Identifier: MIT
/* Building expression nodes by C's rules for types, and folding the constant ones. */
#include <stdio.h>

#include "print/compiler.h"

static const struct expr *unknown_value(void)
{
	static const struct expr unknown = { .kind = EXPR_UNKNOWN, .type.bytes = 8 };

	return &unknown;
}

static bool is_foldable(const struct expr *node)
{
	if (node->kind != EXPR_CAST && node->kind != EXPR_SWAP && node->kind != EXPR_BINARY)
		return false;
	return node->a->kind == EXPR_CONSTANT && (!node->b || node->b->kind == EXPR_CONSTANT);
}

const struct expr *build_node(struct compiler *cc, struct expr node)
{
	const struct expr *operands[] = { node.a, node.b, node.c };
	bool is_choice = node.kind == EXPR_TEXT_CHOICE;
	unsigned int depth = node.depth;

	for (size_t i = 0; i < ARRAY_SIZE(operands); i++) {
		if (!operands[i])
			continue;
		/* Text can be unknown in one branch only; a number is known or not as a whole. */
		if (operands[i]->kind == EXPR_UNKNOWN && !(is_choice && i))
			return unknown_value();
		depth = MAX(depth, operands[i]->depth);
		node.cost += operands[i]->cost;
	}
	if (depth >= EXPR_MAX_DEPTH || node.cost >= EXPR_MAX_COST)
		return compiler_fail(cc, "an expression is too complex");
	node.depth = (uint8_t)(depth + 1);
	node.cost++;
	if (is_foldable(&node))
		node = (struct expr){ .type = node.type, .value = expr_number(&node, NULL) };

	struct expr *copy = compiler_alloc(cc, sizeof(*copy));

	if (!copy)
		return unknown_value();
	*copy = node;
	return copy;
}

const struct expr *build_unknown(struct compiler *cc, struct token name)
{
	struct compilation *job = cc->job;

	if (!job->unknown_name[0])
		(void)snprintf(job->unknown_name, sizeof(job->unknown_name), "%.*s",
			       (int)name.length, name.text);
	return unknown_value();
}

const struct expr *build_unknown_name(struct compiler *cc, struct token name)
{
	struct expr named = *build_unknown(cc, name);

	named.literal = (struct field_span){ name.text, name.length };
	return build_node(cc, named);
}

const struct expr *build_as_text(struct compiler *cc, const struct expr *a)
{
	if (a->kind != EXPR_UNKNOWN || !a->literal.length)
		return a;

	char *name = compiler_alloc(cc, a->literal.length + 1);

	return name ? build_literal(cc, memcpy(name, a->literal.data, a->literal.length),
				    a->literal.length) :
		      a;
}

const struct expr *build_constant(struct compiler *cc, struct c_type type, uint64_t value)
{
	return build_node(cc, (struct expr){ .type = type, .value = c_type_wrap(type, value) });
}

const struct expr *build_literal(struct compiler *cc, const char *text, size_t length)
{
	return build_node(cc, (struct expr){ .kind = EXPR_LITERAL,
					     .type = c_pointer(cc, 1),
					     .literal = { text, length } });
}

const struct expr *build_field_bytes(struct compiler *cc, const struct tcmd_field *field)
{
	struct c_type type = c_pointer(cc, field->element_bytes);

	type.pointee_signed = field->flags & FIELD_SIGNED;
	return build_node(cc, (struct expr){ .kind = EXPR_ARRAY, .type = type, .field = field });
}

const struct expr *build_field(struct compiler *cc, const struct tcmd_field *field)
{
	if (!field_is_number(field))
		return build_field_bytes(cc, field);

	struct c_type type = { .bytes = field->element_bytes,
			       .is_signed = field->type == TCMD_TYPE_SIGNED };

	if (field->flags & FIELD_POINTER) {
		bool of_bytes = strstr(field->c_type, "void") || strstr(field->c_type, "char");

		type.pointee_bytes = of_bytes ? 1 : POINTEE_UNKNOWN;
	}
	return build_node(cc, (struct expr){ .kind = EXPR_FIELD, .type = type, .field = field });
}

const struct expr *build_cast(struct compiler *cc, struct c_type type, const struct expr *a)
{
	if (!type.bytes || memcmp(&type, &a->type, sizeof(type)) == 0)
		return a;
	if (type.is_bool)
		return build_not(cc, build_not(cc, a));
	if (expr_is_number(a))
		return build_node(cc, (struct expr){ .kind = EXPR_CAST, .type = type, .a = a });
	if (!type.pointee_bytes)
		return unknown_value();

	struct expr retyped = *a;

	retyped.type = type;
	return build_node(cc, retyped);
}

static struct c_type promoted(struct c_type type)
{
	if (type.bytes < 4)
		return C_INT;
	return (struct c_type){ .bytes = type.bytes, .is_signed = type.is_signed };
}

/* C's usual arithmetic conversions. */
static struct c_type common_type(struct c_type a, struct c_type b)
{
	a = promoted(a);
	b = promoted(b);
	if (a.bytes != b.bytes)
		return a.bytes > b.bytes ? a : b;
	return a.is_signed ? b : a;
}

static bool gives_truth(int op)
{
	return op == '<' || op == '>' || (op >= TOKEN_LESS_EQUAL && op <= TOKEN_OR);
}

static const struct expr *build_arithmetic(struct compiler *cc, int op, const struct expr *a,
					   const struct expr *b)
{
	struct expr node = { .kind = EXPR_BINARY, .op = (uint16_t)op, .a = a, .b = b };

	if (op == TOKEN_SHIFT_LEFT || op == TOKEN_SHIFT_RIGHT) {
		node.type = promoted(a->type);
		node.a = build_cast(cc, node.type, a);
	} else if (op != TOKEN_AND && op != TOKEN_OR && expr_is_number(a) && expr_is_number(b)) {
		node.type = common_type(a->type, b->type);
		node.a = build_cast(cc, node.type, a);
		node.b = build_cast(cc, node.type, b);
	} else if (!gives_truth(op)) {
		return unknown_value();
	}
	if (gives_truth(op))
		node.type = C_INT;
	return build_node(cc, node);
}

static const struct expr *build_pointer_sum(struct compiler *cc, int op, const struct expr *pointer,
					    const struct expr *other)
{
	struct c_type difference = { .bytes = (uint8_t)cc->long_bytes, .is_signed = true };

	if (pointer->type.pointee_bytes == POINTEE_UNKNOWN)
		return unknown_value();

	const struct expr *size = build_constant(cc, difference, pointer->type.pointee_bytes);

	if (other->type.pointee_bytes)
		return build_arithmetic(
			cc, '/',
			build_cast(cc, difference, build_arithmetic(cc, op, pointer, other)), size);

	const struct expr *offset = build_arithmetic(cc, '*', other, size);

	if (expr_is_bytes(pointer) && op == '+')
		return build_node(cc, (struct expr){ .kind = EXPR_SLICE,
						     .type = pointer->type,
						     .a = pointer,
						     .b = offset });
	return build_cast(cc, pointer->type, build_arithmetic(cc, op, pointer, offset));
}

const struct expr *build_binary(struct compiler *cc, int op, const struct expr *a,
				const struct expr *b)
{
	if ((op == '+' || op == '-') && a->type.pointee_bytes)
		return build_pointer_sum(cc, op, a, b);
	if (op == '+' && b->type.pointee_bytes)
		return build_pointer_sum(cc, op, b, a);
	if ((op == TOKEN_AND || op == TOKEN_OR) && a->kind == EXPR_CONSTANT &&
	    !a->value == (op == TOKEN_AND))
		return build_constant(cc, C_INT, op == TOKEN_OR);
	return build_arithmetic(cc, op, a, b);
}

const struct expr *build_not(struct compiler *cc, const struct expr *a)
{
	return build_arithmetic(cc, TOKEN_EQUAL, a, build_constant(cc, C_INT, 0));
}

const struct expr *build_choice(struct compiler *cc, const struct expr *condition,
				const struct expr *yes, const struct expr *no)
{
	struct expr node = { .kind = EXPR_TEXT_CHOICE, .type = c_pointer(cc, 1), .a = condition };

	if (expr_is_number(yes) && expr_is_number(no)) {
		node.kind = EXPR_CHOICE;
		node.type = yes->type.pointee_bytes ? yes->type : common_type(yes->type, no->type);
		yes = build_cast(cc, node.type, yes);
		no = build_cast(cc, node.type, no);
	} else {
		yes = build_as_text(cc, yes);
		no = build_as_text(cc, no);
	}
	if (condition->kind == EXPR_CONSTANT)
		return condition->value ? yes : no;
	node.b = yes;
	node.c = no;
	return build_node(cc, node);
}

const struct expr *build_element(struct compiler *cc, const struct expr *array,
				 const struct expr *index)
{
	uint32_t bytes = array->type.pointee_bytes;

	/* Anything but the record's own bytes is kernel memory. */
	if (!expr_is_bytes(array) || !bytes || bytes > 8 || !powerof2(bytes))
		return unknown_value();

	struct c_type type = { .bytes = (uint8_t)bytes, .is_signed = array->type.pointee_signed };

	return build_node(
		cc, (struct expr){ .kind = EXPR_ELEMENT, .type = type, .a = array, .b = index });
}
