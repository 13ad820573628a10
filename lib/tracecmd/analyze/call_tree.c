// SPDX-License-Identifier: MIT
#include "analyze/call_tree.h"

#include "analyze/objects.h"

void time_tally_add(struct time_tally *tally, uint64_t time, uint64_t ts)
{
	if (!tally->count || time < tally->min) {
		tally->min = time;
		tally->min_ts = ts;
	}
	if (!tally->count || time > tally->max) {
		tally->max = time;
		tally->max_ts = ts;
	}
	tally->count++;
	tally->total += time;
}

void call_forest_deinit(struct call_forest *forest)
{
	vec_deinit(&forest->nodes);
	map_deinit(&forest->children);
}

/* 0 without memory. */
static uint32_t new_node(struct call_forest *forest)
{
	if ((!forest->nodes.count && !vec_add(&forest->nodes)) ||
	    forest->nodes.count == UINT32_MAX || !vec_add(&forest->nodes))
		return 0;
	return (uint32_t)forest->nodes.count - 1;
}

static uint32_t child_of(struct call_forest *forest, uint32_t parent, uint64_t address)
{
	struct map_entry *entry = map_put(&forest->children, key_mix(parent, address));

	if (entry && !entry->value && (entry->value = new_node(forest))) {
		struct call_node *nodes = forest->nodes.items;

		nodes[entry->value].address = address;
		nodes[entry->value].next_sibling = nodes[parent].first_child;
		nodes[parent].first_child = (uint32_t)entry->value;
	}
	return entry ? (uint32_t)entry->value : 0;
}

void call_forest_add(struct call_forest *forest, uint32_t *root, const struct call_chain *chain,
		     uint64_t time, uint64_t ts)
{
	if (!chain->count)
		return;
	if (!*root)
		*root = new_node(forest);

	uint32_t node = *root;

	for (unsigned int i = 0; node; node = child_of(forest, node, chain->frames[i++])) {
		time_tally_add(&forest->nodes.items[node].tally, time, ts);
		if (i == chain->count)
			return;
	}
	forest->failed = true;
}

static int compare_nodes(const void *a, const void *b)
{
	const struct call_node *x = *(void *const *)a, *y = *(void *const *)b;

	return descending(x->tally.total, y->tally.total)	  ?:
		       descending(x->tally.count, y->tally.count) ?:
		       descending(y->address, x->address);
}

void call_forest_sort(struct call_forest *forest)
{
	VEC(struct call_node *) children = {};
	struct call_node *nodes = forest->nodes.items;

	vec_for_each(parent, &forest->nodes) {
		children.count = 0;
		for (uint32_t i = parent->first_child; i; i = nodes[i].next_sibling)
			forest->failed |= !vec_push(&children, &nodes[i]);
		if (children.count < 2)
			continue;
		qsort(children.items, children.count, sizeof(void *), compare_nodes);
		parent->first_child = 0;
		while (children.count) {
			struct call_node *child = children.items[--children.count];

			child->next_sibling = parent->first_child;
			parent->first_child = (uint32_t)(child - nodes);
		}
	}
	vec_deinit(&children);
}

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
