// SPDX-License-Identifier: MIT
/*
 * One self-contained page: the viewer, then the data, which viewer/decode.js reads back.
 *
 * The data is a run of operations, each a letter and then varints. Its times, which count from the
 * one before, and its texts are in columns of their own; see blocks.h and texts.h.
 *
 * A text, or an actor (a task on a CPU, under a name), is given by its number, counting from 1. A 0
 * in place of the number says that it is the next new one, whose contents follow.
 *
 *	O origin			the time that others count from, as a text
 *	T group role cpu rank name	a track
 *	E time actor line		an event, as a report words it
 *	e time line			the same, by the last event's actor
 *	I track name details		the last event is drawn there, under that name
 *	i				it is drawn where its actor's last was, under its own name
 *	S time length track name details
 *	R time length track name details state actor	a state, with who ran or who woke it
 *	C time track value
 *	A group name			an earlier name of a task
 *	G group machine pid name	a task, or a machine's CPUs
 *	Z about				JSON: the title, the losses and the findings
 */
#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyze/selection.h"
#include "base/digits.h"
#include "base/quote.h"
#include "base/varint.h"
#include "cursor/preview.h"
#include "cursor/reader.h"
#include "private/cursor.h"
#include "timeline/html/blocks.h"
#include "timeline/html/findings.h"
#include "timeline/timeline.h"
#include "timeline/viewer/viewer.h"

/* A browser needs about a second and 100 MB for each million. */
#define MAX_EVENTS 10000000
#define SMALL_EVENT_BYTES 20
/* In place of a pid. */
#define CPU_GROUP (-1)

struct actor {
	const struct task *task;
	const char *name, *buffer;
	uint32_t cpu;
	enum context_level context;
};

struct html {
	struct timeline timeline;
	struct tcmd_cursor *cursor;
	struct buf text; /* scratch */
	struct buf findings;
	bool is_for_findings; /* that the caller gave */
	bool has_origin;
	uint64_t previous_ts;
	const struct thread_state *state; /* that is being drawn */
	/* Of the last event. */
	struct actor actor;
	struct recent_entry *actor_entry;
	uint32_t actor_number;
	const char *event_name;
	uint64_t event_count;
	uint64_t lost_events, losses, uncounted_losses;
	struct recent actors; /* each one's note is the track where its events are drawn */
	struct blocks blocks;
};

static struct html *html_of(struct timeline *timeline)
{
	return container_of(timeline, struct html, timeline);
}

static void add_number(struct html *html, uint64_t value)
{
	buf_add_varint(&html->blocks.next.operations, value);
}

/* A small number is then short whatever its sign. */
static uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

/* Of what has been built in html->text. */
static void end_text(struct html *html, const void *family)
{
	blocks_add_text(&html->blocks, family,
			(struct field_span){ html->text.data, html->text.len });
	html->timeline.format.out->failed |= html->text.failed;
	html->text.len = 0;
}

static void add_text(struct html *html, struct field_span text)
{
	blocks_add_text(&html->blocks, NULL, text);
}

static void begin(struct html *html, char letter)
{
	if (blocks_is_full(&html->blocks))
		blocks_flush(&html->blocks, &html->timeline.format);
	add_number(html, (uint8_t)letter);
}

/* Times count from the first: a script's numbers cannot hold wall-clock nanoseconds. */
static void begin_at(struct html *html, char letter, uint64_t ts)
{
	if (!html->has_origin) {
		begin(html, 'O');
		buf_printf(&html->text, "%" PRIu64, ts);
		end_text(html, NULL);
		html->previous_ts = ts;
		html->has_origin = true;
	}
	begin(html, letter);
	buf_add_varint(&html->blocks.next.times, zigzag((int64_t)(ts - html->previous_ts)));
	html->previous_ts = ts;
}

/* Tracks are shown in groups: one for each task, and one for each machine's CPUs. */
static void add_group(struct html *html, const struct machine *machine, const struct task *task)
{
	add_number(html, task && task->pid > 0 ? 2 * (uint64_t)task->id + 1 :
						 2 * (uint64_t)machine->index);
}

