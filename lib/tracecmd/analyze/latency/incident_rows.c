// SPDX-License-Identifier: MIT
#include "analyze/latency/incident_rows.h"

#include "analyze/latency/cause.h"
#include "analyze/latency/incident_tables.h"
#include "analyze/selection.h"

static const char *report_command(const struct analysis_run *run, const struct model *model,
				  struct tcmd_rows *rows, const struct incident *incident)
{
	cleanup_buf struct buf command = {};
	uint32_t cpus[INCIDENT_CPUS];

	add_report_command(&command, model, run->cursor, incident->task->machine,
			   incident_moment(incident), cpus, incident_cpus(incident, cpus));
	return table_text(rows, buf_str(&command));
}

static void set_task(struct tcmd_rows *rows, union tcmd_cell *cells,
		     const struct incident *incident)
{
	table_set_task(rows, cells, incident->task);
	cells[TASK_COMM].text = table_text(rows, incident->task_name);
}

static int64_t prio_cell(int prio)
{
	return prio == UNKNOWN_PRIO ? UNKNOWN_INTEGER : prio;
}

static void fill_wait(struct tcmd_rows *rows, union tcmd_cell *row, const struct incident *incident)
{
	const struct thread_state *state = &incident->wait.state;
	const struct wakeup *wakeup = &incident->wait.wakeup;
	const struct culprits *culprits = &incident->parts[PART_QUEUE].culprits;

	row[WORST_PRIO].integer = prio_cell(incident->prio);
	row[WORST_LATENCY].number = incident->time;
	row[WORST_WOKEN_TS].number = incident->when.from_ts;
	row[WORST_RAN_TS].number = incident->when.to_ts;
	row[WORST_CPU].number = incident->cpu;
	row[WORST_RAN_CPU].number = state->next_cpu;
	row[WORST_INTERRUPT_TIME].number = state->interrupt_time;
	row[WORST_WAKER_PID].integer = wakeup->waker->pid;
	row[WORST_WAKER_COMM].text = table_text(rows, incident->wait.waker_name);
	row[WORST_WAKER_CPU].number = wakeup->cpu;
	row[WORST_WAKER_CONTEXT].text = context_level_names[wakeup->context];

	rows = result_table(rows->result, &latency_meanwhile);
	for (const struct culprit *culprit = culprits->items;
	     culprit < culprits->items + culprits->count; culprit++) {
		row = table_add(rows);
		row[MEANWHILE_PID].integer = culprit->pid;
		row[MEANWHILE_COMM].text = table_text(rows, culprit->name);
		row[MEANWHILE_PRIO].integer = prio_cell(culprit->prio);
		row[MEANWHILE_TIME].number = culprit->time;
	}
}

static void add_part(struct tcmd_result *result, const struct incident *incident,
		     enum timer_part which)
{
	static const char *const names[PARTS] = { "interrupt", "handler", "queue" };
	static const char *const titles[PARTS] = { "interrupt late by", "handler took",
						   "run queue took" };
	const struct incident_part *part = &incident->parts[which];
	struct tcmd_rows *rows = result_table(result, &latency_parts);
	union tcmd_cell *row = table_add(rows);
	bool has_handler = incident->parts[PART_HANDLER].time != UNKNOWN_TIME;

	row[PART_NAME].text = names[which];
	row[PART_TIME].number = part->time;
	row[PART_CPU].number = part->cpu;
	row[PART_TITLE].text = which != PART_QUEUE || has_handler ? titles[which] :
			       incident->timer.has_no_timer	  ? "noise took" :
								    "handler and run queue took";
	row[PART_IS_BLANK].number = which == PART_QUEUE && !has_handler &&
				    !incident->timer.has_no_timer && !part->culprits.count;

