/* SPDX-License-Identifier: MIT */
/* Records that stay are changed in place and keep their size: zeros compress well. */
#include <unistd.h>

#include "event/typed.h"
#include "probe/state.h"
#include "trace-dat/page/drop.h"

struct record {
	char *data;
	size_t size;
};

/* What shows whether a read has failed; see probe/state.h. */
enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_GUARDS,
	EVIDENCE_ZEROS,
};

static void erase(const struct record *record, size_t offset, size_t bytes)
{
	if (offset < record->size)
		memset(record->data + offset, 0, MIN(bytes, record->size - offset));
}

static void store(const struct record *record, const struct tcmd_field *field, uint32_t value)
{
	if (field->offset + sizeof(value) <= record->size)
		memcpy(record->data + field->offset, &value, sizeof(value));
}

/* Erases a guard. Return: whether its word could be read. */
static bool take_guard(const struct record *record, const struct tcmd_field *guard)
{
	uint64_t location = field_unsigned(guard, record->data, record->size);

	store(record, guard, 0);
	return location >> 16 == 0;
}

static bool holds_zeros(const struct record *record, size_t offset, size_t bytes)
{
	return field_span_is_zeros(field_clip(record->data, record->size, offset, bytes));
}

/* How much of a window's start was surely read, if failed reads leave zeros. */
static uint64_t proven_bytes(const struct record *record, size_t offset, size_t window_bytes,
			     size_t to_page_end)
{
	size_t first = MIN(window_bytes, to_page_end);

	if (holds_zeros(record, offset, first))
		return 0;
	return holds_zeros(record, offset + first, window_bytes - first) ? first : window_bytes;
}

static uint64_t element_count(const struct probe_event *event, const struct fetch *fetch,
			      const struct record *record)
{
	if (fetch->count == FETCH_NO_COUNT)
		return fetch->fixed_count;

	const struct tcmd_field *field = &event->layouts[fetch->count].value;
	int64_t count = field_number(field, record->data, record->size);

	return count < 0 && field->type == TCMD_TYPE_SIGNED ? 0 : (uint64_t)count;
}

static void scrub_capture(const struct probe_event *event, size_t index, bool reached,
			  enum evidence evidence, const struct record *record)
{
	const struct fetch *fetch = &event->fetches.list.items[index];
	const struct fetch_layout *layout = &event->layouts[index];
	uint64_t page_bytes = (uint64_t)getpagesize();
	uint64_t wanted = element_count(event, fetch, record);

	if (!reached)
		erase(record, layout->address.offset, layout->address.size);

	uint64_t address = field_unsigned(&layout->address, record->data, record->size);
	uint64_t to_page_end = page_bytes - (address + fetch->offset) % page_bytes;
	bool first = take_guard(record, &layout->first) && reached;
	bool last = take_guard(record, &layout->last);
	uint64_t readable = !first ? 0 : last ? fetch->window_bytes : to_page_end;
	uint64_t proven = readable;

	if (evidence == EVIDENCE_ZEROS) {
		proven = proven_bytes(record, layout->value.offset, fetch->window_bytes,
				      to_page_end);
		/* In a list of pointers, zeros would pass for its end. */
		if (!address || fetch->string_count)
			readable = proven;
	}
	/* A word that reaches into the next page is lost with it. */
	if (fetch->word_bytes)
		readable -= readable % fetch->word_bytes;

	uint64_t room = fetch->window_bytes / fetch->element_bytes;
	uint64_t count = MIN(MIN(wanted, room), readable / fetch->element_bytes);
	uint32_t bytes = (uint32_t)count * fetch->element_bytes;
	enum copy_status status = count < MIN(wanted, room) ? COPY_FAULT : COPY_WHOLE;

	if (bytes > proven)
		status = COPY_UNCHECKED;
	else if (status == COPY_WHOLE && count < wanted)
		status = COPY_CUT;
	else if (count && evidence == EVIDENCE_NONE)
		status = COPY_UNCHECKED;
	erase(record, layout->value.offset + bytes, fetch->window_bytes - bytes);
	store(record, &layout->first, bytes << 16 | layout->value.offset);
	store(record, &layout->last, status);
}

