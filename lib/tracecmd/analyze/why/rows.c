// SPDX-License-Identifier: MIT
#include "analyze/why/rows.h"

#include "analyze/why/tables.h"

/* A cause below this share is counted with those of other tasks of its name. */
#define OWN_ROW_SHARE 0.02

struct filler {
	struct model *model;
	struct history *history;
	struct tcmd_rows *steps, *causes;
	uint64_t whole, least;
	uint64_t step_count;
};

static void fill_part(const struct filler *filler, struct tcmd_rows *rows, union tcmd_cell *row,
		      const struct part *part)
{
	const struct label *label = &part->key;
	bool has_cpu = label->state == STATE_RUNNING || label->state == STATE_RUNNABLE;

	if (label->task) {
		row[PART_PID].integer = part_task(part)->pid;
		row[PART_COMM].text = table_text(rows, part_task(part)->name);
	}
	row[PART_CAUSE].text = cause_names[label->cause];
	row[PART_CAUSE_INDEX].number = label->cause;
	row[PART_TIME].number = part->time;
	row[PART_SHARE].real = (double)part->time / (double)filler->whole;
	if (!part->count)
		return;
	row[PART_STATE].text = label->cause == CAUSE_BIRTH ? NULL : state_kind_names[label->state];
	row[PART_CALL].text = table_text(rows, key_pointer(label->call));
	row[PART_SOURCE].text = table_text(rows, key_pointer(label->source));
	if (has_cpu && part->cpu != UNKNOWN_CPU)
		row[PART_CPU].number = part->cpu;
	if (label->cause == CAUSE_BUSY_CPU && part->prio != UNKNOWN_PRIO)
		row[PART_PRIO].integer = part->prio;
	row[PART_COUNT].number = part->count;
	row[PART_TS].number = part->longest.from_ts;
	row[PART_END_TS].number = part->longest.to_ts;
}

/* Every sleep's stack begins in the tracer and the scheduler. */
static unsigned int first_telling_frame(struct model *model, const struct stack *stack)
{
	unsigned int first = 0;

	for (unsigned int i = 0; i < stack->kernel_count; i++) {
		const char *name = model_frame_name(model, stack, i);

		if (str_equal(name, "__schedule") || str_equal(name, "schedule") ||
		    (i == first && i && str_has_prefix(name, "schedule_")))
			first = i + 1;
	}
	return first;
}

/* Nor does the way into a system call tell anything. */
static bool is_entry_code(const char *frame)
{
	static const char *const prefixes[] = { "do_syscall_", "entry_SYSCALL", "x64_sys_call",
						"el0",	       "do_el0_",	"invoke_syscall" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (str_has_prefix(frame, prefixes[i]))
			return true;
	}
	return false;
}

static const char *stack_text(const struct filler *filler, const struct stack *stack)
{
	cleanup_buf struct buf text = {};

	for (unsigned int i = first_telling_frame(filler->model, stack); i < stack->count; i++) {
		const char *frame = model_frame_name(filler->model, stack, i);

		if (i >= stack->kernel_count || !is_entry_code(frame))
			buf_printf(&text, "%s%s", text.len ? "\n" : "", frame);
	}
	return text.len ? table_text(filler->steps, buf_str(&text)) : NULL;
}

static int compare_parts(const void *a, const void *b)
{
	const struct part *first = a, *second = b;

	return descending(first->time, second->time) ?:
		       ascending(first->longest.from_ts, second->longest.from_ts);
}

static int compare_part_pointers(const void *a, const void *b)
{
	return compare_parts(*(struct part *const *)a, *(struct part *const *)b);
}

struct place {
	uint64_t parent_step, depth;
	bool is_on_path;
};

static uint64_t add_step(struct filler *filler, const struct part *part, struct place place)
{
	const struct task *other = key_pointer(part->key.other);
	union tcmd_cell *row = table_add(filler->steps);

	fill_part(filler, filler->steps, row, part);
	row[STEP_NUMBER].number = ++filler->step_count;
	row[STEP_PARENT].number = place.parent_step;
	row[STEP_DEPTH].number = place.depth;
	row[STEP_ON_PATH].number = place.is_on_path;
	if (other) {
		row[STEP_BY_PID].integer = other->pid;
		row[STEP_BY_COMM].text = table_text(filler->steps, other->name);
	}
	if (part->stack)
		row[STEP_STACK].text = stack_text(filler, part->stack);
	return filler->step_count;
}

/* The longest first. Those of a part add up to it, unless it has none worth showing. */
static void add_steps(struct filler *filler, const struct part *parent, struct place place)
{
	VEC(struct part *) children = {};
	struct part rest = { .key.cause = CAUSE_OTHER, .time = parent->time };

	for (struct part *child = parent->first_child; child; child = child->next) {
		if (!vec_push(&children, child))
			model_fail(filler->model);
	}
	if (children.count)
		qsort((void *)children.items, children.count, sizeof(struct part *),
		      compare_part_pointers);
	for (size_t i = 0; i < children.count; i++) {
		const struct part *child = children.items[i];
		/* The path goes on to its end, and one part is no longer than "other". */
		bool is_shown = child->time >= filler->least || (!i && place.is_on_path) ||
				child->time == rest.time;

		if (!is_shown)
			break;
		place.is_on_path &= !i;

		uint64_t step = add_step(filler, child, place);

		if (child->time >= filler->least || place.is_on_path)
			add_steps(filler, child,
				  (struct place){ step, place.depth + 1, place.is_on_path });
		rest.time -= child->time;
	}
	place.is_on_path = false;
	if (rest.time && rest.time != parent->time)
		add_step(filler, &rest, place);
	vec_deinit(&children);
}

/* Hundreds of short compilers are one cause. */
struct cause_group {
	struct part part;
	const struct part *first; /* of its leaves */
	uint64_t task_count;
};

