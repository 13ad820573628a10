// SPDX-License-Identifier: MIT
/* Chrome's Trace Event Format. It has only processes and threads, so other tracks pose as threads. */
#include <inttypes.h>

#include "base/digits.h"
#include "base/quote.h"
#include "timeline/timeline.h"

/* Above the kernel's PID_MAX_LIMIT, so an invented id is no task's. */
#define FIRST_INVENTED_ID 10000000U
#define PID_MAX_LIMIT (1 << 22)

/* A task keeps its pid unless that is taken, by an earlier task or on the first machine. */
struct ids {
	uint32_t process, thread;
};

struct chrome {
	struct timeline timeline;
	struct slab tasks; /* of struct ids, by id */
	uint32_t invented;
	uint64_t arrows;
	bool has_events;
	uint8_t taken_pids[PID_MAX_LIMIT / 8];
};

static struct chrome *chrome_of(struct timeline *timeline)
{
	return container_of(timeline, struct chrome, timeline);
}

static uint32_t claim_id(struct chrome *chrome, const struct task *task)
{
	uint32_t pid = (uint32_t)task->pid, bit = 1U << pid % 8;

	if (task->machine->index || pid >= PID_MAX_LIMIT || chrome->taken_pids[pid / 8] & bit)
		return FIRST_INVENTED_ID + 3 * chrome->invented++;
	chrome->taken_pids[pid / 8] |= bit;
	return pid;
}

static struct ids ids_of(struct chrome *chrome, const struct task *task)
{
	struct ids *ids =
		format_checked(&chrome->timeline.format, slab_reach(&chrome->tasks, task->id));

	if (ids && !ids->thread) {
		const struct task *leader = task_leader(task);

		ids->process = ids->thread = claim_id(chrome, task);
		if (leader != task && timeline_show(&chrome->timeline, leader))
			ids->process = ids_of(chrome, leader).process;
	}
	return ids ? *ids : (struct ids){};
}

static uint32_t machine_id(const struct machine *machine)
{
	return FIRST_INVENTED_ID + 3 * machine->index + 1;
}

static struct ids ids_of_track(struct chrome *chrome, const struct track *track)
{
	struct ids ids = track->task ? ids_of(chrome, track->task) :
				       (struct ids){ machine_id(track->machine) };

	if (!track->task || track->kind != TRACK_EVENTS)
		ids.thread = FIRST_INVENTED_ID + 3 * track->id + 2;
	return ids;
}

static void add_number(struct buf *out, const char *before, int64_t value)
{
	buf_add_str(out, before);
	buf_add_signed(out, value);
}

static void add_microseconds(struct buf *out, const char *before, uint64_t ns)
{
	add_number(out, before, (int64_t)(ns / 1000));
	buf_add_char(out, '.');
	buf_add_zero_padded(out, ns % 1000, 3);
}

static struct buf *open_event(struct chrome *chrome, char phase, struct ids ids)
{
	struct buf *out = chrome->timeline.format.out;

