// SPDX-License-Identifier: MIT
/*
 * Perfetto's protobuf, in the track events that it keeps stable. The field
 * numbers are those of protos/perfetto/trace/ in google/perfetto.
 */
#include "timeline/details.h"
#include "timeline/formats.h"
#include "base/varint.h"
#include "base/quote.h"

enum {
	WIRE_VARINT = 0,
	WIRE_SIZED = 2
};
enum {
	TRACE_PACKET = 1
};
enum {
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_TRACK_DESCRIPTOR = 60,
};
enum {
	DESCRIPTOR_UUID = 1,
	DESCRIPTOR_NAME = 2,
	DESCRIPTOR_PROCESS = 3,
	DESCRIPTOR_PARENT_UUID = 5,
	DESCRIPTOR_COUNTER = 8,
	DESCRIPTOR_CHILD_ORDERING = 11,
	DESCRIPTOR_SIBLING_ORDER_RANK = 12,
};
enum {
	ORDERING_EXPLICIT = 3
};
enum {
	PROCESS_PID = 1,
	PROCESS_NAME = 6
};
enum {
	EVENT_ANNOTATIONS = 4,
	EVENT_TYPE = 9,
	EVENT_TRACK_UUID = 11,
	EVENT_NAME = 23,
	EVENT_COUNTER_VALUE = 30,
};
enum {
	ANNOTATION_UINT = 3,
	ANNOTATION_INT = 4,
	ANNOTATION_STRING = 6,
	ANNOTATION_NAME = 10
};

static const uint8_t event_types[] = {
	[MARK_BEGIN] = 1,
	[MARK_END] = 2,
	[MARK_INSTANT] = 3,
	[MARK_COUNTER] = 4,
};

struct perfetto {
	struct export_format format;
	struct details details;
	/* A message is built apart, since its size goes before it. One buffer for each depth. */
	struct buf packet, payload, inner, text;
};

static struct perfetto *perfetto_of(struct export_format *format)
{
	return container_of(format, struct perfetto, format);
}

static void add_number(struct buf *message, unsigned int field, uint64_t value)
{
	buf_add_varint(message, field << 3 | WIRE_VARINT);
	buf_add_varint(message, value);
}

static void add_nested(struct buf *message, unsigned int field, struct buf *nested)
{
	buf_add_varint(message, field << 3 | WIRE_SIZED);
	buf_move_sized(message, nested);
}

/* A protobuf string must be UTF-8. */
static void add_string(struct perfetto *perfetto, struct buf *message, unsigned int field,
		       struct field_span text)
{
	quote_printable(&perfetto->text, text.data, text.length);
	add_nested(message, field, &perfetto->text);
}

static void send_payload(struct perfetto *perfetto, unsigned int field)
{
	add_number(&perfetto->packet, PACKET_SEQUENCE_ID, 1);
	add_nested(&perfetto->packet, field, &perfetto->payload);
	add_nested(perfetto->format.out, TRACE_PACKET, &perfetto->packet);
}

static uint64_t group_uuid(const struct timeline_group *group)
{
	return 2 * (uint64_t)group->id + 1;
}

static uint64_t track_uuid(const struct timeline_track *track)
{
	return 2 * (uint64_t)track->id + 2;
}

static void describe_group(struct export_format *format, const struct timeline_group *group)
{
	struct perfetto *perfetto = perfetto_of(format);
	struct buf *descriptor = &perfetto->payload;

	add_number(descriptor, DESCRIPTOR_UUID, group_uuid(group));
	if (group->pid > 0 && !group->foreign) {
		add_number(&perfetto->inner, PROCESS_PID, (uint64_t)group->pid);
		add_string(perfetto, &perfetto->inner, PROCESS_NAME, span_of(group->name));
		add_nested(descriptor, DESCRIPTOR_PROCESS, &perfetto->inner);
	} else {
		quote_printable(&perfetto->text, group->name, strlen(group->name));
		if (group->pid != TIMELINE_CPU_GROUP)
			buf_printf(&perfetto->text, " %d", group->pid);
		add_nested(descriptor, DESCRIPTOR_NAME, &perfetto->text);
		add_number(descriptor, DESCRIPTOR_CHILD_ORDERING, ORDERING_EXPLICIT);
	}
	send_payload(perfetto, PACKET_TRACK_DESCRIPTOR);
}

static void describe_track(struct export_format *format, const struct timeline_track *track)
{
	struct perfetto *perfetto = perfetto_of(format);
	struct buf *descriptor = &perfetto->payload;

	add_number(descriptor, DESCRIPTOR_UUID, track_uuid(track));
	add_number(descriptor, DESCRIPTOR_PARENT_UUID, group_uuid(track->group));
	add_string(perfetto, descriptor, DESCRIPTOR_NAME, span_of(track->name));
	add_number(descriptor, DESCRIPTOR_SIBLING_ORDER_RANK, track->rank & INT32_MAX);
	if (track_is_counter(track))
		add_nested(descriptor, DESCRIPTOR_COUNTER, &perfetto->inner);
	send_payload(perfetto, PACKET_TRACK_DESCRIPTOR);
}

static void annotate(struct perfetto *perfetto, const struct detail *detail)
{
	const struct tcmd_value *value = &detail->value;
	struct buf *annotation = &perfetto->inner;

	add_string(perfetto, annotation, ANNOTATION_NAME, span_of(detail->name));
	if (value->type == TCMD_TYPE_STRING)
		add_string(perfetto, annotation, ANNOTATION_STRING,
			   (struct field_span){ value->data, value->length });
	else
		add_number(annotation,
			   value->type == TCMD_TYPE_SIGNED ? ANNOTATION_INT : ANNOTATION_UINT,
			   value->u);
	add_nested(&perfetto->payload, EVENT_ANNOTATIONS, annotation);
}

static void add_mark(struct export_format *format, const struct timeline_mark *mark)
{
	struct perfetto *perfetto = perfetto_of(format);
	struct buf *event = &perfetto->payload;
	struct detail detail;

	add_number(event, EVENT_TYPE, event_types[mark->kind]);
	add_number(event, EVENT_TRACK_UUID, track_uuid(mark->track));
	if (mark->kind == MARK_COUNTER)
		add_number(event, EVENT_COUNTER_VALUE, (uint64_t)mark->value);
	else if (mark->kind != MARK_END)
		add_string(perfetto, event, EVENT_NAME, mark->name);
	for (details_start(&perfetto->details, mark->details);
	     details_next(&perfetto->details, &detail);)
		annotate(perfetto, &detail);
	add_number(&perfetto->packet, PACKET_TIMESTAMP, mark->ts);
	send_payload(perfetto, PACKET_TRACK_EVENT);
}

static struct tcmd_error *finish(struct export_format *format, bool *ret_done)
{
	*ret_done = true;
	return details_error(&perfetto_of(format)->details);
}

static void destroy(struct export_format *format)
{
	struct perfetto *perfetto = perfetto_of(format);

	details_deinit(&perfetto->details);
	buf_deinit(&perfetto->packet);
	buf_deinit(&perfetto->payload);
	buf_deinit(&perfetto->inner);
	buf_deinit(&perfetto->text);
	free(perfetto);
}

struct export_format *export_perfetto_create(struct buf *out)
{
	struct perfetto *perfetto = calloc(1, sizeof(*perfetto));

	if (!perfetto)
		return NULL;
	perfetto->format = (struct export_format){ describe_group, describe_track, add_mark,
						   finish,	   destroy,	   out };
	return &perfetto->format;
}
