// SPDX-License-Identifier: MIT
/*
 * GNU statement expressions, "({ ... })", which macros such as min() leave in formats.
 *
 * They have no loops, so they run at compile time on symbols: a variable stands for an
 * expression, and a statement that may not run is a choice between the new value and the old.
 */
#include "print/compiler.h"

static const struct expr *parse_statement(struct compiler *cc);

/* The members that KVM's formats print have kept their places while their names changed. */
static const struct expr *parse_page_role_member(struct compiler *cc, const struct expr *word)
{
	static const struct {
		const char *name;
		uint8_t shift, bits;
	} members[] = {
		{ "word", 0, 32 },	     { "level", 0, 4 },
		{ "cr4_pae", 4, 1 },	     { "gpte_is_8_bytes", 4, 1 },
		{ "has_4_byte_gpte", 4, 1 }, { "quadrant", 5, 2 },
		{ "direct", 7, 1 },	     { "access", 8, 3 },
		{ "invalid", 11, 1 },	     { "nxe", 12, 1 },
		{ "efer_nx", 12, 1 },	     { "cr0_wp", 13, 1 },
		{ "ad_disabled", 16, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		if (!compiler_accept_word(cc, members[i].name))
			continue;
		word = build_binary(cc, TOKEN_SHIFT_RIGHT, word,
				    build_constant(cc, C_INT, members[i].shift));
		return build_binary(
			cc, '&', word,
			build_constant(cc, c_unsigned(4), (1ULL << members[i].bits) - 1));
	}
	return compiler_unexpected(cc);
}

const struct expr *parse_variable_use(struct compiler *cc, const struct variable *variable)
{
	const struct table *strings = variable->strings;

	if (variable->is_page_role && compiler_accept(cc, '.'))
		return parse_page_role_member(cc, variable->value);
	if (!strings)
		return variable->value ?: cc->printed;

	compiler_expect(cc, '[');

	const struct expr *index = parse_expression(cc);

	compiler_expect(cc, ']');
	return build_node(cc, (struct expr){ .kind = EXPR_SYMBOLIC,
					     .type = c_pointer(cc, 1),
					     .a = index,
					     .table = strings });
}

/* "[] = { STRING, ... }", after the opening bracket. */
static const struct table *parse_string_array(struct compiler *cc)
{
	size_t most = 0;

	compiler_accept(cc, TOKEN_NUMBER);
	compiler_expect(cc, ']');
	compiler_expect(cc, '=');
	compiler_expect(cc, '{');
	for (struct token at = cc->token; at.kind == TOKEN_STRING || at.kind == ',';
	     at = token_after(at))
		most += at.kind == TOKEN_STRING;

	struct table *table = compiler_alloc(cc, sizeof(*table));
	struct table_entry *entries = compiler_alloc(cc, most * sizeof(*entries));

	if (!table || !entries)
		return NULL;
	table->entries = entries;
	for (; table->count < most && cc->token.kind == TOKEN_STRING; table->count++) {
		entries[table->count] =
			(struct table_entry){ table->count, parse_strings(cc)->literal };
		compiler_accept(cc, ',');
	}
	compiler_expect(cc, '}');
	return table;
}

static void parse_declarator(struct compiler *cc, const struct parsed_type *parsed)
{
	struct variable variable = {
		.name = cc->token,
		.type = parsed->type,
		.value = build_constant(cc, C_INT, 0),
		.is_page_role = token_is(parsed->tag, "kvm_mmu_page_role"),
	};

	compiler_expect(cc, TOKEN_NAME);
	if (compiler_accept(cc, '[')) {
		if (token_is(parsed->tag, "trace_print_flags"))
			variable.flags = parse_flags_array(cc);
		else
			variable.strings = parse_string_array(cc);
	} else if (compiler_accept(cc, '=')) {
		if (compiler_accept_word(cc, "trace_seq_buffer_ptr")) {
			/* Without a value, it stands for whatever is printed from here on. */
			compiler_expect(cc, '(');
			compiler_expect(cc, TOKEN_NAME);
			compiler_expect(cc, ')');
			cc->printed = build_literal(cc, "", 0);
			variable.value = NULL;
		} else {
			variable.value = build_cast(cc, variable.type, parse_expression(cc));
		}
	}
	if (cc->variable_count == COMPILER_MAX_VARIABLES)
		compiler_fail(cc, "it has too many variables");
	else
		cc->variables[cc->variable_count++] = variable;
}

/* "x = ..." or "x.member = ...". Returns false, having read nothing, for anything else. */
static bool parse_assignment(struct compiler *cc)
{
	struct variable *variable = compiler_find_variable(cc, cc->token);
	struct token sign = token_after(cc->token);

	if (sign.kind == '.' && token_is(token_after(sign), "word"))
		sign = token_after(token_after(sign));
	if (!variable || !variable->value || sign.kind != '=')
		return false;
	cc->token = token_after(sign);

	const struct expr *value = build_cast(cc, variable->type, parse_expression(cc));

	variable->value = build_choice(cc, cc->guard, value, variable->value);
	return true;
}

static void parse_seq_printf(struct compiler *cc)
{
	compiler_expect(cc, '(');
	compiler_expect(cc, TOKEN_NAME);
	compiler_expect(cc, ',');

	const struct expr *text =
		build_choice(cc, cc->guard, parse_printed_text(cc), build_literal(cc, "", 0));

	compiler_expect(cc, ')');
	cc->printed = build_node(cc, (struct expr){ .kind = EXPR_JOIN,
						    .type = c_pointer(cc, 1),
						    .a = cc->printed,
						    .b = text });
}

static const struct expr *parse_condition(struct compiler *cc)
{
	compiler_expect(cc, '(');

	const struct expr *condition = parse_expression(cc);

	compiler_expect(cc, ')');
	return condition;
}

static void parse_if(struct compiler *cc)
{
	const struct expr *outer = cc->guard, *condition = parse_condition(cc);

	cc->guard = build_binary(cc, TOKEN_AND, outer, condition);
	parse_statement(cc);
	if (compiler_accept_word(cc, "else")) {
		cc->guard = build_binary(cc, TOKEN_AND, outer, build_not(cc, condition));
		parse_statement(cc);
	}
	cc->guard = outer;
}

static void parse_switch(struct compiler *cc)
{
	const struct expr *outer = cc->guard, *subject = parse_condition(cc);
	const struct expr *never = build_constant(cc, C_INT, 0), *matched = never;
	bool seen_default = false;

	compiler_expect(cc, '{');
	cc->guard = never;
	while (!cc->failed && !compiler_accept(cc, '}')) {
		const struct expr *enters;

		if (compiler_accept_word(cc, "break")) {
			cc->guard = never;
			continue;
		}
		if (!seen_default && compiler_accept_word(cc, "case")) {
			enters = build_binary(cc, TOKEN_EQUAL, subject, parse_expression(cc));
			matched = build_binary(cc, TOKEN_OR, matched, enters);
		} else if (compiler_accept_word(cc, "default")) {
			enters = build_not(cc, matched);
			seen_default = true;
		} else {
			parse_statement(cc);
			continue;
		}
		compiler_expect(cc, ':');
		cc->guard = build_binary(cc, TOKEN_OR, cc->guard,
					 build_binary(cc, TOKEN_AND, outer, enters));
	}
	cc->guard = outer;
}

/* Skips a check that the kernel's compiler has made already, if one starts here. */
static bool skip_assertion(struct compiler *cc)
{
	static const char marker[] = "__compiletime_assert";

	if (token_is(cc->token, "_Static_assert")) {
		cc->token = token_skip_argument(cc->token);
		return true;
	}
	if (!token_is(cc->token, "do"))
		return false;

	struct token end = token_skip_argument(cc->token);

	if (!memmem(cc->token.text, (size_t)(end.text - cc->token.text), marker, strlen(marker)))
		return false;
	cc->token = end;
	return true;
}

/* Returns the value of an expression statement, and NULL for the other kinds. */
static const struct expr *parse_simple_statement(struct compiler *cc)
{
	const struct expr *value = NULL;

	if (token_is(cc->token, "break") || token_is(cc->token, "case")) {
		compiler_unexpected(cc);
	} else if (skip_assertion(cc)) {
		/* A block may hold nothing else. */
		value = build_constant(cc, C_INT, 0);
	} else if (starts_type(cc, cc->token)) {
		struct parsed_type parsed = parse_type(cc);

		do
			parse_declarator(cc, &parsed);
		while (compiler_accept(cc, ','));
	} else if (compiler_accept_word(cc, "trace_seq_printf")) {
		parse_seq_printf(cc);
	} else if (cc->token.kind != ';' && !parse_assignment(cc)) {
		value = parse_expression(cc);
	}
	compiler_expect(cc, ';');
	return value;
}

/* Up to the closing brace. Returns the value of the last statement, if it has one. */
static const struct expr *parse_statements(struct compiler *cc)
{
	size_t outer_variables = cc->variable_count;
	const struct expr *value = NULL;

	while (!cc->failed && !compiler_accept(cc, '}'))
		value = parse_statement(cc);
	cc->variable_count = outer_variables;
	return value;
}

static const struct expr *parse_statement(struct compiler *cc)
{
	const struct expr *value = NULL;

	if (!compiler_enter(cc))
		return NULL;
	if (compiler_accept(cc, '{'))
		parse_statements(cc);
	else if (compiler_accept_word(cc, "if"))
		parse_if(cc);
	else if (compiler_accept_word(cc, "switch"))
		parse_switch(cc);
	else
		value = parse_simple_statement(cc);
	compiler_leave(cc);
	return value;
}

const struct expr *parse_block(struct compiler *cc)
{
	return parse_statements(cc) ?: compiler_fail(cc, "a block has no value");
}
