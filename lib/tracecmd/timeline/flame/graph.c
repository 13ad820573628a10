// SPDX-License-Identifier: MIT
#include "timeline/flame/graph.h"

uint32_t flame_graph_child(struct flame_graph *graph, uint32_t parent, const char *name,
			   enum frame_kind kind)
{
	bool has_root =
		graph->frames.count || vec_push(&graph->frames, (struct flame_frame){ "all" });
	const char *own = has_root ? intern(&graph->names, name, strlen(name)) : NULL;
	struct map_entry *entry =
		own ? map_put(&graph->children,
			      key_mix((uintptr_t)own, (uint64_t)kind << 32 | parent)) :
		      NULL;

	if (entry && !entry->value &&
	    vec_push(&graph->frames, (struct flame_frame){ own, parent, kind }))
		entry->value = graph->frames.count - 1;
	graph->failed |= !entry || !entry->value;
	return entry ? (uint32_t)entry->value : FLAME_ROOT;
}

void flame_graph_deinit(struct flame_graph *graph)
{
	vec_deinit(&graph->frames);
	map_deinit(&graph->children);
	interned_deinit(&graph->names);
}