/*
 * Turns a scrubbed capture of pointers into their strings, which lie one after the other. What
 * follows the NULL, often the environment, is erased. Return: false if there are none to show.
 */
static bool scrub_string_list(const struct probe_event *event, size_t index,
			      const struct record *record)
{
	const struct fetch *fetch = &event->fetches.list.items[index];
	const struct fetch_layout *layout = &event->layouts[index];
	uint32_t place = (uint32_t)field_unsigned(&layout->first, record->data, record->size);
	struct field_span pointers =
		field_clip(record->data, record->size, place & 0xffff, place >> 16);
	size_t readable = pointers.length / fetch->element_bytes, count = 0;
	struct tcmd_field string = layout->strings;
	uint64_t unread = 0;

	while (count < readable && field_load(pointers.data + count * fetch->element_bytes,
					      fetch->element_bytes, false))
		count++;

	uint32_t start = field_unsigned(&string, record->data, record->size) & 0xffff, end = start;

	for (uint32_t i = 0; i < fetch->string_count; i++, string.offset += string.size) {
		uint32_t location = (uint32_t)field_unsigned(&string, record->data, record->size);

		store(record, &string, 0);
		if (fetch->first_string + i >= count)
			continue;
		if (location >> 16 && (location & 0xffff) == end)
			end += location >> 16;
		else
			unread |= UINT64_C(1) << i;
	}
	erase(record, layout->value.offset, fetch->window_bytes);
	erase(record, end, record->size);
	store(record, &layout->first, (end - start) << 16 | start);
	store(record, &layout->last,
	      count < readable		    ? COPY_WHOLE :
	      readable < fetch->fixed_count ? COPY_FAULT :
					      COPY_CUT);
	if (field_fits(&layout[-1].value, record->size))
		memcpy(record->data + layout[-1].value.offset, &unread, sizeof(unread));
	return !fetch->first_string || count > fetch->first_string;
}

/* Some kernels give an empty string no bytes, as they do one that they could not read. */
static void scrub_string(const struct fetch *fetch, const struct fetch_layout *layout,
			 unsigned int loaded, bool checked, const struct record *record)
{
	if (loaded + 1 < fetch->nr_loads)
		store(record, &layout->value, 0);
	else if (checked && loaded == fetch->nr_loads &&
		 !field_bytes(&layout->value, record->data, record->size).length)
		store(record, &layout->value, 1u << 16 | layout->guards[0].offset);
}

static bool is_in_doubt(enum evidence evidence, const struct record *record,
			const struct tcmd_field *number)
{
	return evidence == EVIDENCE_NONE ||
	       (evidence == EVIDENCE_ZEROS && holds_zeros(record, number->offset, number->size));
}

static void scrub_fetch(const struct probe_event *event, size_t index, enum evidence evidence,
			const struct record *record)
{
	const struct fetch *fetch = &event->fetches.list.items[index];
	const struct fetch_layout *layout = &event->layouts[index];
	unsigned int loaded = 0;

	for (unsigned int i = 0; i < fetch->nr_loads; i++)
		loaded += take_guard(record, &layout->guards[i]) && loaded == i;
	if (fetch->kind == FETCH_CAPTURE) {
		scrub_capture(event, index, loaded == fetch->nr_loads, evidence, record);
	} else if (fetch->kind == FETCH_STRING && fetch->nr_loads) {
		scrub_string(fetch, layout, loaded, evidence == EVIDENCE_GUARDS, record);
	} else if (loaded < fetch->nr_loads) {
		erase(record, layout->value.offset, layout->value.size);
		store(record, &layout->guards[0], COPY_FAULT);
	} else if (loaded && is_in_doubt(evidence, record, &layout->value)) {
		store(record, &layout->guards[0], COPY_UNCHECKED);
	}
}