	rows = result_table(result, &latency_culprits);
	for (const struct culprit *culprit = part->culprits.items;
	     culprit < part->culprits.items + part->culprits.count; culprit++) {
		row = table_add(rows);
		row[CULPRIT_TYPE].text = table_text(rows, culprit->kind);
		row[CULPRIT_PID].integer = culprit->pid < 0 ? UNKNOWN_INTEGER : culprit->pid;
		row[CULPRIT_NAME].text = table_text(rows, culprit->name);
		row[CULPRIT_PRIO].integer =
			culprit->pid ? prio_cell(culprit->prio) : UNKNOWN_INTEGER;
		row[CULPRIT_CALL].text =
			table_text(rows, incident_culprit_call(incident, which, culprit));
		row[CULPRIT_TIME].number = culprit->time;
	}
}

static void fill_timer(struct tcmd_rows *rows, union tcmd_cell *row,
		       const struct incident *incident)
{
	row[LATEST_PRIO].integer = prio_cell(incident->prio);
	row[LATEST_NAME].text = table_text(rows, incident->source);
	row[LATEST_LATENCY].number = incident->time;
	row[LATEST_DUE_TS].number = incident->when.from_ts;
	row[LATEST_RAN_TS].number = incident->when.to_ts;
	row[LATEST_HAS_TIMER].number = !incident->timer.has_no_timer;
	for (enum timer_part which = 0; which < PARTS; which++)
		add_part(rows->result, incident, which);
}

static void fill_span(struct tcmd_rows *rows, union tcmd_cell *row, const struct incident *incident)
{
	row[LONGEST_NAME].text = table_text(rows, incident->source);
	row[LONGEST_LATENCY].number = incident->time;
	row[LONGEST_TS].number = incident->when.from_ts;
	row[LONGEST_END_TS].number = incident->when.to_ts;
	row[LONGEST_CPU].number = incident->cpu;
	row[LONGEST_OFF_CPU_TIME].number = incident->span.off_cpu_time;
}

void incident_add_rows(const struct analysis_run *run, const struct model *model,
		       const struct incident *incident, size_t rank)
{
	static const struct ranking {
		const struct table_def *table;
		size_t report_cell;
		void (*fill)(struct tcmd_rows *, union tcmd_cell *, const struct incident *);
	} waits = { &latency_worst, WORST_REPORT, fill_wait },
	  timers = { &latency_latest, LATEST_REPORT, fill_timer },
	  spans = { &latency_longest, LONGEST_REPORT, fill_span };
	const struct ranking *ranking = incident->kind == LATENCY_WAKEUP ? &waits :
					incident->kind == LATENCY_TIMER	 ? &timers :
									   &spans;
	struct tcmd_rows *rows = result_table(run->result, ranking->table);
	union tcmd_cell *row = table_add(rows);

	row[RANKED_RANK].number = rank;
	set_task(rows, row + RANKED_TASK, incident);
	row[ranking->report_cell].text = report_command(run, model, rows, incident);
	ranking->fill(rows, row, incident);
}

void incident_add_finding(const struct analysis_run *run, const struct model *model,
			  const struct incident *incident)
{
	struct tcmd_rows *rows = result_table(run->result, &latency_findings);
	union tcmd_cell *row = table_add(rows);
	cleanup_buf struct buf cause = {};

	incident_add_cause(&cause, incident, run->result->is_ns);
	row[FINDING_KIND].text = latency_kinds[incident->kind].name;
	set_task(rows, row + FINDING_TASK, incident);
	row[FINDING_PRIO].integer = prio_cell(incident->prio);
	row[FINDING_NAME].text = table_text(rows, incident->source);
	row[FINDING_LATENCY].number = incident->time;
	row[FINDING_TS].number = incident->when.from_ts;
	row[FINDING_END_TS].number = incident->when.to_ts;
	row[FINDING_CPU].number = incident->cpu;
	row[FINDING_CAUSE].text = table_text(rows, buf_str(&cause));
	row[FINDING_REPORT].text = report_command(run, model, rows, incident);
	if (rows->count == 1)
		table_add(result_table(run->result, &latency_moment))->text =
			row[FINDING_REPORT].text;
}
