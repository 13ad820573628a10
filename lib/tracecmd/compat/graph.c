// SPDX-License-Identifier: MIT
/* The tep handlers that print function_graph records, which libtraceevent leaves to us. */
#include "base/buf.h"
#include "compat/input.h"
#include "event/symbols.h"
#include "event/tep/tep.h"
#include "print/fold.h"
#include "print/print.h"

struct compat_graph {
	struct print_set *set;
	struct print_worker *worker;
	struct buf text;
};

static struct cpu_position *earliest_position(struct tracecmd_input *input)
{
	struct cpu_position *earliest = NULL;
	uint64_t earliest_ts = 0;

	vec_for_each(position, &input->positions) {
		const struct block_entry *entry = cpu_position_peek(position);

		if (entry && (!earliest || cpu_position_time(position, entry) < earliest_ts)) {
			earliest = position;
			earliest_ts = cpu_position_time(position, entry);
		}
	}
	return earliest;
}

static struct graph_record graph_record_of(const struct tcmd_event *event, const void *data,
					   size_t size, uint32_t cpu)
{
	const struct tcmd_field *field = tcmd_event_find_field(event, "func");

	return (struct graph_record){ field ? field_unsigned(field, data, size) : 0,
				      event_pid(event, data, size), cpu };
}

/* As upstream does: if the next record ends the call, print both as one and consume it. */
static void fold_exit(struct compat_file *file, struct print_input *in)
{
	struct cpu_position *position = file->last_read ? earliest_position(file->last_read) : NULL;

	if (!position)
		return;

	struct tep_record next = cpu_position_record(position, cpu_position_peek(position));
	size_t size = (size_t)next.size;
	const struct tcmd_event *event = catalog_record_event(file->catalog, next.data, size);

	if (!event || event->role != EVENT_ROLE_GRAPH_EXIT || next.ts < in->ts)
		return;
	if (!graph_call_folds(graph_record_of(in->event, in->data, in->size, in->cpu),
			      graph_record_of(event, next.data, size, (uint32_t)next.cpu),
			      next.missed_events || (position->after_damage && !position->next)))
		return;
	in->exit_data = next.data;
	in->exit_size = (uint32_t)size;
	position->next++;
	position->input->moves++;
}

static int print_graph(struct trace_seq *out, struct tep_record *record, struct tep_event *event,
		       void *context)
{
	struct compat_file *file = context;
	struct compat_graph *graph = file->graph;
	struct print_input in = {
		.event = catalog_event_by_id(file->catalog, (uint64_t)event->id),
		.data = record->data,
		.size = (uint32_t)record->size,
		.cpu = (uint32_t)record->cpu,
		.ts = record->ts,
		.raw_ts = SYMBOLS_ANY_TIME,
	};

	pthread_mutex_lock(&file->lock);
	if (in.event->role == EVENT_ROLE_GRAPH_ENTRY)
		fold_exit(file, &in);
	graph->text.len = 0;
	print_body(graph->worker, &in, &graph->text);
	trace_seq_puts(out, buf_str(&graph->text));
	pthread_mutex_unlock(&file->lock);
	return 0;
}

struct tcmd_error *compat_graph_register(struct compat_file *file)
{
	struct compat_graph *graph = file->graph = calloc(1, sizeof(*graph));

	if (!graph)
		return error_nomem();
	TRY(print_set_create(file->catalog, &(struct print_options){}, &graph->set));
	TRY(print_worker_create(graph->set, NULL, &graph->worker));
	for (size_t i = 0; i < file->catalog->event_count; i++) {
		const struct tcmd_event *event = &file->catalog->events[i];

		if ((event->role == EVENT_ROLE_GRAPH_ENTRY ||
		     event->role == EVENT_ROLE_GRAPH_EXIT) &&
		    tep_bridge_event(file->bridge, event))
			tep_register_event_handler(tep_bridge_handle(file->bridge), (int)event->id,
						   event->system, event->name, print_graph, file);
	}
	return NULL;
}

void compat_graph_destroy(struct compat_graph *graph)
{
	if (!graph)
		return;
	print_worker_destroy(graph->worker);
	print_set_destroy(graph->set);
	buf_deinit(&graph->text);
	free(graph);
}
