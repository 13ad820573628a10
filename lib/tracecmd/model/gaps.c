// SPDX-License-Identifier: MIT
/* Gaps in what is known. Each cuts whatever it could hide the end of, by one rule. */
#include <inttypes.h>

#include "cursor/cursor.h"
#include "model/private.h"

/* A live source may be this late with a record, which is then no step of the clock. */
#define LIVE_LATENESS_NS NS_PER_S

struct cut {
	uint32_t topics;
	uint32_t cpu; /* UNKNOWN_CPU for all */
	uint64_t ts;
};

static void cut_thread(struct model *model, struct thread *thread, void *context)
{
	const struct cut *cut = context;
	uint32_t topics = cut->topics;

	if (cut->cpu != UNKNOWN_CPU) {
		/* Only its own CPU can end a run, an interrupt or anything of an idle task's. */
		if (thread->cpu != cut->cpu && (thread_is_on_cpu(thread) || !thread->task->pid))
			return;
		for (const struct open_span *open = thread->spans; open; open = open->outer) {
			if (span_is_interrupt(open->kind) && open->cpu != cut->cpu)
				topics &= ~TOPIC_OF(open->kind);
		}
	}
	spans_cut(model, thread, topics, ENDING_GAP, cut->ts);
	if (topics & TOPIC_FOLLOWED)
		thread_lose_sight(model, thread, cut->cpu, cut->ts);
	if ((topics & TOPIC_SCHEDULER) || thread->is_tentative)
		states_cut(model, thread, ENDING_GAP, cut->ts);
}

static void cut_all(struct model *model, struct cut cut)
{
	struct machine_state *machine = model->machine;

	threads_cut(model, cut_thread, &cut);
	keyed_cut(model, cut.topics, cut.cpu, ENDING_GAP, cut.ts);
	if (cut.topics & TOPIC_OF(SPAN_TIMER))
		timers_cut(model);
	for (uint32_t cpu = 0; cpu < machine->machine.cpu_count; cpu++) {
		if (cut.cpu != UNKNOWN_CPU && cut.cpu != cpu)
			continue;
		/* Until the gap has ended, nothing can have been running "all along". */
		machine->cpus[cpu].earliest_ts = UNKNOWN_TIME;
		vec_for_each(buffer, &machine->buffers)
			stacks_settle(model, &(*buffer)->streams[cpu], CONTEXT_THREAD);
	}
}

static void tell(const struct model *model, struct gap gap)
{
	gap.is_wanted = model_wants(model, gap.from_ts, MAX(gap.from_ts, gap.to_ts), gap.cpu);
	TELL(model, gap, &gap);
}

static void count_gap(struct model *model, struct machine_buffer *buffer, int change)
{
	buffer->gap_count += (uint32_t)change;
	model->machine->gap_count += (uint32_t)change;
}

void gaps_take_mark(struct model *model)
{
	const struct tcmd_record *record = model->event.record;
	struct machine_buffer *buffer = model->source->machine_buffer;
	struct cpu_stream *stream = model->stream;
	struct gap *loss = &stream->loss;

	if (!stream->in_loss) {
		*loss = (struct gap){ GAP_LOSS, &model->machine->machine, buffer->name, record->cpu,
				      stream->has_events ? stream->last_ts : 0 };
		stream->in_loss = true;
		count_gap(model, buffer, 1);
		cut_all(model, (struct cut){ buffer->topics, record->cpu, loss->from_ts });
	}
	if (record->kind == TCMD_RECORD_DAMAGE)
		loss->kind = GAP_DAMAGE;
	if (record->kind == TCMD_RECORD_DAMAGE || record->lost < 0 || loss->lost < 0 ||
	    __builtin_add_overflow(loss->lost, record->lost, &loss->lost))
		loss->lost = TCMD_LOST_UNKNOWN;
}

void gaps_end_loss(struct model *model, struct machine_buffer *buffer, struct cpu_stream *stream)
{
	stream->in_loss = false;
	count_gap(model, buffer, -1);
	stream->loss.to_ts = model_now(model);
	/* A buffer that was overwritten lacks all that came before its first event. */
	stream->loss.from_ts =
		MIN(MAX(stream->loss.from_ts, model->machine->first_ts), stream->loss.to_ts);
	tell(model, stream->loss);
}