static uint64_t actor_hash(const struct actor *actor)
{
	uint64_t key[] = { (uintptr_t)actor->name, (uintptr_t)actor->buffer,
			   (uint64_t)actor->task->id << 32 | actor->cpu, actor->context };

	return XXH3_64bits(key, sizeof(key));
}

static bool actors_equal(const struct actor *a, const struct actor *b)
{
	return a->task == b->task && a->name == b->name && a->buffer == b->buffer &&
	       a->cpu == b->cpu && a->context == b->context;
}

static struct recent_entry *add_actor(struct html *html, const struct actor *actor)
{
	bool is_new;
	struct recent_entry *entry = recent_add(&html->actors, actor_hash(actor),
						&html->blocks.next.operations, &is_new);

	if (is_new) {
		timeline_show(&html->timeline, actor->task);
		add_group(html, actor->task->machine, actor->task);
		add_number(html, zigzag(actor->task->pid));
		add_number(html, actor->cpu);
		add_number(html, actor->context);
		add_text(html, span_of(actor->name));
		add_text(html, span_of(actor->buffer));
	}
	return entry;
}

static void describe_group(struct html *html, const struct machine *machine,
			   const struct task *task)
{
	begin(html, 'G');
	add_group(html, machine, task);
	add_number(html, machine->index);
	add_number(html, zigzag(task ? task->pid : CPU_GROUP));
	add_text(html, span_of(task ? task->name : machine->name));
}

static void describe_task(struct timeline *timeline, const struct task *task)
{
	describe_group(html_of(timeline), task->machine, task);
}

static void keep_old_name(void *context, const struct task *task, const char *old_name)
{
	struct html *html = html_of(context);

	if (!old_name || task->pid <= 0)
		return;
	begin(html, 'A');
	add_group(html, task->machine, task);
	add_text(html, span_of(old_name));
}

static void describe_track(struct timeline *timeline, const struct track *track)
{
	/* The values of ROLE in viewer/trace.js. */
	static const char roles[TRACK_KINDS] = {
		[TRACK_CPU] = 'R',	 [TRACK_GAPS] = 'G',	    [TRACK_IRQ] = 'Q',
		[TRACK_FREQUENCY] = 'C', [TRACK_IDLE] = 'L',	    [TRACK_EVENTS] = 'E',
		[TRACK_STATES] = 'S',	 [TRACK_OVERLAPPING] = 'O', [TRACK_COUNTER] = 'C',
	};
	struct html *html = html_of(timeline);

	begin(html, 'T');
	add_group(html, track->machine, track->task);
	add_number(html, (uint8_t)(roles[track->kind] ?: 'N'));
	add_number(html, (uint32_t)(track_cpu(track) + 1));
	add_number(html, track->rank);
	add_text(html, span_of(track->name));
}

static void add_details(struct html *html, const struct detail_list *details)
{
	struct buf *texts = &html->text;

	vec_for_each(detail, &details->all) {
		buf_add_str(texts, detail->name);
		buf_add_char(texts, '=');
		if (detail->is_text)
			quote_printable(texts, detail_text(details, detail).data, detail->length);
		else
			buf_add_signed(texts, detail->value);
		buf_add_char(texts, '\n');
	}
	end_text(html, details->all.count ? details->all.items[0].name : NULL);
}

static void add_labels(struct html *html, const struct mark *mark)
{
	add_number(html, mark->track.id);
	add_text(html, mark->name);
	add_details(html, mark->details);
}

static void add_instant(struct html *html, const struct mark *mark)
{
	if (mark->name.data == html->event_name && mark->track.id == html->actor_entry->note)
		return begin(html, 'i');
	html->actor_entry->note = mark->track.id;
	begin(html, 'I');
	add_labels(html, mark);
}

static void add_state(struct html *html, const struct mark *mark)
{
	const struct thread_state *state = html->state;
	const struct wakeup *wakeup = mark->wakeup;
	struct actor actor = { state->task, state->task->name, "", state->cpu };

	if (wakeup)
		actor = (struct actor){ wakeup->waker, wakeup->waker->name, "", wakeup->cpu,
					wakeup->context };
	/* The values of STATE in viewer/trace.js. */
	add_number(html, state->task->pid ? state->kind : STATE_KINDS);
	add_number(html, mark->runner || wakeup);
	if (mark->runner || wakeup)
		add_actor(html, &actor);
}

