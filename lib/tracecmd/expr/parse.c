// SPDX-License-Identifier: MIT
/* The grammar of a rule, by precedence climbing. Each step leaves its result as the last node. */
#include "base/list.h"
#include "expr/rule.h"

struct parser {
	struct filter_rule *rule;
	struct filter_token token;
	unsigned int nesting;
};

/*
 * C's order, but for "!": both stock and the kernel apply it to a whole test,
 * so that "!pid == 1" means "!(pid == 1)".
 */
enum {
	LEVEL_OR = 1,
	LEVEL_AND,
	LEVEL_TEST,
	LEVEL_UNARY = 11,
};

static const uint8_t levels[] = {
	[TOKEN_OR] = LEVEL_OR,	 [TOKEN_AND] = LEVEL_AND, [TOKEN_BIT_OR] = LEVEL_TEST,
	[TOKEN_BIT_XOR] = 4,	 [TOKEN_BIT_AND] = 5,	  [TOKEN_EQ] = 6,
	[TOKEN_NE] = 6,		 [TOKEN_GLOB] = 6,	  [TOKEN_REGEX] = 6,
	[TOKEN_NOT_REGEX] = 6,	 [TOKEN_LT] = 7,	  [TOKEN_LE] = 7,
	[TOKEN_GT] = 7,		 [TOKEN_GE] = 7,	  [TOKEN_SHIFT_LEFT] = 8,
	[TOKEN_SHIFT_RIGHT] = 8, [TOKEN_PLUS] = 9,	  [TOKEN_MINUS] = 9,
	[TOKEN_TIMES] = 10,	 [TOKEN_DIVIDE] = 10,	  [TOKEN_MODULO] = 10,
};

static struct tcmd_error *parse_expression(struct parser *p, unsigned int lowest);

#define fail(p, ...) filter_error((p)->rule->text, (p)->token.at, __VA_ARGS__)

static struct tcmd_error *advance(struct parser *p)
{
	return filter_next_token(p->rule->text, &p->token);
}

static uint32_t last_index(const struct parser *p)
{
	return (uint32_t)p->rule->nodes.count - 1;
}

static struct rule_node *last_node(const struct parser *p)
{
	return &p->rule->nodes.items[last_index(p)];
}

static struct tcmd_error *add_node(struct parser *p, struct rule_node node)
{
	if (p->rule->nodes.count == FILTER_MAX_NODES)
		return fail(p, "a rule may have at most %d terms", FILTER_MAX_NODES);
	return vec_push(&p->rule->nodes, node) ? NULL : error_nomem();
}

static struct tcmd_error *read_number(struct parser *p, struct rule_node *node)
{
	const char *start = p->rule->text + p->token.at;
	char *end;

	errno = 0;
	node->number = strtoull(start, &end, 0);
	if (end != start + p->token.length)
		return fail(p, "malformed number");
	return errno ? fail(p, "this number does not fit in 64 bits") : NULL;
}

/* A backslash escapes only the quote; the others belong to globs and regular expressions. */
static struct tcmd_error *read_string(struct parser *p, struct rule_node *node)
{
	const char *quote = p->rule->text + p->token.at, *end = quote + p->token.length - 1;

	node->text = calloc(1, p->token.length);
	if (!node->text)
		return error_nomem();
	for (const char *c = quote + 1; c < end; c++) {
		if (*c == '\\' && *++c != *quote)
			node->text[node->length++] = '\\';
		node->text[node->length++] = *c;
	}
	return NULL;
}

static bool cut_suffix(struct rule_node *node, const char *suffix)
{
	size_t length = strlen(suffix);

	if (node->length <= length || !str_equal(node->text + node->length - length, suffix))
		return false;
	node->length -= length;
	node->text[node->length] = '\0';
	return true;
}

static struct tcmd_error *read_name(struct parser *p, struct rule_node *node)
{
	node->length = p->token.length;
	node->text = strndup(p->rule->text + p->token.at, node->length);
	if (!node->text)
		return error_nomem();
	node->as_function = cut_suffix(node, ".function");
	cut_suffix(node, ".ustring");
	return NULL;
}

static bool read_cpu(const char **text, unsigned long *ret)
{
	char *end;

	*ret = strtoul(*text, &end, 10);
	if (end == *text || *ret >= FILTER_MAX_CPUS)
		return false;
	*text = end + strspn(end, " ");
	return true;
}

static struct tcmd_error *read_cpus(struct parser *p, struct rule_node *node)
{
	const char *at = strchr(p->rule->text + p->token.at, '{');

