// SPDX-License-Identifier: MIT
/*
 * A recogniser for the print formats that libtraceevent may see: a string,
 * then well-formed C expressions. Its own parser frees twice or loops on some
 * syntax errors, and its evaluator divides without looking.
 */
#include <stdlib.h>

#include "base/util.h"
#include "event/scan.h"
#include "event/tep/tep.h"

#define MAX_DEPTH 200
#define MAX_OPERATORS 4096

struct checker {
	const struct event_layout *layout;
	struct scan text;
	const char *problem;
	unsigned int depth;
	unsigned int operators; /* each deepens libtraceevent's recursion */
	unsigned int conditions; /* enclosing ?: */
};

static bool check_expression(struct checker *c);
static bool check_operand(struct checker *c);

static bool refuse(struct checker *c, const char *problem)
{
	c->problem = c->problem ?: problem;
	return false;
}

static char peek(struct checker *c)
{
	while (scan_left(c->text) && (scan_is_blank(*c->text.at) || *c->text.at == '\n'))
		c->text.at++;
	return *c->text.at;
}

static bool take(struct checker *c, const char *token)
{
	return peek(c) && scan_take(&c->text, token);
}

static bool expect(struct checker *c, const char *token)
{
	return take(c, token) || refuse(c, "brackets or operators do not match");
}

static struct scan take_word(struct checker *c)
{
	peek(c);

	struct scan word = { c->text.at, c->text.at };

	while (scan_is_word(*word.end))
		word.end++;
	c->text.at = word.end;
	return word;
}

static bool check_quoted(struct checker *c)
{
	char quote = *c->text.at++;

	for (; *c->text.at != quote; c->text.at++) {
		if (*c->text.at == '\\')
			c->text.at++;
		if (!*c->text.at)
			return refuse(c, "a string is not closed");
	}
	c->text.at++;
	return true;
}

static bool check_strings(struct checker *c)
{
	while (peek(c) == '"') {
		if (!check_quoted(c))
			return false;
	}
	return true;
}

static bool check_list(struct checker *c, const char *closer)
{
	if (take(c, closer))
		return true;
	do {
		if (!check_expression(c))
			return false;
	} while (take(c, ","));
	return expect(c, closer);
}

static bool starts_operand(char next)
{
	return scan_is_word(next) || next == '(' || next == '"' || next == '\'' || next == '~';
}

/* After "(": take "WORD... *... )" if that can only be a type. */
static bool take_type(struct checker *c)
{
	struct scan start = c->text;
	unsigned int parts = 0;

	while (!scan_is_digit(peek(c)) && scan_left(take_word(c)))
		parts++;
	while (parts && take(c, "*"))
		parts++;
	if (parts && take(c, ")") && (parts > 1 || starts_operand(peek(c))))
		return true;
	c->text = start;
	return false;
}

static bool check_field_name(struct checker *c)
{
	struct scan name = take_word(c);

	for (unsigned int i = 0; i < c->layout->field_count; i++) {
		if (scan_equals(name, c->layout->fields[i].name))
			return true;
	}
	return refuse(c, "it names a field that the event lacks");
}

/* Version 1.7.1 frees twice on any other operand. */
static bool check_sizeof(struct checker *c)
{
	if (!expect(c, "("))
		return false;
	take(c, "unsigned ");
	if (take(c, "REC->") ? check_field_name(c) : take(c, "int") || take(c, "long"))
		return expect(c, ")");
	return refuse(c, "sizeof has an operand that libtraceevent does not know");
}

static bool check_primary(struct checker *c)
{
	if (peek(c) == '"')
		return check_strings(c);
	if (peek(c) == '\'')
		return check_quoted(c);
	if (take(c, "(REC)->") || take(c, "&REC->"))
		return check_field_name(c);
	if (take(c, "{"))
		return check_list(c, "}");
	if (take(c, "("))
		return take_type(c) ? check_operand(c) : check_expression(c) && expect(c, ")");

	struct scan word = take_word(c);

	if (!scan_left(word))
		return refuse(c, "an operand is missing");
	if (scan_equals(word, "sizeof"))
		return check_sizeof(c);
	if (scan_equals(word, "REC"))
		return expect(c, "->") && check_field_name(c);
	if (scan_take(&word, "__get_") && take(c, "("))
		return check_field_name(c) && expect(c, ")");
	return !take(c, "(") || check_list(c, ")");
}

