// SPDX-License-Identifier: MIT
#include "output/report/sequence.h"

#include <inttypes.h>

#include "print/fold.h"

static uint64_t field_of(const struct line *line, unsigned int index)
{
	return field_unsigned(line->event->fields[index], line->payload, line->record.size);
}

static void settle_ts_diff(struct sequence *sequence, struct line *line)
{
	uint64_t time = line->record.ts;

	if (line->buffer->diff_in_us)
		time = (time + NS_PER_US / 2) / NS_PER_US;
	line->has_ts_diff = sequence->previous_time;
	line->ts_diff = (int64_t)(time - sequence->previous_time);
	sequence->previous_time = time;
}

static void check_ts(struct sequence *sequence, const struct line *line)
{
	const struct tcmd_record *record = &line->record;
	uint64_t selected = (uint64_t)(line->buffer - sequence->style->buffers);
	struct map_entry *last = map_put(&sequence->last_ts, selected << 32 | record->cpu);

	if (!last) {
		sequence->failed = true;
		return;
	}
	if (record->ts < last->value)
		notice_warning(sequence->style->opts->observer,
			       "record on CPU %u%s%s went backwards: %" PRIu64 " to %" PRIu64
			       " delta: -%" PRIu64,
			       record->cpu, *record->buffer->name ? " of " : "",
			       record->buffer->name, last->value, record->ts,
			       last->value - record->ts);
	last->value = record->ts;
}

uint16_t sequence_indent(struct sequence *sequence, const struct event_style *event,
			 const struct tcmd_record *record)
{
	uint16_t level =
		indents_level(&sequence->indents, record->buffer->catalog, record->cpu,
			      field_unsigned(event->fields[0], record->data, record->size),
			      field_unsigned(event->fields[1], record->data, record->size));

	sequence->failed |= sequence->indents.failed;
	return level;
}

void sequence_settle(struct sequence *sequence, struct line *line)
{
	const struct tcmd_report_opts *opts = sequence->style->opts;

	if (opts->ts_diff)
		settle_ts_diff(sequence, line);
	if (opts->ts_check)
		check_ts(sequence, line);

	if (line->event->role == LINE_FUNCTION)
		line->indent = sequence_indent(sequence, line->event, &line->record);
	line->has_wakeup = wakeups_count(&sequence->wakeups, line->record.ts, &line->wakeup_ns);
}

const struct tcmd_record *sequence_find_exit(struct sequence *sequence, const struct line *line)
{
	const struct event_style *entry = line->event;
	const struct tcmd_record *next = cursor_peek(sequence->cursor, line->record.buffer);

	if (!next || next->kind != TCMD_RECORD_EVENT || next->event_id != entry->exit_event->id)
		return NULL;

	struct graph_record call = { field_of(line, 0), line->record.pid, line->record.cpu };
	struct graph_record exit = { field_unsigned(entry->exit_func, next->data, next->size),
				     event_pid(entry->exit_event, next->data, next->size),
				     next->cpu };

	return graph_call_folds(call, exit, next->lost) ? next : NULL;
}

void sequence_deinit(struct sequence *sequence)
{
	indents_deinit(&sequence->indents);
	wakeups_deinit(&sequence->wakeups);
	map_deinit(&sequence->last_ts);
}
