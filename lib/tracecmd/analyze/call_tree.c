// SPDX-License-Identifier: MIT
#include "analyze/call_tree.h"

void call_chain_read(struct call_chain *chain, const struct tcmd_record *record)
{
	const struct tcmd_field *field = tcmd_event_find_field(record->event, "caller");

	chain->count = 0;
	if (!field || field->type != TCMD_TYPE_STACK)
		return;

	struct field_span frames = field_stack(field, record->data, record->size);

	for (; chain->count < MIN(field_count(field, frames), CALL_CHAIN_FRAMES); chain->count++)
		chain->frames[chain->count] = (uint64_t)field_element(field, frames, chain->count);
}
