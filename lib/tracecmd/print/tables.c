// SPDX-License-Identifier: MIT
/* The arguments of __print_flags() and __print_symbolic(). */
#include "print/compiler.h"

/*
 * In a key such as (1 << NAME), stock takes an unknown name for 0. Tables follow the order of
 * their enums, so that is right for the first entry, and we keep it there. A bare name says
 * nothing of its value.
 */
static const struct expr *parse_table_key(struct compiler *cc, bool is_first)
{
	struct token start = cc->token;
	const struct expr *key = parse_expression(cc);

	if (key->kind != EXPR_UNKNOWN || !is_first || cc->failed || cc->unknown_names_are_zero ||
	    key->literal.length)
		return key;
	cc->token = start;
	cc->unknown_names_are_zero = true;
	key = parse_expression(cc);
	cc->unknown_names_are_zero = false;
	return key;
}

/* Returns whether the entry is usable, and sets @ended at the one that ends the table. */
static bool parse_table_entry(struct compiler *cc, struct c_type key_type, bool is_first,
			      bool *ended, struct table_entry *ret)
{
	compiler_expect(cc, '{');
	if (compiler_accept(cc, '}')) {
		*ended = true;
		return false;
	}

	cc->in_table_key = true;

	const struct expr *key = build_cast(cc, key_type, parse_table_key(cc, is_first));

	cc->in_table_key = false;
	compiler_expect(cc, ',');

	const struct expr *name = build_as_text(cc, parse_expression(cc));

	compiler_accept(cc, ',');
	compiler_expect(cc, '}');
	*ended |= name->kind == EXPR_CONSTANT;
	if (*ended || key->kind != EXPR_CONSTANT || name->kind != EXPR_LITERAL)
		return false;
	*ret = (struct table_entry){ key->value, name->literal };
	return true;
}

/* The token @opening comes before the first entry. */
static void parse_table_entries(struct compiler *cc, int opening, struct c_type key_type,
				struct table *table)
{
	VEC(struct table_entry) entries = {};
	bool ended = false;

	for (bool is_first = true; compiler_accept(cc, is_first ? opening : ',');
	     is_first = false) {
		struct table_entry entry;

		if (cc->token.kind == '{' &&
		    parse_table_entry(cc, key_type, is_first, &ended, &entry) &&
		    !vec_push(&entries, entry))
			compiler_fail(cc, "out of memory");
	}

	size_t bytes = entries.count * sizeof(*entries.items);
	void *copy = compiler_alloc(cc, bytes);

	if (copy && entries.items) {
		table->entries = memcpy(copy, entries.items, bytes);
		table->count = entries.count;
	}
	vec_deinit(&entries);
}

static struct field_span parse_table_text(struct compiler *cc)
{
	compiler_expect(cc, ',');

	const struct expr *text = parse_expression(cc);

	return text->kind == EXPR_LITERAL ? text->literal : (struct field_span){ "", 0 };
}

const struct expr *parse_flags_array(struct compiler *cc)
{
	struct table *table = compiler_alloc(cc, sizeof(*table));

	if (!table)
		return NULL;
	table->separator = (struct field_span){ "|", 1 };
	compiler_expect(cc, ']');
	compiler_expect(cc, '=');
	parse_table_entries(cc, '{', C_U64, table);
	compiler_expect(cc, '}');
	return build_node(cc, (struct expr){ .kind = EXPR_FLAGS,
					     .type = c_pointer(cc, 1),
					     .a = build_constant(cc, C_U64, 0),
					     .table = table });
}

const struct expr *parse_table(struct compiler *cc, int variant)
{
	const struct expr *value = parse_expression(cc);
	struct table *table = compiler_alloc(cc, sizeof(*table));
	bool wide = variant & TABLE_U64 || (value->type.bytes == 8 && !cc->job->kernel_style);
	struct c_type key_type = wide ? C_U64 : c_unsigned(cc->long_bytes);

	if (!table)
		return value;
	if (variant & TABLE_FLAGS) {
		table->separator = parse_table_text(cc);
		cc->job->first_flags = cc->job->first_flags ?: table;
	} else if (variant & TABLE_OTHERWISE) {
		table->otherwise = parse_table_text(cc);
	}
	parse_table_entries(cc, ',', key_type, table);
	return build_node(cc,
			  (struct expr){ .kind = variant & TABLE_FLAGS ? EXPR_FLAGS : EXPR_SYMBOLIC,
					 .type = c_pointer(cc, 1),
					 .a = build_cast(cc, key_type, value),
					 .table = table });
}