/* Return: whether the record stays. */
static bool scrub_probe(const struct probes *probes, const struct probe_event *event,
			const struct record *record)
{
	if (!event->control.size)
		return true;

	enum evidence evidence = !take_guard(record, &event->control) ? EVIDENCE_GUARDS :
				 probes->may_zero_failed_reads	      ? EVIDENCE_ZEROS :
									EVIDENCE_NONE;
	size_t room = field_unsigned(&event->room, record->data, record->size) & 0xffff;
	bool stays = true;

	for (size_t i = 0; i < event->fetches.list.count; i++) {
		scrub_fetch(event, i, evidence, record);
		if (event->fetches.list.items[i].string_count)
			stays = scrub_string_list(event, i, record);
	}
	/* It is the last string, and what follows it was never written. */
	if (room > event->room.offset)
		erase(record, room, record->size);
	store(record, &event->room, 0);
	return stays;
}

static bool is_interrupt_entry(const struct probes *probes, uint64_t address)
{
	for (size_t i = 0; i < TIMER_INTERRUPT_ENTRIES; i++) {
		if (address - probes->interrupt_entries[i].start <
		    probes->interrupt_entries[i].bytes)
			return true;
	}
	return false;
}

/* The last frame of the shortened stack is followed by all ones, where every reader stops. */
static void drop_timer_frames(const struct probes *probes, const struct dat_page_format *format,
			      const struct record *record)
{
	size_t first = probes->stack_frames.offset, step = format->long_bytes;
	size_t count = (size_t)field_unsigned(&probes->stack_size, record->data, record->size);

	count = MIN(count, (record->size - MIN(record->size, first)) / step);
	for (size_t dropped = 1; dropped <= count; dropped++) {
		char *frames = record->data + first;
		size_t kept_bytes = (count - dropped) * step;

		if (!is_interrupt_entry(probes,
					dat_load_long(frames + (dropped - 1) * step, format)))
			continue;
		memmove(frames, frames + dropped * step, kept_bytes);
		memset(frames + kept_bytes, 0xff, dropped * step);
		store(record, &probes->stack_size, (uint32_t)(count - dropped));
		return;
	}
}

static bool is_from_wanted_process(const struct probes *probes, const struct probe_event *event,
				   const struct record *record)
{
	const struct process_test *test = &event->process;

	if (!process_test_is_set(test))
		return true;

	pid_t thread = (pid_t)field_number(&event->thread, record->data, record->size);
	pid_t process = processes_find(probes->processes, thread);

	for (size_t i = 0; i < test->excluded.count; i++) {
		if (process == test->excluded.items[i])
			return false;
	}
	return !test->only || process == test->only;
}

/* What a CPU's next stack belongs to. */
enum {
	AFTER_OTHER,
	AFTER_SAMPLE,
	AFTER_UNWANTED
};

struct scrubbing {
	const struct probes *probes;
	int *state;
};

/* Return: whether the record stays. */
static bool scrub_record(const void *context, const struct dat_page_format *format,
			 const struct dat_record *raw)
{
	const struct scrubbing *scrubbing = context;
	const struct probes *probes = scrubbing->probes;
	int *state = scrubbing->state;
	struct record record = { (char *)raw->data, raw->size };
	uint16_t id = dat_record_event_id(raw, format->big_endian);
	const struct map_entry *entry = map_find(&probes->by_id, id);
	const struct probe_event *event = entry ? entry->ptr : NULL;

	if (id == probes->kernel_stack_id && *state == AFTER_SAMPLE)
		drop_timer_frames(probes, format, &record);
	if (id == probes->kernel_stack_id || id == probes->user_stack_id)
		return *state != AFTER_UNWANTED;
	if (event && !(is_from_wanted_process(probes, event, &record) &&
		       scrub_probe(probes, event, &record))) {
		*state = AFTER_UNWANTED;
		return false;
	}
	*state = event && event->samples ? AFTER_SAMPLE : AFTER_OTHER;
	return true;
}

void probes_scrub(const struct probes *probes, const struct dat_page_format *format, void *pages,
		  size_t bytes, int *state)
{
	struct scrubbing scrubbing = { probes, state };

	for (size_t at = 0; probes && probes->by_id.count && at < bytes; at += format->page_bytes)
		dat_page_drop(format, (uint8_t *)pages + at, scrub_record, &scrubbing);
}
