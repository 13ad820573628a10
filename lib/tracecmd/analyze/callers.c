// SPDX-License-Identifier: MIT
#include "analyze/callers.h"

void time_tally_add(struct time_tally *tally, struct time_tally more)
{
	if (!tally->count || more.min < tally->min) {
		tally->min = more.min;
		tally->min_ts = more.min_ts;
	}
	if (!tally->count || more.max > tally->max) {
		tally->max = more.max;
		tally->max_ts = more.max_ts;
	}
	tally->count += more.count;
	tally->total += more.total;
}

void time_tally_fill(const struct time_tally *tally, union tcmd_cell *cells)
{
	cells[TIMES_TOTAL].number = tally->total;
	cells[TIMES_MIN].number = tally->min;
	cells[TIMES_MIN_TS].number = tally->min_ts;
	cells[TIMES_MAX].number = tally->max;
	cells[TIMES_MAX_TS].number = tally->max_ts;
}

static struct caller *get(struct callers *callers, const void *callee, const char *name,
			  uint64_t address)
{
	struct caller wanted = { { (uintptr_t)callee, (uintptr_t)name, address } };
	struct caller *caller = group_by_get(&callers->nodes, &wanted);

	if (!caller)
		model_fail(callers->model);
	return caller;
}

struct caller *callers_root(struct callers *callers, const void *subject)
{
	return get(callers, subject, NULL, 0);
}

struct caller *callers_add(struct callers *callers, struct caller *callee, const char *name,
			   uint64_t address, struct time_tally tally)
{
	struct caller *caller = callee ? get(callers, callee, name, address) : NULL;

	if (!caller)
		return NULL;
	if (!caller->tally.count) {
		caller->next = callee->first_caller;
		callee->first_caller = caller;
	}
	time_tally_add(&caller->tally, tally);
	return caller;
}

void callers_add_stack(struct callers *callers, struct caller *root, const struct stack *stack,
		       unsigned int first, bool by_address, struct time_tally tally)
{
	for (unsigned int i = first; i < stack->count; i++)
		root = callers_add(callers, root, model_frame_name(callers->model, stack, i),
				   by_address && i < stack->kernel_count ? stack->frames[i] : 0,
				   tally);
}

static const char *name_of(const struct caller *caller)
{
	return key_pointer(caller->key.name);
}

static int compare_callers(const void *a, const void *b)
{
	const struct caller *x = *(void *const *)a, *y = *(void *const *)b;

	return descending(x->tally.total, y->tally.total)	  ?:
		       descending(x->tally.count, y->tally.count) ?:
		       ascending(x->key.address, y->key.address)  ?:
								    strcmp(name_of(x), name_of(y));
}

static double share_of(const struct time_tally *part, const struct time_tally *whole)
{
	return whole->total ? (double)part->total / (double)whole->total :
			      (double)part->count / (double)whole->count;
}

static void add_rows(struct callers *callers, const struct caller *callee,
		     const struct time_tally *whole, uint64_t callee_row, struct tcmd_rows *rows)
{
	VEC(const struct caller *) all = {};

	for (const struct caller *caller = callee->first_caller; caller; caller = caller->next) {
		if (!vec_push(&all, caller))
			model_fail(callers->model);
	}
	if (all.count > 1)
		qsort(all.items, all.count, sizeof(void *), compare_callers);
	for (size_t i = 0; i < all.count; i++) {
		const struct caller *caller = all.items[i];
		union tcmd_cell *row = table_add(rows);

		row[CALLER_NODE].number = rows->count - 1;
		row[CALLER_CALLEE].number = callee_row;
		row[CALLER_FUNCTION].text = table_text(rows, name_of(caller));
		row[CALLER_COUNT].number = caller->tally.count;
		row[CALLER_SHARE].real = share_of(&caller->tally, whole);
		row[CALLER_IS_BRANCH].number =
			callee_row == UNKNOWN_NUMBER || caller->tally.count != whole->count;
		row[CALLER_IS_LAST].number = i + 1 == all.count;
		if (rows->cell_count > CALLER_ADDRESS && caller->key.address)
			row[CALLER_ADDRESS].number = caller->key.address;
		if (rows->cell_count > CALLER_TIMES && caller->tally.total)
			time_tally_fill(&caller->tally, row + CALLER_TIMES);
		add_rows(callers, caller, &caller->tally, rows->count - 1, rows);
	}
	vec_deinit(&all);
}

void callers_add_rows(struct callers *callers, const void *subject, struct time_tally whole,
		      struct tcmd_rows *rows)
{
	const struct caller *root =
		group_by_find(&callers->nodes, &(struct caller){ { (uintptr_t)subject } });

	if (root)
		add_rows(callers, root, &whole, UNKNOWN_NUMBER, rows);
}

/* The branch that holds the callers of @row. */
static void add_branch_marks(struct buf *out, const struct tcmd_rows *rows, uint64_t row,
			     const char *level_indent, bool is_in_run)
{
	union tcmd_cell cells[MAX_COLUMNS];

	if (row == UNKNOWN_NUMBER)
		return;
	while (!table_read(rows, (size_t)row, cells)[CALLER_IS_BRANCH].number)
		row = cells[CALLER_CALLEE].number;
	add_branch_marks(out, rows, cells[CALLER_CALLEE].number, level_indent, false);
	buf_add_char(out, cells[CALLER_IS_LAST].number ? ' ' : '|');
	buf_add_str(out, is_in_run ? "" : level_indent);
}

void callers_add_margin(struct buf *out, const struct tcmd_rows *rows, size_t row, size_t indent,
			const char *level_indent)
{
	const union tcmd_cell *cells = table_row(rows, row);

	buf_fill(out, ' ', indent);
	add_branch_marks(out, rows, cells[CALLER_CALLEE].number, level_indent,
			 !cells[CALLER_IS_BRANCH].number);
}
