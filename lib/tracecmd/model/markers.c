// SPDX-License-Identifier: MIT
/*
 * Markers in the notation of Android's atrace:
 *
 *	B|PID|NAME, E[|PID]			a span on the writing thread
 *	S|PID|NAME|COOKIE, F|PID|NAME|COOKIE	a span of the process, which any thread may end
 *	G|PID|TRACK|NAME|COOKIE, H|PID|TRACK|COOKIE	the same, on a track with a name
 *	I|PID|NAME, N|PID|TRACK|NAME		an instant
 *	C|PID|NAME|VALUE			a counter of the process
 */
#include "model/markers.h"

#include <stdio.h>
#include <xxhash.h>

#include "model/private.h"

/* Cuts @rest at its first bar, and returns what came before. */
static struct field_span take_part(struct field_span *rest)
{
	const char *bar = memchr(rest->data, '|', rest->length);
	struct field_span part = { rest->data, bar ? (size_t)(bar - rest->data) : rest->length };
	size_t used = part.length + !!bar;

	rest->data += used;
	rest->length -= used;
	return part;
}

static bool take_number(struct field_span *rest, int64_t *ret)
{
	struct field_span part = take_part(rest);
	char digits[32], *end;

	snprintf(digits, sizeof(digits), "%.*s", (int)part.length, part.data);
	errno = 0;
	*ret = strtoll(digits, &end, 10);
	return part.length && (size_t)(end - digits) == part.length && !errno;
}

static bool parse(struct field_span text, struct marker *ret)
{
	struct field_span type = take_part(&text);
	int64_t process;

	if (type.length != 1 || !strchr("BESFGHINC", *type.data))
		return false;
	*ret = (struct marker){ *type.data, .name = { "", 0 }, .track = { "", 0 } };

	bool has_process = take_number(&text, &process) && process >= 0 && process <= INT32_MAX;

	ret->process = has_process ? (int32_t)process : 0;
	if (ret->type == 'E' || !has_process)
		return ret->type == 'E';
	if (strchr("GHN", ret->type))
		ret->track = take_part(&text);
	if (strchr("BIN", ret->type)) {
		ret->name = text;
		return true;
	}
	/* Older versions repeat the name in an H. */
	if (ret->type != 'H' || memchr(text.data, '|', text.length))
		ret->name = take_part(&text);
	return take_number(&text, &ret->value);
}

struct marker marker_parse(struct field_span text)
{
	struct marker marker;

	while (text.length && strchr("\r\n", text.data[text.length - 1]))
		text.length--;
	return parse(text, &marker) ? marker : (struct marker){ .name = text, .track = { "", 0 } };
}

static char *copy_names(struct model *model, const struct marker *marker)
{
	char *copy =
		model_checked(model, calloc(marker->name.length + marker->track.length + 2, 1));

	if (copy) {
		memcpy(copy, marker->name.data, marker->name.length);
		memcpy(copy + marker->name.length + 1, marker->track.data, marker->track.length);
	}
	return copy;
}

static void take_async(struct model *model, const struct marker *marker)
{
	bool on_track = marker->type == 'G' || marker->type == 'H';
	struct field_span name = on_track ? marker->track : marker->name;
	uint64_t key = XXH3_64bits_withSeed(
		name.data, name.length,
		key_mix((uint64_t)marker->process * 2 + on_track, (uint64_t)marker->value));

	if (marker->type == 'F' || marker->type == 'H')
		return keyed_end(model, key, ENDING_SEEN);

	struct keyed_span *keyed = keyed_begin(model, key, SPAN_ASYNC, (uint64_t)marker->value);

	if (keyed) {
		keyed->open.marker = copy_names(model, marker);
		keyed_commit(model, key, keyed);
	}
}

void markers_take(struct model *model)
{
	struct marker *marker = &model->marker;
	struct open_span *open;

	*marker = marker_parse(model_string(model, ROLE_NAME));
	model->event.marker = marker;
	if (marker->type && strchr("SFGH", marker->type)) {
		take_async(model, marker);
	} else if (marker->type == 'B' && (open = spans_begin(model, SPAN_MARKER, 0))) {
		open->marker = copy_names(model, marker);
		spans_commit(model, open);
	} else if (marker->type == 'E' && (open = spans_innermost(model->thread, SPAN_MARKER))) {
		spans_close(model, open, ENDING_SEEN);
	}
}