	node->cpus = calloc(1, FILTER_MAX_CPUS / 8);
	if (!node->cpus)
		return error_nomem();
	do {
		unsigned long first, last;

		at++;
		if (!read_cpu(&at, &first))
			break;
		last = first;
		if (*at == '-' && (at++, !read_cpu(&at, &last) || last < first))
			break;
		for (; first <= last; first++)
			node->cpus[first / 8] |= 1U << (first % 8);
		if (*at == '}')
			return NULL;
	} while (*at == ',');
	return fail(p, "expected a list such as CPUS{0,2-4}, below %d", FILTER_MAX_CPUS);
}

static struct tcmd_error *parse_leaf(struct parser *p,
				     struct tcmd_error *(*fill)(struct parser *,
								struct rule_node *))
{
	TRY(add_node(p, (struct rule_node){ .kind = p->token.kind, .at = p->token.at }));
	TRY(fill(p, last_node(p)));
	return advance(p);
}

static struct tcmd_error *parse_nested(struct parser *p, unsigned int lowest)
{
	if (++p->nesting > FILTER_MAX_NESTING)
		return fail(p, "a rule may nest at most %d levels deep", FILTER_MAX_NESTING);
	TRY(advance(p));
	TRY(parse_expression(p, lowest));
	p->nesting--;
	return NULL;
}

static struct tcmd_error *parse_operand(struct parser *p)
{
	struct rule_node node = { .kind = p->token.kind, .at = p->token.at };

	switch (node.kind) {
	case TOKEN_NAME:
		return parse_leaf(p, read_name);
	case TOKEN_NUMBER:
		return parse_leaf(p, read_number);
	case TOKEN_STRING:
		return parse_leaf(p, read_string);
	case TOKEN_CPUS:
		return parse_leaf(p, read_cpus);
	case TOKEN_OPEN:
		TRY(parse_nested(p, LEVEL_OR));
		return p->token.kind == TOKEN_CLOSE ? advance(p) : fail(p, "expected ')'");
	case TOKEN_NOT:
		TRY(parse_nested(p, LEVEL_TEST));
		node.left = last_index(p);
		return add_node(p, node);
	case TOKEN_MINUS:
		TRY(add_node(p, (struct rule_node){ .kind = TOKEN_NUMBER, .at = node.at }));
		node.left = last_index(p);
		TRY(parse_nested(p, LEVEL_UNARY));
		node.right = last_index(p);
		return add_node(p, node);
	default:
		return fail(p, "expected a field, a number or a string");
	}
}

/* Settles what the operator makes of its right operand. */
static struct tcmd_error *finish_right(struct parser *p, const struct rule_node *op)
{
	struct rule_node *right = last_node(p);
	bool is_regex = op->kind == TOKEN_REGEX || op->kind == TOKEN_NOT_REGEX;

	/* The kernel writes "call_site.function == vfs_read" without quotes. */
	if (p->rule->nodes.items[op->left].as_function && right->kind == TOKEN_NAME &&
	    !right->as_function)
		right->kind = TOKEN_STRING;
	if ((is_regex || op->kind == TOKEN_GLOB) && right->kind != TOKEN_STRING)
		return filter_error(p->rule->text, right->at, "expected a pattern in quotes");
	if (is_regex)
		return filter_regex_create(p->rule->text, right->at, right->text, &right->regex);
	return NULL;
}

static struct tcmd_error *parse_expression(struct parser *p, unsigned int lowest)
{
	TRY(parse_operand(p));
	while (levels[p->token.kind] >= lowest) {
		struct rule_node op = { .kind = p->token.kind,
					.at = p->token.at,
					.left = last_index(p) };

		TRY(advance(p));
		TRY(parse_expression(p, levels[op.kind] + 1));
		TRY(finish_right(p, &op));
		op.right = last_index(p);
		TRY(add_node(p, op));
	}
	return NULL;
}

static struct tcmd_error *parse_events(struct filter_rule *rule, size_t end)
{
	for (size_t from = 0, to; from <= end; from = to + 1) {
		to = from + strcspn(rule->text + from, ",:");
		if (from && str_skip_blanks(rule->text + from) == rule->text + to)
			continue;

		struct event_pattern *pattern = vec_add(&rule->events);

		if (!pattern)
			return error_nomem();
		TRY(event_pattern_init(pattern, rule->text, from, to));
	}
	return NULL;
}

struct tcmd_error *filter_rule_parse(struct filter_rule *rule)
{
	size_t colon = strcspn(rule->text, ":");
	struct parser p = { .rule = rule, .token = { .at = colon, .length = 1 } };

	TRY(parse_events(rule, colon));
	if (!rule->text[colon])
		return NULL;
	TRY(advance(&p));
	TRY(parse_expression(&p, LEVEL_OR));
	if (p.token.kind == TOKEN_CLOSE)
		return fail(&p, "this ')' closes nothing");
	return p.token.kind == TOKEN_END ? NULL : fail(&p, "expected an operator");
}