static void add_mark(struct timeline *timeline, const struct mark *mark)
{
	struct html *html = html_of(timeline);
	bool is_state = mark->track.kind == TRACK_CPU || mark->track.kind == TRACK_STATES;

	if (mark->kind == MARK_INSTANT)
		return add_instant(html, mark);
	if (mark->kind == MARK_COUNTER) {
		begin_at(html, 'C', mark->ts);
		add_number(html, mark->track.id);
		return add_number(html, zigzag(mark->value));
	}
	begin_at(html, is_state ? 'R' : 'S', mark->end_ts);
	buf_add_varint(&html->blocks.next.times, mark->end_ts - mark->ts);
	add_labels(html, mark);
	if (is_state)
		add_state(html, mark);
}

/* The page has every state, and the idle task's runs. */
static bool draw_state(struct timeline *timeline, const struct thread_state *state)
{
	struct details *details = &timeline->details;

	if (state->task->pid < 0 || (!state->task->pid && state->kind != STATE_RUNNING))
		return true;
	if (state->kind == STATE_RUNNABLE && state->cpu != UNKNOWN_CPU)
		details_add_number(details, "cpu", state->cpu);
	else if (state->kind != STATE_RUNNING && state->letter)
		details_add_span(details, "state", (struct field_span){ &state->letter, 1 });
	html_of(timeline)->state = state;
	timeline_draw_state(timeline, state);
	return true;
}

static struct tcmd_error *too_many_events(void)
{
	return error_new(LIMIT,
			 "a page holds at most %d million events; choose a part with --from and "
			 "--to or with -F, or export to Perfetto",
			 MAX_EVENTS / 1000000);
}

static bool list_event(struct timeline *timeline, const struct model_event *event)
{
	const struct tcmd_record *record = event->record;
	struct html *html = html_of(timeline);

	if (!event->is_wanted)
		return false;

	struct actor actor = { event->task, record->comm, record->buffer->name, record->cpu,
			       context_level_of(record->flags) };
	bool is_same = actors_equal(&actor, &html->actor) &&
		       html->actor_entry->number == html->actor_number;

	begin_at(html, is_same ? 'e' : 'E', record->ts);
	if (!is_same) {
		html->actor = actor;
		html->actor_entry = add_actor(html, &actor);
		html->actor_number = html->actor_entry->number;
	}
	html->event_name = record->event ? record->event->name : NULL;
	blocks_add_line(&html->blocks, record);
	/* Only a cursor that was not counted beforehand gets this far. */
	if (++html->event_count == MAX_EVENTS + 1 && !timeline->format.error)
		timeline->format.error = too_many_events();
	return false;
}

static void count_loss(struct timeline *timeline, const struct gap *gap)
{
	struct html *html = html_of(timeline);

	if (gap->kind != GAP_LOSS)
		return;
	html->losses++;
	if (gap->lost > 0)
		html->lost_events += (uint64_t)gap->lost;
	else
		html->uncounted_losses++;
}

/* For each machine, the command that shows all of it; empty if that has no file. */
static void add_commands(struct html *html, struct buf *json)
{
	const struct model *model = html->timeline.format.model;
	const struct machine *machine;

	for (size_t i = 0; (machine = model_machine(model, i)); i++) {
		cleanup_buf struct buf command = {};

		if (tcmd_reader_path(machine->reader))
			add_report_command(&command, model, html->cursor, machine,
					   model_window(model), NULL, 0);
		buf_add_str(json, i ? "," : "");
		quote_json_str(json, buf_str(&command));
		json->failed |= command.failed;
	}
}