	buf_add_str(out, chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	buf_add_char(out, phase);
	add_number(out, "\",\"pid\":", ids.process);
	add_number(out, ",\"tid\":", ids.thread);
	chrome->has_events = true;
	return out;
}

static void describe(struct chrome *chrome, struct ids ids, const char *name, int64_t rank)
{
	const char *of = ids.thread ? "thread" : "process";
	struct buf *out = open_event(chrome, 'M', ids);

	buf_printf(out, ",\"name\":\"%s_name\",\"args\":{\"name\":", of);
	quote_json_str(out, name);
	buf_add_str(out, "}}");
	buf_printf(open_event(chrome, 'M', ids),
		   ",\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%" PRId64 "}}", of, rank);
}

static void describe_track(struct timeline *timeline, const struct track *track)
{
	struct chrome *chrome = chrome_of(timeline);

	/* A task's own tracks wait for its last name. */
	if (!track_is_counter(track) && (!track->task || track->kind == TRACK_OVERLAPPING))
		describe(chrome, ids_of_track(chrome, track), track->name, track->rank);
}

static void describe_task(struct timeline *timeline, const struct task *task)
{
	const struct task_tracks *tracks = timeline_show(timeline, task);
	struct chrome *chrome = chrome_of(timeline);
	struct ids ids = ids_of(chrome, task);
	cleanup_buf struct buf name = {};

	buf_add_str(&name, timeline_owner_name(timeline, task->machine, task));
	if (ids.thread != (uint32_t)task->pid)
		buf_printf(&name, " %d", task->pid);
	if (ids.process == ids.thread)
		describe(chrome, (struct ids){ ids.process }, buf_str(&name), task->pid);

	size_t length = name.len;

	for (enum track_kind kind = TRACK_EVENTS; tracks && kind < TRACK_OVERLAPPING; kind++) {
		struct track track = { tracks->ids[kind - TRACK_EVENTS], kind, .task = task };

		if (!track.id)
			continue;
		name.len = length;
		if (kind != TRACK_EVENTS)
			buf_printf(&name, " %s", track_kind_names[kind]);
		describe(chrome, ids_of_track(chrome, &track), buf_str(&name),
			 (int64_t)task->pid * TRACK_KINDS + kind);
	}
	timeline->format.out->failed |= name.failed;
}

static void add_details(struct buf *out, const struct detail_list *details)
{
	const char *before = ",\"args\":{";

	vec_for_each(detail, &details->all) {
		buf_add_str(out, before);
		before = ",";
		quote_json_str(out, detail->name);
		if (detail->is_text) {
			buf_add_char(out, ':');
			quote_json(out, detail_text(details, detail).data, detail->length);
		} else {
			add_number(out, ":", detail->value);
		}
	}
	if (details->all.count)
		buf_add_char(out, '}');
}

static void add_arrow_end(struct chrome *chrome, char phase, struct ids ids, uint64_t ts)
{
	struct buf *out = open_event(chrome, phase, ids);

	add_microseconds(out, ",\"ts\":", ts);
	add_number(out, ",\"name\":\"wake-up\",\"cat\":\"sched\",\"bp\":\"e\",\"id\":",
		   (int64_t)chrome->arrows);
	buf_add_char(out, '}');
}

/* An arrow joins two slices, so the waker gets one that has no length. */
static void add_arrow(struct chrome *chrome, const struct mark *wait)
{
	const struct wakeup *wakeup = wait->wakeup;
	struct timeline *timeline = &chrome->timeline;
	struct track from =
		wakeup->context == CONTEXT_THREAD ?
			timeline_task_track(timeline, wakeup->waker, wakeup->cpu, TRACK_EVENTS) :
			timeline_cpu_track(timeline, wait->track.machine, wakeup->cpu, TRACK_IRQ);

	if (!from.id)
		return;

	struct ids ids = ids_of_track(chrome, &from);
	struct buf *out = open_event(chrome, 'X', ids);

	add_microseconds(out, ",\"ts\":", wait->ts);
	add_number(out,
		   ",\"dur\":0.000,\"name\":\"wakes\",\"args\":{\"pid\":", wait->track.task->pid);
	buf_add_str(out, "}}");
	chrome->arrows++;
	add_arrow_end(chrome, 's', ids, wait->ts);
	add_arrow_end(chrome, 'f', ids_of_track(chrome, &wait->track), wait->ts);
}

static void add_mark(struct timeline *timeline, const struct mark *mark)
{
	static const char phases[] = {
		[MARK_SLICE] = 'X', [MARK_INSTANT] = 'i', [MARK_COUNTER] = 'C'
	};
	struct field_span name =
		mark->kind == MARK_COUNTER ? span_of(mark->track.name) : mark->name;
	struct chrome *chrome = chrome_of(timeline);
	struct buf *out =
		open_event(chrome, phases[mark->kind], ids_of_track(chrome, &mark->track));

	add_microseconds(out, ",\"ts\":", mark->ts);
	if (mark->kind == MARK_SLICE)
		add_microseconds(out, ",\"dur\":", mark->end_ts - mark->ts);
	buf_add_str(out, ",\"name\":");
	quote_json(out, name.data, name.length);
	if (mark->kind == MARK_INSTANT)
		buf_add_str(out, ",\"s\":\"t\"");
	if (mark->kind == MARK_COUNTER) {
		add_number(out, ",\"args\":{\"value\":", mark->value);
		buf_add_char(out, '}');
	}
	add_details(out, mark->details);
	buf_add_char(out, '}');
	if (mark->wakeup)
		add_arrow(chrome, mark);
}

static void finish(struct timeline *timeline)
{
	const struct machine *machine;

	for (size_t i = 0; (machine = model_machine(timeline->format.model, i)); i++)
		describe(chrome_of(timeline), (struct ids){ machine_id(machine) },
			 timeline_owner_name(timeline, machine, NULL), -1);
	buf_add_str(timeline->format.out, "\n]}\n");
}

static void destroy(struct export_format *format)
{
	struct chrome *chrome = chrome_of(timeline_of(format));

	timeline_deinit(&chrome->timeline);
	slab_deinit(&chrome->tasks);
	free(chrome);
}

struct export_format *export_chrome_create(struct buf *out)
{
	static const struct timeline_encoder encoder = { describe_track, add_mark, describe_task,
							 finish };
	struct chrome *chrome = calloc(1, sizeof(*chrome));

	if (!chrome)
		return NULL;
	timeline_init(&chrome->timeline, &encoder, out);
	chrome->timeline.format.destroy = destroy;
	chrome->tasks = SLAB_OF(struct ids);
	buf_add_str(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return &chrome->timeline.format;
}
