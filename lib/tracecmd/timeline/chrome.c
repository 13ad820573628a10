// SPDX-License-Identifier: MIT
/* Chrome's Trace Event Format. It has only processes and threads: groups and tracks pose as those. */
#include <inttypes.h>

#include "timeline/details.h"
#include "timeline/formats.h"
#include "base/quote.h"

/* Above the kernel's PID_MAX_LIMIT, so an invented id is no task's. */
#define FIRST_INVENTED_ID 10000000U

struct chrome {
	struct export_format format;
	struct details details;
	bool has_events;
};

static struct chrome *chrome_of(struct export_format *format)
{
	return container_of(format, struct chrome, format);
}

static uint32_t pid_of(const struct timeline_group *group)
{
	return group->pid > 0 && !group->foreign ? (uint32_t)group->pid :
						   FIRST_INVENTED_ID + 2 * group->id;
}

static uint32_t tid_of(const struct timeline_track *track)
{
	return track->kind == TRACK_EVENTS && track->group->pid > 0 ?
		       pid_of(track->group) :
		       FIRST_INVENTED_ID + 2 * track->id + 1;
}

static void open_event(struct export_format *format, char phase, uint32_t pid, uint32_t tid)
{
	struct chrome *chrome = chrome_of(format);

	buf_printf(format->out, "%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u",
		   chrome->has_events ? "," : "", phase, pid, tid);
	chrome->has_events = true;
}

static void add_name(struct export_format *format, const char *of, uint32_t pid, uint32_t tid,
		     const char *name)
{
	open_event(format, 'M', pid, tid);
	buf_printf(format->out, ",\"name\":\"%s_name\",\"args\":{\"name\":", of);
	quote_json_str(format->out, name);
	buf_add_str(format->out, "}}");
}

static void add_rank(struct export_format *format, const char *of, uint32_t pid, uint32_t tid,
		     int64_t rank)
{
	open_event(format, 'M', pid, tid);
	buf_printf(format->out,
		   ",\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%" PRId64 "}}", of, rank);
}

static void describe_group(struct export_format *format, const struct timeline_group *group)
{
	add_name(format, "process", pid_of(group), 0, group->name);
	add_rank(format, "process", pid_of(group), 0, group->pid);
}

static void describe_track(struct export_format *format, const struct timeline_track *track)
{
	if (track_is_counter(track))
		return;
	add_name(format, "thread", pid_of(track->group), tid_of(track), track->name);
	add_rank(format, "thread", pid_of(track->group), tid_of(track), track->rank);
}

static void add_details(struct chrome *chrome, const struct tcmd_record *record)
{
	struct buf *out = chrome->format.out;
	const char *separator = "";
	struct detail detail;

	buf_add_str(out, ",\"args\":{");
	for (details_start(&chrome->details, record); details_next(&chrome->details, &detail);) {
		buf_add_str(out, separator);
		separator = ",";
		quote_json_str(out, detail.name);
		buf_add_char(out, ':');
		if (detail.value.type == TCMD_TYPE_STRING)
			quote_json(out, detail.value.data, detail.value.length);
		else
			buf_printf(out, "%" PRId64, detail.value.i);
	}
	buf_add_char(out, '}');
}

static void add_mark(struct export_format *format, const struct timeline_mark *mark)
{
	static const char phases[] = {
		[MARK_BEGIN] = 'B',
		[MARK_END] = 'E',
		[MARK_INSTANT] = 'i',
		[MARK_COUNTER] = 'C',
	};
	struct field_span name =
		mark->kind == MARK_COUNTER ? span_of(mark->track->name) : mark->name;
	struct buf *out = format->out;

	open_event(format, phases[mark->kind], pid_of(mark->track->group), tid_of(mark->track));
	buf_printf(out, ",\"ts\":%" PRIu64 ".%03u", mark->ts / 1000,
		   (unsigned int)(mark->ts % 1000));
	if (mark->kind != MARK_END) {
		buf_add_str(out, ",\"name\":");
		quote_json(out, name.data, name.length);
	}
	if (mark->kind == MARK_INSTANT)
		buf_add_str(out, ",\"s\":\"t\"");
	if (mark->kind == MARK_COUNTER)
		buf_printf(out, ",\"args\":{\"value\":%" PRId64 "}", mark->value);
	else if (mark->details)
		add_details(chrome_of(format), mark->details);
	buf_add_char(out, '}');
}

static struct tcmd_error *finish(struct export_format *format, bool *ret_done)
{
	buf_add_str(format->out, "\n]}\n");
	*ret_done = true;
	return details_error(&chrome_of(format)->details);
}

static void destroy(struct export_format *format)
{
	details_deinit(&chrome_of(format)->details);
	free(chrome_of(format));
}

struct export_format *export_chrome_create(struct buf *out)
{
	struct chrome *chrome = calloc(1, sizeof(*chrome));

	if (!chrome)
		return NULL;
	chrome->format = (struct export_format){ describe_group, describe_track, add_mark,
						 finish,	 destroy,	 out };
	buf_add_str(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return &chrome->format;
}
