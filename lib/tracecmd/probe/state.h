/* SPDX-License-Identifier: MIT */
/* The inside of struct probes. */
#ifndef PROBE_STATE_H
#define PROBE_STATE_H

#include "base/map.h"
#include "event/field.h"
#include "probe/predicate.h"
#include "probe/probe.h"
#include "probe/processes.h"
#include "event/arch.h"

/*
 * The kernel leaves a field as it was when a read fails, and says nothing. One thing
 * shows: a string whose address cannot be loaded is given the length of all the room
 * left for strings, while one whose address is merely bad is given none. So a guard
 * is a hidden string at a bad address that takes the read in question to work out.
 * (A string read from the place itself would not do: empty ones look like failures,
 * and long ones would burst the event.)
 *
 * Each load of a fetch has a guard, NAME__g0, NAME__g1... A capture has two more,
 * NAME__a and NAME__z, at the ends of its window, which is the arrays NAME__0,
 * NAME__1... and lies near NAME_addr; its strings, if it has any, are NAME__s0 and on.
 * Last come a guard that must fail, to show that this kernel behaves so, and a real
 * string, so that there is some room left.
 *
 * Newer kernels store zeros for a failed read, and fail no guard. There, any other
 * byte shows that its page could be read.
 */
#define HIDDEN_MARK "__"
#define GUARD_CONTROL "guard" HIDDEN_MARK "control"
#define GUARD_ROOM "guard" HIDDEN_MARK "room"

/* Where probes_scrub() finds the parts of a fetch. Only offsets and sizes are used. */
struct fetch_layout {
	struct tcmd_field value; /* of a capture, the first array */
	struct tcmd_field guards[FETCH_MAX_LOADS];
	struct tcmd_field address, first, last, strings;
};

struct probe_event {
	char *spec;
	char *system, *name; /* in the kernel */
	char *buffer; /* NULL unless it is the kernel's own event */
	bool typed; /* its format is to describe its fetches */
	bool samples;
	struct fetches fetches;
	struct fetch_layout *layouts; /* one for each fetch, once the format is known */
	struct tcmd_field control, room, thread;
	struct process_test process;
};

struct probes {
	char group[24]; /* the system of our events in the kernel */
	VEC(struct probe_event) events;
	struct held_files files;
	struct map by_id; /* the events that probes_scrub() must see */
	struct processes *processes; /* NULL unless an event has a process test */
	bool may_zero_failed_reads;

	uint64_t sample_period_ns; /* 0: no probe samples */
	VEC(int) timers;
	uint32_t kernel_stack_id, user_stack_id;
	struct tcmd_field stack_size, stack_frames;
	struct {
		uint64_t start, bytes;
	} interrupt_entries[TIMER_INTERRUPT_ENTRIES];
};

static inline bool probe_event_has_guards(const struct probe_event *event)
{
	for (size_t i = 0; i < event->fetches.list.count; i++) {
		if (event->fetches.list.items[i].nr_loads ||
		    event->fetches.list.items[i].kind == FETCH_CAPTURE)
			return true;
	}
	return false;
}

#endif
