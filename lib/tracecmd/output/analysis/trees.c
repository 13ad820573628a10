// SPDX-License-Identifier: MIT
/* The two analyses that draw call trees, hist and profile, in stock's layouts. */
#include "private/trees.h"

#include "analyze/hist.h"
#include "analyze/profile/profile.h"
#include "base/opts.h"
#include "analyze/humanize.h"

struct tree {
	struct buf *out;
	const struct call_node *nodes;
	const struct tcmd_catalog *catalog;
	/* Draws the first lines of a branch. */
	void (*branch)(struct tree *tree, const struct call_node *node,
		       const struct call_node *parent);
	bool shows_addresses;
	const char *frame_indent, *level_indent;
	struct buf margin; /* what begins each line */
};

static void add_frame(struct tree *tree, const struct call_node *node)
{
	humanize_add_symbol(tree->out, tree->catalog, node->address);
	if (tree->shows_addresses)
		buf_printf(tree->out, " (0x%" PRIx64 ")", node->address);
}

static bool has_one_way_on(const struct tree *tree, const struct call_node *node)
{
	const struct call_node *child = &tree->nodes[node->first_child];

	return node->first_child && child->tally.count == node->tally.count;
}

/* A run of frames that every chain shares is a plain list; only choices branch. */
static void draw_branches(struct tree *tree, const struct call_node *parent)
{
	size_t margin_bytes = tree->margin.len;

	for (uint32_t i = parent->first_child; i; i = tree->nodes[i].next_sibling) {
		const struct call_node *node = &tree->nodes[i];

		buf_printf(tree->out, "%s|\n", buf_str(&tree->margin));
		tree->branch(tree, node, parent);
		buf_add_char(&tree->margin, node->next_sibling ? '|' : ' ');
		while (has_one_way_on(tree, node)) {
			node = &tree->nodes[node->first_child];
			buf_printf(tree->out, "%s%s", buf_str(&tree->margin), tree->frame_indent);
			add_frame(tree, node);
			buf_add_char(tree->out, '\n');
		}
		buf_add_str(&tree->margin, tree->level_indent);
		draw_branches(tree, node);
		tree->margin.len = margin_bytes;
	}
}

static void draw_tree(struct tree *tree, uint32_t root, size_t indent)
{
	if (!root)
		return;
	buf_fill(&tree->margin, ' ', indent);
	draw_branches(tree, &tree->nodes[root]);
	tree->out->failed |= tree->margin.failed;
	buf_deinit(&tree->margin);
}

static void hist_branch(struct tree *tree, const struct call_node *node,
			const struct call_node *parent)
{
	buf_printf(tree->out, "%s|--%%%.2f-- ", buf_str(&tree->margin),
		   100.0 * (double)node->tally.count / (double)parent->tally.count);
	add_frame(tree, node);
	buf_printf(tree->out, "  # %" PRIu64 "\n", node->tally.count);
}

static void add_hist_entry(struct buf *out, const struct hist *hist, const struct hist_entry *entry)
{
	struct tree tree = {
		out,	     hist->forest.nodes.items,	   entry->event->catalog,
		hist_branch, .frame_indent = "          ", .level_indent = "            "
	};
	const char *star = entry->function ? "" : "*";
	cleanup_buf struct buf name = {};

	if (entry->function)
		humanize_add_symbol(&name, tree.catalog, entry->function);
	else
		buf_add_str(&name, humanize_name(entry->event->name).text);

	buf_printf(out, "  %%%3.2f ", 100.0 * (double)entry->count / (double)hist->total);
	if (hist->merge_tasks)
		buf_add_str(out, "<all pids>");
	else
		buf_printf(out, " (%d) %s", entry->task.pid, humanize_name(entry->task.comm).text);
	buf_printf(out, " %30s #%" PRIu64 "\n         |\n         --- %s%s%s\n", buf_str(&name),
		   entry->count, star, buf_str(&name), star);
	draw_tree(&tree, entry->callers, 12);
	buf_add_char(out, '\n');
}

struct tcmd_error *tcmd_hist(struct tcmd_cursor *cursor, const struct tcmd_hist_opts *given, int fd)
{
	__attribute__((cleanup(hist_deinit))) struct hist hist = {};
	cleanup_buf struct buf out = {};
	struct tcmd_hist_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	hist.merge_tasks = opts.merge_tasks;
	TRY(hist_gather(&hist, cursor));
	for (struct hist_entry **entry = hist.entries; *entry && (*entry)->count; entry++) {
		add_hist_entry(&out, &hist, *entry);
		TRY(humanize_flush(&out, fd));
	}
	return tcmd_cursor_error(cursor);
}

static void add_extreme(struct buf *out, const char *label, uint64_t time, uint64_t ts)
{
	buf_printf(out, "%s%" PRIu64 "(ts:%llu.%06llu)", label, time, ts / NS_PER_S,
		   ts % NS_PER_S / NS_PER_US);
}

