/* SPDX-License-Identifier: MIT */
/* What is behind a wake-up: the task that made it, or a timer, a disk, the network or a device. */
#ifndef ANALYZE_WHY_INTERRUPTS_H
#define ANALYZE_WHY_INTERRUPTS_H

#include "analyze/why/log.h"
#include "model/model.h"

/* One CPU's. All zeros at first, and after a gap. */
struct cpu_signs {
	const char *disk; /* that has completed a request in what the CPU is now doing */
	enum context_level disk_level;
	/* The task whose own packets the next NET_RX, and the present one, deliver; else NULL. */
	const struct task *next_sender, *sender;
	bool has_outside_packets; /* for the next */
};

void cpu_signs_take(struct cpu_signs *signs, struct model *model, const struct model_event *event);

struct origin {
	enum cause cause;
	const char *source; /* may be NULL */
};

/* Ask at the time of @wakeup, with the signs of its CPU. @is_blocked: the sleeper is in state D. */
struct origin origin_of(const struct cpu_signs *signs, struct model *model,
			const struct wakeup *wakeup, bool is_blocked);

#endif