static void pass_edge(struct model *model, const struct gap_edge *edge)
{
	struct machine_buffer *buffer = edge->buffer;
	int change = edge->begins ? 1 : -1;

	count_gap(model, buffer, change);
	for (uint32_t cpu = 0; cpu < model->machine->machine.cpu_count; cpu++) {
		if (edge->gap.cpu == UNKNOWN_CPU || edge->gap.cpu == cpu)
			buffer->streams[cpu].planned_gaps += (uint32_t)change;
	}
	if (edge->begins)
		cut_all(model, (struct cut){ buffer->topics, edge->gap.cpu, edge->ts });
	else
		tell(model, edge->gap);
}

static void restart_thread(struct model *model, struct thread *thread)
{
	states_end(model, thread, ENDING_GAP, model->machine->step_from_ts);
	thread->since = model_now(model);
}

static void step_clock(struct model *model, uint64_t ts)
{
	struct machine_state *machine = model->machine;
	const struct tcmd_reader *reader = model->source->buffer->reader;
	struct gap gap = { GAP_CLOCK_STEP,   &machine->machine, NULL,
			   UNKNOWN_CPU,	     model_now(model),	ts,
			   TCMD_LOST_UNKNOWN };

	cut_all(model, (struct cut){ UINT32_MAX, UNKNOWN_CPU, gap.from_ts });
	tell(model, gap);
	machine->machine.now = machine->first_ts = machine->switch_ts = ts;
	machine->step_from_ts = gap.from_ts;
	memset(machine->end_ts, 0, sizeof(machine->end_ts));
	threads_visit(model, restart_thread);
	/* As for a cursor, a window that has opened stays open. */
	if (gap.from_ts >= model->window.from_ts && gap.from_ts <= model->window.to_ts)
		model->window.from_ts = MIN(model->window.from_ts, ts);
	if (!machine->has_stepped)
		notice_warning(reader->opts.observer,
			       "%s: the clock steps back from %" PRIu64 ".%06u to %" PRIu64
			       ".%06u; nothing is measured across a step",
			       tcmd_reader_path(reader), (uint64_t)(gap.from_ts / NS_PER_S),
			       (unsigned int)(gap.from_ts % NS_PER_S / NS_PER_US),
			       (uint64_t)(ts / NS_PER_S),
			       (unsigned int)(ts % NS_PER_S / NS_PER_US));
	machine->has_stepped = true;
}

void gaps_advance(struct model *model, uint64_t ts)
{
	struct machine_state *machine = model->machine;
	uint64_t now = model_now(model);

	if (!machine->has_begun) {
		machine->has_begun = true;
		machine->first_ts = ts;
		for (uint32_t cpu = 0; cpu < machine->machine.cpu_count; cpu++)
			machine->cpus[cpu].earliest_ts = MAX(machine->cpus[cpu].earliest_ts, ts);
	} else if (ts < now) {
		if (now - ts >= (model->cursor->feed ? LIVE_LATENESS_NS : CLOCK_STEP_NS))
			step_clock(model, ts);
		return;
	}
	while (machine->edges.count && machine->edges.items[machine->edges.count - 1].ts < ts)
		pass_edge(model, &machine->edges.items[--machine->edges.count]);
	machine->next_edge_ts = machine->edges.count ?
					machine->edges.items[machine->edges.count - 1].ts :
					UINT64_MAX;
	machine->machine.now = ts;
}

void gaps_finish(struct model *model)
{
	struct machine_state *machine = model->machine;

	vec_for_each(buffer, &machine->buffers) {
		for (uint32_t cpu = 0; cpu < machine->machine.cpu_count; cpu++) {
			stacks_settle(model, &(*buffer)->streams[cpu], CONTEXT_THREAD);
			if ((*buffer)->streams[cpu].in_loss)
				gaps_end_loss(model, *buffer, &(*buffer)->streams[cpu]);
		}
	}
	while (machine->edges.count) {
		const struct gap_edge *edge = &machine->edges.items[--machine->edges.count];
		struct gap gap = edge->gap;

		if (gap.to_ts == UINT64_MAX)
			gap.to_ts = MAX(gap.from_ts, model_now(model));
		if (!edge->begins)
			tell(model, gap);
	}
}

bool model_lacks_cpus(const struct machine *machine)
{
	return machine_state_of(machine)->lacks_cpus;
}