static void profile_branch(struct tree *tree, const struct call_node *node,
			   const struct call_node *parent)
{
	const struct time_tally *tally = &node->tally;
	double share = parent->tally.total ? (double)tally->total / (double)parent->tally.total :
					     (double)tally->count / (double)parent->tally.count;

	buf_printf(tree->out, "%s+ ", buf_str(&tree->margin));
	add_frame(tree, node);
	buf_printf(tree->out, "\n%s%c   %.0f%% (%" PRIu64 ")", buf_str(&tree->margin),
		   node->next_sibling ? '|' : ' ', 100 * share, tally->count);
	if (tally->total) {
		buf_printf(tree->out, " time:%" PRIu64, tally->total);
		add_extreme(tree->out, " max:", tally->max, tally->max_ts);
		add_extreme(tree->out, " min:", tally->min, tally->min_ts);
		buf_printf(tree->out, " avg:%" PRIu64, tally->total / tally->count);
	}
	buf_add_char(tree->out, '\n');
}

static void add_state(struct buf *out, const struct tcmd_event *event, uint64_t state)
{
	if (!state)
		buf_add_char(out, 'R');
	while (state) {
		uint64_t bit = state & -state;
		struct field_span letter = format_name_of(event, bit);

		if (letter.length)
			quote_printable(out, letter.data, letter.length);
		else
			buf_printf(out, "0x%" PRIx64, bit);
		state &= ~bit;
		buf_add_str(out, state ? "|" : "");
	}
}

static void add_profile_label(struct buf *out, const struct profile_entry *entry)
{
	const struct tcmd_event *event = entry->event;

	if (event->role == EVENT_ROLE_FUNCTION || event->role == EVENT_ROLE_GRAPH_ENTRY) {
		buf_add_str(out, "func: ");
		humanize_add_symbol(out, event->catalog, entry->value);
		buf_add_str(out, "()");
		return;
	}
	buf_printf(out, "%s:", humanize_name(event->name).text);
	if (event->role == EVENT_ROLE_SWITCH)
		add_state(out, event, entry->value);
	else if (str_has_prefix(event->name, "softirq_") && softirq_name(entry->value))
		buf_add_str(out, softirq_name(entry->value));
	else if (str_equal(event->name, "sys_enter"))
		buf_printf(out, "%" PRId64, (int64_t)entry->value);
	else
		buf_printf(out, "0x%" PRIx64, entry->value);
}

static void add_profile_entry(struct buf *out, const struct profile *profile,
			      const struct profile_entry *entry)
{
	struct tree tree = { out,
			     profile->forest.nodes.items,
			     entry->event->catalog,
			     profile_branch,
			     .shows_addresses = true,
			     .frame_indent = "    ",
			     .level_indent = "     " };
	const struct time_tally *tally = &entry->tally;

	buf_add_str(out, "  Event: ");
	add_profile_label(out, entry);
	buf_printf(out, " (%" PRIu64 ")", tally->count);
	if (entry->is_timed) {
		buf_printf(out, " Total: %" PRIu64 " Avg: %" PRIu64, tally->total,
			   tally->total / tally->count);
		add_extreme(out, " Max: ", tally->max, tally->max_ts);
		add_extreme(out, " Min:", tally->min, tally->min_ts);
	}
	buf_add_char(out, '\n');
	draw_tree(&tree, entry->stacks, 10);
}

static void add_owner(struct buf *out, const struct profile_owner *owner)
{
	if (owner->kind == OWNER_GLOBAL)
		buf_add_str(out, "Global Events\n");
	else if (owner->kind == OWNER_CPU)
		buf_printf(out, "Global CPU[%d] Events\n", owner->task.pid);
	else if (owner->kind == OWNER_TASK)
		buf_printf(out, "\ntask: %s\n",
			   humanize_task(owner->task.comm, owner->task.pid).text);
	else
		buf_printf(out, "\ngroup: %s\n", humanize_name(owner->task.comm).text);
}

struct tcmd_error *tcmd_profile(struct tcmd_cursor *cursor, const struct tcmd_profile_opts *given,
				int fd)
{
	__attribute__((cleanup(profile_deinit))) struct profile profile = {};
	const struct profile_owner *owner = NULL;
	cleanup_buf struct buf out = {};
	struct tcmd_profile_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	TRY(profile_gather(&profile, cursor, &opts));
	for (struct profile_entry **entry = profile.entries; *entry; entry++) {
		if ((*entry)->owner != owner) {
			TRY(humanize_flush(&out, fd));
			owner = (*entry)->owner;
			add_owner(&out, owner);
		}
		add_profile_entry(&out, &profile, *entry);
	}
	if (profile.left_out)
		buf_printf(&out, "\n%" PRIu64 " spans were left out for crossing lost events\n",
			   profile.left_out);
	return humanize_flush(&out, fd) ?: tcmd_cursor_error(cursor);
}