static void add_about(struct html *html)
{
	const struct tcmd_reader *reader = tcmd_cursor_reader(html->cursor, 0);
	cleanup_buf struct buf json = {};
	uint64_t dropped = 0;

	buf_add_str(&json, "{\"title\":");
	quote_json_str(&json, basename(tcmd_reader_path(reader) ?: "trace"));
	buf_add_str(&json, ",\"kernel\":");
	quote_json_str(&json, tcmd_reader_uname(reader) ?: "");
	buf_printf(&json, ",\"isNs\":%s", tcmd_reader_ts_is_ns(reader) ? "true" : "false");
	buf_printf(&json, ",\"isForFindings\":%s", html->is_for_findings ? "true" : "false");
	for (size_t i = 0; (reader = tcmd_cursor_reader(html->cursor, i)); i++)
		dropped += tcmd_reader_dropped(reader);
	buf_printf(&json,
		   ",\"lost\":%" PRIu64 ",\"losses\":%" PRIu64 ",\"uncountedLosses\":%" PRIu64
		   ",\"dropped\":%" PRIu64 ",\"commands\":[",
		   html->lost_events, html->losses, html->uncounted_losses, dropped);
	add_commands(html, &json);
	buf_printf(&json, "],\"results\":[%s]}", buf_str(&html->findings));
	begin(html, 'Z');
	add_text(html, (struct field_span){ json.data, json.len });
	html->timeline.format.out->failed |= json.failed || html->findings.failed;
}

static void finish(struct timeline *timeline)
{
	struct html *html = html_of(timeline);
	const struct machine *machine;

	for (size_t i = 0; (machine = model_machine(timeline->format.model, i)); i++)
		describe_group(html, machine, NULL);
	add_about(html);
	blocks_finish(&html->blocks, &timeline->format);
	viewer_add_end(timeline->format.out);
}

static struct tcmd_error *read_with_findings(struct export_format *format)
{
	struct html *html = html_of(timeline_of(format));

	return findings_gather(&html->findings, html->cursor, format->model);
}

static void destroy(struct export_format *format)
{
	struct html *html = html_of(timeline_of(format));

	timeline_deinit(&html->timeline);
	blocks_deinit(&html->blocks);
	buf_deinit(&html->text);
	buf_deinit(&html->findings);
	free(html);
}

/* Counting takes a pass of its own, which most traces are too small to need. */
static bool may_be_too_large(const struct tcmd_cursor *cursor)
{
	const struct tcmd_reader *reader;
	uint64_t bytes = 0;
	size_t count;

	for (size_t i = 0; (reader = tcmd_cursor_reader(cursor, i)); i++) {
		const struct dat_stream *streams = reader_streams(reader, &count);

		while (count--)
			bytes += streams[count].plain_bytes;
	}
	return bytes > (uint64_t)MAX_EVENTS * SMALL_EVENT_BYTES;
}

static struct tcmd_error *check_size(struct tcmd_cursor *cursor, void *context)
{
	uint64_t count = 0;

	for (const struct tcmd_record *record; (record = tcmd_cursor_next(cursor));) {
		if (record->kind == TCMD_RECORD_EVENT && ++count > MAX_EVENTS)
			return too_many_events();
	}
	return NULL;
}

struct tcmd_error *export_html_create(struct buf *out, struct tcmd_cursor *cursor,
				      const struct tcmd_export_opts *opts,
				      struct export_format **ret)
{
	static const struct timeline_encoder encoder = {
		describe_track,	     add_mark,
		describe_task,	     finish,
		.state = draw_state, .event = list_event,
		.gap = count_loss,   .lists_events = true,
	};
	struct html *html = calloc(1, sizeof(*html));

	if (!html)
		return error_nomem();
	timeline_init(&html->timeline, &encoder, out);
	html->timeline.format.destroy = destroy;
	html->timeline.format.model_opts.observer.task_renamed = keep_old_name;
	html->cursor = cursor;
	html->is_for_findings = opts->findings;
	*ret = &html->timeline.format;
	blocks_init(&html->blocks, cursor);
	if (cursor_can_preview(cursor) && may_be_too_large(cursor))
		TRY(cursor_preview(cursor, check_size, NULL));
	if (opts->findings)
		findings_add(&html->findings, opts->findings);
	else
		html->timeline.format.read = read_with_findings;
	viewer_add_start(out);
	return NULL;
}
