// SPDX-License-Identifier: MIT
#include "arrow/rows.h"

static void close_last(struct row_chain *chain)
{
	if (chain->last)
		chain->last->bytes = chain->used;
}

bool row_chain_grow(struct row_chain *chain, size_t bytes, struct spare_segments *spare)
{
	size_t room = MAX(bytes, SEGMENT_BYTES);
	struct segment *segment = room == SEGMENT_BYTES ? spare->first : NULL;

	if (segment)
		spare->first = segment->next;
	else if (!(segment = malloc(sizeof(*segment) + room)))
		return false;
	*segment = (struct segment){};
	close_last(chain);
	*(chain->last ? &chain->last->next : &chain->first) = segment;
	chain->last = segment;
	chain->used = 0;
	chain->room = room;
	chain->bytes += room;
	return true;
}

struct row_chain row_chain_take(struct row_chain *chain)
{
	close_last(chain);

	struct row_chain taken = *chain;

	*chain = (struct row_chain){};
	return taken;
}

void row_chain_release(struct row_chain *chain, struct spare_segments *spare)
{
	for (struct segment *segment = row_chain_take(chain).first, *next; segment;
	     segment = next) {
		next = segment->next;
		if (segment->bytes > SEGMENT_BYTES) {
			free(segment);
			continue;
		}
		segment->next = spare->first;
		spare->first = segment;
	}
}

void spare_segments_deinit(struct spare_segments *spare)
{
	for (struct segment *next; spare->first; spare->first = next) {
		next = spare->first->next;
		free(spare->first);
	}
}