static void join(struct cause_group *group, const struct part *leaf)
{
	struct part *sum = &group->part;
	struct label key = sum->key;

	if (!group->task_count++) {
		*sum = *leaf;
		sum->key = key;
		group->first = leaf;
		return;
	}
	sum->time += leaf->time;
	sum->count += leaf->count;
	if (sum->cpu != leaf->cpu)
		sum->cpu = UNKNOWN_CPU;
	if (sum->prio != leaf->prio)
		sum->prio = UNKNOWN_PRIO;
	if (window_length(leaf->longest) > window_length(sum->longest))
		sum->longest = leaf->longest;
}

static uint32_t group_of(const struct filler *filler, const struct task *task)
{
	uint32_t known = history_of(filler->history, task)->group;

	return known ? known - 1 : task_group(&filler->history->groups, task);
}

static void name_culprit(const struct filler *filler, union tcmd_cell *row,
			 const struct cause_group *cause)
{
	const struct task_groups *groups = &filler->history->groups;
	const struct task *task = part_task(&cause->part);
	union tcmd_cell cells[GROUP_CELLS] = { [TASK_PID].integer = UNKNOWN_INTEGER };
	cleanup_buf struct buf who = {};

	row[CAUSE_ROW_TASKS].number = cause->task_count;
	if (groups->by != BY_THREAD) {
		table_set_group(filler->causes, cells, groups, group_of(filler, task));
		row[PART_PID] = cells[TASK_PID];
		row[PART_COMM] = cells[TASK_COMM];
		row[CAUSE_ROW_CGROUP] = cells[GROUP_CGROUP];
		buf_add_str(&who, humanize_group(filler->causes, cells).text);
	} else if (cause->task_count > 1) {
		row[PART_PID].integer = UNKNOWN_INTEGER;
		buf_printf(&who, "%" PRIu64 " tasks called %s", cause->task_count,
			   humanize_name(task->name).text);
	} else {
		buf_add_str(&who, humanize_task(task->name, task->pid).text);
	}
	row[CAUSE_ROW_WHO].text = table_text(filler->causes, buf_str(&who));
}

static void add_causes(struct filler *filler, struct explanation *explanation)
{
	__attribute__((cleanup(group_by_deinit))) struct group_by groups = {
		SLAB_OF(struct cause_group), sizeof(struct label) / sizeof(uint64_t)
	};
	struct part rest = { .key.cause = CAUSE_OTHER, .time = filler->whole };
	const struct part *leaf;

	group_by_for_each(leaf, &explanation->leaves) {
		struct label label = leaf->key;

		if (filler->history->groups.by != BY_THREAD)
			label.task = group_of(filler, part_task(leaf));
		else if ((double)leaf->time < OWN_ROW_SHARE * (double)filler->whole)
			label.task = (uintptr_t)model_intern(filler->model, part_task(leaf)->name,
							     SIZE_MAX);

		struct cause_group *group = group_by_get(&groups, &label);

		if (!group)
			return model_fail(filler->model);
		join(group, leaf);
	}

	cleanup_free struct cause_group **sorted = (void *)group_by_sorted(&groups, compare_parts);
	uint64_t place = 0;

	if (!sorted)
		return model_fail(filler->model);
	for (; sorted[place] && (!place || sorted[place]->part.time >= filler->least); place++) {
		struct part *part = &sorted[place]->part;
		union tcmd_cell *row = table_add(filler->causes);

		part->key = sorted[place]->first->key;
		fill_part(filler, filler->causes, row, part);
		name_culprit(filler, row, sorted[place]);
		row[CAUSE_ROW_PLACE].number = place;
		rest.time -= part->time;
	}
	if (rest.time) {
		union tcmd_cell *row = table_add(filler->causes);

		fill_part(filler, filler->causes, row, &rest);
		row[CAUSE_ROW_PLACE].number = place;
	}
}

void rows_add_finding(const struct analysis_run *run, struct subjects *subjects,
		      const struct subject *subject, struct explanation *explanation,
		      double min_share)
{
	static const char *const kinds[] = { "stall", "span", "task" };
	struct tcmd_rows *rows = result_table(run->result, &why_findings);
	struct filler filler = { subjects->history->model, subjects->history,
				 result_table(run->result, &why_steps),
				 result_table(run->result, &why_causes),
				 window_length(subject->when) };
	union tcmd_cell *row = table_add(rows);
	cleanup_buf struct buf command = {};

	add_report_command(&command, filler.model, run->cursor, subject->task->machine,
			   subject->when, NULL, 0);
	row[FINDING_RANK].number = rows->count;
	row[FINDING_KIND].text = kinds[subjects->kind];
	row[FINDING_NAME].text = table_text(rows, subject->name);
	table_set_task(rows, row + FINDING_TASK, subject->task);
	row[FINDING_TS].number = subject->when.from_ts;
	row[FINDING_END_TS].number = subject->when.to_ts;
	row[FINDING_DURATION].number = filler.whole;
	for (int state = 0; state < STATE_KINDS; state++) {
		if (explanation->by_state[state] || !explanation->by_state[STATE_UNKNOWN])
			row[FINDING_STATES + state].number = explanation->by_state[state];
	}
	if (subjects->kind == SUBJECT_SPAN) {
		row[FINDING_AMONG].number = subjects->lengths.count;
		row[FINDING_MEDIAN].number = distribution_percentile(&subjects->lengths, 500);
	}
	row[FINDING_REPORT].text = table_text(rows, buf_str(&command));
	filler.least = (uint64_t)(min_share * (double)filler.whole);
	add_steps(&filler, &explanation->root, (struct place){ UNKNOWN_NUMBER, 0, true });
	add_causes(&filler, explanation);
}