static bool check_postfixes(struct checker *c)
{
	while (take(c, "[")) {
		if (!check_expression(c) || !expect(c, "]"))
			return false;
	}
	return true;
}

static bool check_operand(struct checker *c)
{
	if (++c->depth > MAX_DEPTH || ++c->operators > MAX_OPERATORS)
		return refuse(c, "it is too long or nested too deeply");

	bool prefixed = take(c, "-") || take(c, "+") || take(c, "!") || take(c, "~");
	bool ok = prefixed ? check_operand(c) : check_primary(c) && check_postfixes(c);

	c->depth--;
	return ok;
}

static bool names_narrow_type(struct scan type)
{
	static const char *const hints[] = { "char", "short", "8", "16" };

	for (size_t i = 0; i < ARRAY_SIZE(hints); i++) {
		if (memmem(type.at, scan_left(type), hints[i], strlen(hints[i])))
			return true;
	}
	return false;
}

/*
 * The value of an operand that has passed the check, if it is a 32-bit number: a literal, a cast
 * of one, or in brackets a product or one left shift. Otherwise 0.
 */
static uint64_t constant_value(struct checker *c)
{
	uint64_t value, bits;

	if (!take(c, "(")) {
		value = scan_is_digit(peek(c)) ? strtoull(take_word(c).at, NULL, 0) : 0;
		return value <= UINT32_MAX ? value : 0;
	}

	const char *type = c->text.at;

	if (take_type(c))
		return names_narrow_type((struct scan){ type, c->text.at }) ? 0 : constant_value(c);
	value = constant_value(c);
	if (take(c, "<<"))
		value = (bits = constant_value(c)) && bits < 32 ? value << bits : 0;
	else
		while (value && value <= UINT32_MAX && take(c, "*"))
			value *= constant_value(c);
	return take(c, ")") && value <= UINT32_MAX ? value : 0;
}

static bool check_divisor(struct checker *c)
{
	struct checker again = *c;
	const char *start = c->text.at;

	if (!check_operand(c))
		return false;
	/* It groups these from the right, so what follows would join the divisor. */
	if (peek(c) && strchr("*/%", peek(c)))
		return refuse(c, "it may divide by zero");
	/* Kernel formats guard a division by a field with a condition. */
	if (c->conditions && memmem(start, (size_t)(c->text.at - start), "REC->", 5))
		return true;
	return (constant_value(&again) && peek(&again) != '[') ||
	       refuse(c, "it may divide by zero");
}

static bool take_binary_operator(struct checker *c)
{
	static const char operators[][3] = { "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
					     "<",  ">",	 "+",  "-",  "*",  "&",	 "|",  "^" };

	for (size_t i = 0; i < sizeof(operators) / sizeof(*operators); i++) {
		if (take(c, operators[i]))
			return true;
	}
	return false;
}

static bool check_branches(struct checker *c)
{
	c->conditions++;
	c->depth++;

	bool ok = check_expression(c) && expect(c, ":") && check_expression(c);

	c->depth--;
	c->conditions--;
	return ok;
}

static bool check_expression(struct checker *c)
{
	bool ok = check_operand(c);

	while (ok) {
		if (take(c, "/") || take(c, "%"))
			ok = check_divisor(c);
		else if (take_binary_operator(c))
			ok = check_operand(c);
		else
			return !take(c, "?") || check_branches(c);
	}
	return false;
}

const char *tep_bridge_check(const struct event_layout *layout)
{
	struct checker c = { layout, scan_of(layout->print_format, strlen(layout->print_format)) };

	if (layout->problem)
		return layout->problem;
	if (peek(&c) != '"')
		return "it does not start with a string";

	bool ok = check_strings(&c);

	while (ok && take(&c, ","))
		ok = check_expression(&c);
	if (ok && peek(&c))
		refuse(&c, "an argument is malformed");
	return c.problem;
}
