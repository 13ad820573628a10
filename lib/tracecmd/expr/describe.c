// SPDX-License-Identifier: MIT
/* Shows how a filter was understood, event by event. */
#include <tracereel/filter.h>

#include "base/io.h"
#include "base/quote.h"
#include "expr/program.h"
#include "private/filter.h"

static void describe_node(const struct filter_binder *binder, uint32_t index, struct buf *out);

static void describe_operand(const struct filter_binder *binder, uint32_t index, struct buf *out)
{
	bool is_leaf = binder->rule->nodes.items[index].kind <= TOKEN_CPUS;

	buf_add_str(out, is_leaf ? "" : "(");
	describe_node(binder, index, out);
	buf_add_str(out, is_leaf ? "" : ")");
}

static void describe_node(const struct filter_binder *binder, uint32_t index, struct buf *out)
{
	const struct rule_node *node = &binder->rule->nodes.items[index];
	struct filter_token token = { .at = node->at };

	/* The rule has been parsed, so its tokens can be read again. */
	tcmd_error_destroy(filter_next_token(binder->rule->text, &token));
	if (!binder->reports[index].bound) {
		buf_add_str(out, "FALSE");
	} else if (node->kind <= TOKEN_CPUS) {
		buf_add(out, binder->rule->text + token.at, token.length);
	} else if (node->kind == TOKEN_NOT) {
		buf_add_char(out, '!');
		describe_operand(binder, node->left, out);
	} else if (node->kind == TOKEN_MINUS &&
		   binder->rule->nodes.items[node->left].at == node->at) {
		buf_add_char(out, '-');
		describe_operand(binder, node->right, out);
	} else {
		describe_operand(binder, node->left, out);
		buf_printf(out, " %.*s ", (int)token.length, binder->rule->text + token.at);
		describe_operand(binder, node->right, out);
	}
}

static void describe_rule(const struct filter_rule *rule, struct filter_program *program,
			  struct buf *out)
{
	cleanup_free struct node_report *reports = calloc(rule->nodes.count + 1, sizeof(*reports));
	struct filter_binder binder;

	out->failed |= !reports;
	filter_binder_init(&binder, program, rule, reports);
	for (size_t i = 0; reports && i < program->catalog->event_count; i++) {
		const struct tcmd_event *event = &program->catalog->events[i];

		if (!filter_rule_selects(rule, event))
			continue;
		memset(reports, 0, rule->nodes.count * sizeof(*reports));

		uint32_t test = filter_bind(&binder, event);

		buf_printf(out, " '%s: ", event->name);
		if (test <= OP_TRUE)
			buf_add_str(out, test == OP_TRUE ? "TRUE" : "FALSE");
		else
			describe_node(&binder, (uint32_t)rule->nodes.count - 1, out);
		buf_add_str(out, "'\n");
	}
}

struct tcmd_error *tcmd_filter_describe(const struct tcmd_filter *filter,
					const struct tcmd_catalog *catalog, int fd)
{
	cleanup_buf struct buf out = {};
	struct filter_program program;

	filter_program_init(&program, catalog);
	vec_for_each(rule, &filter->rules) {
		if ((*rule)->kind == RULE_EXPRESSION)
			describe_rule(*rule, &program, &out);
	}
	vec_deinit(&program.ops);
	quote_controls(&out, 0, true);
	if (program.failed || out.failed)
		return error_nomem();
	return io_write(fd, out.data, out.len, "the output");
}
