/* SPDX-License-Identifier: MIT */
/* Call paths as a tree with weights. A flame graph has one set of weights, or two to compare. */
#ifndef TIMELINE_FLAME_GRAPH_H
#define TIMELINE_FLAME_GRAPH_H

#include "base/buf.h"
#include "base/intern.h"
#include "base/vec.h"

#define FLAME_ROOT 0
#define FLAME_SIDES 2

enum frame_kind {
	FRAME_TASK, /* or a machine */
	FRAME_USER,
	FRAME_KERNEL,
	FRAME_NOTE, /* such as "[waiting for a CPU]" */
};

enum flame_unit {
	FLAME_TIMER_SAMPLES,
	FLAME_EVENT_STACKS,
	FLAME_CALL_TIME,
	FLAME_OFF_CPU_TIME,
};

struct flame_frame {
	const char *name;
	uint32_t parent; /* comes before it */
	enum frame_kind kind;
	uint64_t own[FLAME_SIDES];
};

/* All zeros is an empty one. */
struct flame_graph {
	VEC(struct flame_frame) frames;
	struct map children;
	struct interned names;
	unsigned int side_count;
	struct flame_side {
		const char *name; /* of its trace; borrowed */
		enum flame_unit unit;
		bool is_ns;
		uint64_t length; /* of the part of the trace that was read */
	} sides[FLAME_SIDES];
	bool failed; /* memory ran out */
};

/* The frame @name within @parent, which is added if it is new. FLAME_ROOT without memory. */
uint32_t flame_graph_child(struct flame_graph *graph, uint32_t parent, const char *name,
			   enum frame_kind kind);

void flame_graph_deinit(struct flame_graph *graph);

/* Appends a whole SVG document. */
struct tcmd_error *flame_graph_draw(const struct flame_graph *graph, struct buf *out);

#endif
