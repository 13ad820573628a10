// SPDX-License-Identifier: MIT
/* The spans that belong to no thread, and are found by a key: block requests among them. */
#include "model/private.h"

/* More than this many at once mean that their ends are not being recorded. */
#define MAX_KEYED_SPANS (1U << 17)

static struct keyed_span *keyed_find(const struct model *model, uint64_t key)
{
	const struct map_entry *entry = map_find(&model->machine->keyed_spans, key);

	return entry ? entry->ptr : NULL;
}

static void report(struct model *model, struct keyed_span *keyed, enum ending ending, uint64_t ts)
{
	if (!keyed->is_open)
		return;

	struct span span = span_describe(&keyed->open, keyed->task);

	span.is_global = keyed->is_global;
	span.is_pinned = keyed->is_pinned;
	span_report(model, &keyed->open, &span, ending, ts);
	keyed->open = (struct open_span){ .kind = keyed->open.kind };
	keyed->is_open = false;
}

void keyed_end(struct model *model, uint64_t key, enum ending ending)
{
	struct map_entry *entry = map_find(&model->machine->keyed_spans, key);

	if (!entry)
		return;

	struct keyed_span *keyed = entry->ptr;

	map_remove(&model->machine->keyed_spans, entry);
	report(model, keyed, ending, ending == ENDING_SEEN ? model_now(model) : 0);
	slab_give_back(&model->keyed_spans, keyed);
}

static bool put(struct model *model, uint64_t key, struct keyed_span *keyed)
{
	struct map_entry *entry = model_checked(model, map_put(&model->machine->keyed_spans, key));

	if (entry)
		entry->ptr = keyed;
	return entry;
}

void keyed_cut(struct model *model, uint32_t topics, uint32_t cpu, enum ending ending, uint64_t ts)
{
	cleanup_map struct map all = model->machine->keyed_spans;

	model->machine->keyed_spans = (struct map){};
	map_for_each(entry, &all) {
		struct keyed_span *keyed = entry->ptr;
		bool is_safe = !(topics & TOPIC_OF(keyed->open.kind)) ||
			       (keyed->is_pinned && cpu != UNKNOWN_CPU && keyed->open.cpu != cpu);

		if (is_safe && put(model, entry->key, keyed))
			continue;
		if (keyed->is_open)
			report(model, keyed, ending, MIN(ts, span_horizon(model, &keyed->open)));
		slab_give_back(&model->keyed_spans, keyed);
	}
}

static struct keyed_span *add(struct model *model, uint64_t key, enum span_kind kind)
{
	if (model->machine->keyed_spans.count >= MAX_KEYED_SPANS)
		keyed_cut(model, UINT32_MAX, UNKNOWN_CPU, ENDING_MISSING, 0);

	struct keyed_span *keyed = model_checked(model, slab_alloc(&model->keyed_spans));

	if (!keyed || !put(model, key, keyed))
		return NULL;
	keyed->open.kind = kind;
	keyed->task = model->event.task;
	return keyed;
}

struct keyed_span *keyed_begin(struct model *model, uint64_t key, enum span_kind kind, uint64_t id)
{
	keyed_end(model, key, ENDING_MISSING);

	struct keyed_span *keyed = add(model, key, kind);

	if (keyed)
		span_fill(model, &keyed->open, kind, id);
	return keyed;
}

void keyed_commit(struct model *model, uint64_t key, struct keyed_span *keyed)
{
	keyed->is_open = true;
	span_announce(model, &keyed->open, keyed->task);
	if (in_gap(model->machine, TOPIC_OF(keyed->open.kind),
		   keyed->is_pinned ? keyed->open.cpu : UNKNOWN_CPU))
		keyed_end(model, key, ENDING_GAP);
}

/*
 * A request without data, such as a flush, is issued at sector 0 and completes at sector -1, so it
 * is known by its operation: the first letter of its flags, after any F for a flush before it.
 */
static uint64_t request_key(const struct model *model, uint64_t sector)
{
	uint64_t device = key_mix(SPAN_BLOCK, model_unsigned(model, ROLE_ID));

	if (!model_has(model, ROLE_SECTORS) || model_unsigned(model, ROLE_SECTORS))
		return key_mix(device, sector);

	struct field_span flags = model_string(model, ROLE_NAME);
	size_t at = flags.length > 1 && flags.data[0] == 'F' && strchr("FWRDN", flags.data[1]);

	return key_mix(~device, flags.length ? (uint8_t)flags.data[at] : 0);
}

static void issue(struct model *model, uint64_t key, struct keyed_span *request)
{
	uint64_t device = model_unsigned(model, ROLE_ID);

	request->sectors = (uint32_t)model_unsigned(model, ROLE_SECTORS);
	if (request->is_partly_done)
		return;
	if (request->is_requeued) {
		request->is_requeued = false;
		return span_fill(model, &request->open, SPAN_BLOCK, device);
	}
	/* Nothing says which of two like requests a completion is for. */
	if (request->is_open || request->in_doubt) {
		request->in_doubt += 1 + request->is_open;
		report(model, request, ENDING_MISSING, 0);
		request->task = model->event.task;
	}
	span_fill(model, &request->open, SPAN_BLOCK, device);
	if (!request->in_doubt)
		return keyed_commit(model, key, request);
	request->is_open = true;
	span_announce(model, &request->open, request->task);
	report(model, request, ENDING_MISSING, 0);
}

static void complete(struct model *model, uint64_t key, struct keyed_span *request)
{
	uint32_t done = (uint32_t)model_unsigned(model, ROLE_SECTORS);

	if (request->in_doubt > 1) {
		request->in_doubt--;
		return;
	}
	if (!request->is_open || !done || done >= request->sectors)
		return keyed_end(model, key, ENDING_SEEN);

	/* The rest of it goes on under its own first sector. */
	struct map *all = &model->machine->keyed_spans;
	uint64_t rest_key = request_key(model, model_unsigned(model, ROLE_SECTOR) + done);

	request->sectors -= done;
	request->is_partly_done = true;
	keyed_end(model, rest_key, ENDING_MISSING);
	if (put(model, rest_key, request))
		map_remove(all, map_find(all, key));
}

void keyed_take_request(struct model *model)
{
	enum event_role role = model->event.role;
	uint64_t key = request_key(model, model_unsigned(model, ROLE_SECTOR));
	struct keyed_span *request = keyed_find(model, key);

	/* A worker often issues the request, so it is charged to the first task seen with it. */
	if (!request && (role == EVENT_ROLE_BLOCK_MAKE || role == EVENT_ROLE_BLOCK_ISSUE))
		request = add(model, key, SPAN_BLOCK);
	if (!request)
		return;
	/* One that was made here before, and never issued, was merged into another. */
	if (role == EVENT_ROLE_BLOCK_MAKE && !request->is_open) {
		if (request->made_by == model->rule)
			request->task = model->event.task;
		request->made_by = request->made_by ?: model->rule;
	} else if (role == EVENT_ROLE_BLOCK_ISSUE)
		issue(model, key, request);
	else if (role == EVENT_ROLE_BLOCK_COMPLETE)
		complete(model, key, request);
	else if (role == EVENT_ROLE_BLOCK_REQUEUE && request->in_doubt)
		request->in_doubt--;
	else if (role == EVENT_ROLE_BLOCK_REQUEUE)
		request->is_requeued = request->is_open;
}
