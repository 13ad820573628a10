// SPDX-License-Identifier: MIT
#include "timeline/relay.h"

static void take_batch(struct pool_job *job, unsigned int worker)
{
	struct relay *relay = container_of(job, struct relay, job);
	const char *batch = relay->passed.data ?: "";

	relay->take(relay, batch, batch + relay->passed.len);
}

void relay_init(struct relay *relay, const struct tcmd_cursor *cursor,
		struct message_decoder *messages,
		void (*take)(struct relay *relay, const char *batch, const char *end))
{
	*relay = (struct relay){
		.pool = cursor->pool, .take = take, .messages = messages, .job.run = take_batch
	};
}

void relay_deinit(struct relay *relay)
{
	relay_wait(relay);
	map_deinit(&relay->event_numbers);
	buf_deinit(&relay->open);
	buf_deinit(&relay->passed);
}

bool relay_pass(struct relay *relay)
{
	struct buf full = relay->open;

	relay->open.len = 0;
	if (full.failed)
		return false;
	relay->open = relay->passed;
	relay->open.len = 0;
	relay->passed = full;
	pool_submit(relay->pool, &relay->job);
	return true;
}

uint32_t relay_learn_event(struct relay *relay, const struct tcmd_event *event)
{
	struct map_entry *known = map_put(&relay->event_numbers, (uintptr_t)event);

	relay_wait(relay);
	if (known && event && message_needs_only_fields(relay->messages, event))
		known->value = relay->event_numbers.count;
	return known ? (uint32_t)known->value : 0;
}
