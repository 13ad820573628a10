// SPDX-License-Identifier: MIT
/* Joining stack records to the last event of their own CPU and context level. */
#include <xxhash.h>

#include "event/symbols.h"
#include "model/private.h"

/* Of the kernel's frames, and again of the user's. */
#define MAX_FRAMES 128

struct frames {
	uint64_t all[2 * MAX_FRAMES];
	uint16_t count;
};

static void add_known(struct frames *frames, const struct stack *stack, bool user)
{
	if (!stack)
		return;
	for (unsigned int i = user ? stack->kernel_count : 0;
	     i < (user ? stack->count : stack->kernel_count); i++)
		frames->all[frames->count++] = stack->frames[i];
}

static void add_recorded(struct frames *frames, const struct model *model)
{
	const struct tcmd_record *record = model->event.record;
	const struct tcmd_field *field = model->rule->fields.of[ROLE_CALLER];
	struct field_span span = field_elements(field, record->data, record->size);

	for (size_t i = 0; i < MIN(field_count(field, span), MAX_FRAMES); i++)
		frames->all[frames->count++] = (uint64_t)field_element(field, span, i);
}

static const struct stack *store(struct model *model, uint64_t key, const struct stack *head,
				 const struct frames *frames)
{
	struct map_entry *entry = model_checked(model, map_put(&model->stacks, key));
	size_t bytes = frames->count * sizeof(*frames->all);

	if (!entry || entry->ptr)
		return entry ? entry->ptr : NULL;

	struct stack *stack =
		model_checked(model, arena_alloc(&model->arena, sizeof(*head) + bytes));

	if (!stack)
		return NULL;
	*stack = *head;
	stack->raw_ts = model->event.record->raw_ts;
	memcpy(stack->frames, frames->all, bytes);
	for (unsigned int i = 0; i < head->kernel_count; i++)
		stack->depends_on_time |=
			symbols_depend_on_time(catalog_symbols(head->catalog), frames->all[i]);
	return entry->ptr = stack;
}

/* @known with the present record's frames, in place of any of their kind. */
static const struct stack *join(struct model *model, const struct stack *known)
{
	struct stack head = { model->event.record->event->catalog, known ? known->process : 0 };
	bool is_user = model->event.role == EVENT_ROLE_USER_STACK;
	struct frames frames;

	frames.count = 0;
	is_user ? add_known(&frames, known, false) : add_recorded(&frames, model);
	head.kernel_count = frames.count;
	is_user ? add_recorded(&frames, model) : add_known(&frames, known, true);
	head.count = frames.count;
	if (is_user)
		head.process = (uint32_t)model_number(model, ROLE_TGID);

	uint64_t seed = key_mix(key_mix((uintptr_t)head.catalog, head.process), head.kernel_count);
	uint64_t key = XXH3_64bits_withSeed(frames.all, frames.count * sizeof(*frames.all), seed);
	const struct stack *stack = store(model, key, &head, &frames);

	if (likely(!stack || !stack->depends_on_time))
		return stack;
	for (unsigned int i = 0; i < head.kernel_count; i++)
		key = key_mix(key,
			      (uintptr_t)model_function_name(model, head.catalog, frames.all[i]));
	return store(model, key, &head, &frames);
}

void stacks_take(struct model *model)
{
	struct stack_owner *owner = model->owner;

	if (!owner->serial || owner->pid != model->event.record->pid)
		return;
	model->event.owner_tag = owner->tag;
	if (!model->opts.stacks)
		return;
	owner->stack = join(model, owner->stack);
	/* Either may have ended on another CPU in the meantime. */
	if (owner->thread && owner->thread->serial == owner->serial)
		owner->thread->stack = owner->stack;
	for (size_t i = 0; i < ARRAY_SIZE(owner->spans); i++) {
		if (owner->spans[i] && owner->spans[i]->serial == owner->serial)
			owner->spans[i]->stack = owner->stack;
	}
}

void stacks_settle(struct model *model, struct cpu_stream *stream, enum context_level level)
{
	const struct model_observer *observer = &model->observers[0].calls;

	stream->owner_levels &= (1U << level) - 1;
	for (struct stack_owner *owner = &stream->owners[level];
	     owner < stream->owners + CONTEXT_LEVELS; owner++) {
		if (!owner->serial)
			continue;
		if (owner->tag && owner->stack && observer->stack)
			observer->stack(observer->context, owner->tag, owner->stack);
		if (owner->tag && observer->tag_expires)
			observer->tag_expires(observer->context, owner->tag);
		*owner = (struct stack_owner){};
	}
}

bool model_tag_event(struct model *model, void *tag)
{
	if (!model->owner || model->event.role == EVENT_ROLE_KERNEL_STACK ||
	    model->event.role == EVENT_ROLE_USER_STACK)
		return false;
	if (model->owner->serial != model->serial)
		stacks_await(model);
	model->owner->tag = tag;
	return true;
}

void *model_make_tag(struct model *model)
{
	void *tag = model->stream->tags[context_level_of(model->event.record->flags)];

	return model_tag_event(model, tag) ? tag : NULL;
}
