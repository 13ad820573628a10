/* SPDX-License-Identifier: MIT */
/*
 * A source and the pipe behind it. One thread fills the pipe and one at a time
 * drains it; nothing here locks or blocks.
 */
#ifndef KERNEL_AGENT_CPU_PIPE_H
#define KERNEL_AGENT_CPU_PIPE_H

#include "kernel-agent/agent.h"

struct kagent_cpu_pipe {
	int source_fd;
	int pipe_fds[2];
	size_t page_bytes;
	size_t capacity_bytes;
	unsigned int long_bytes;
	bool ring_buffer; /* never ends, and gives up a partial page only to read() */

	/* The filling thread's. */
	bool can_splice;
	unsigned int tails_left; /* partial pages that the flush in progress may still read */
	unsigned char *carry; /* a page on its way from read() to the pipe */
	size_t carry_at;
	size_t carry_end;
};

enum kagent_flow {
	KAGENT_FLOW_DRY, /* the source has no more of what was asked for */
	KAGENT_FLOW_FULL, /* the pipe has no more room */
	KAGENT_FLOW_ENDED,
};

struct kagent_fill {
	enum kagent_flow flow;
	size_t bytes;
	int error; /* the errno that ended the source, or 0 */
};

/* Safe to close after a failure too. */
struct tcmd_error *kagent_cpu_pipe_open(struct kagent_cpu_pipe *cpu_pipe,
					const struct kagent_source *source,
					const struct kagent_opts *opts);
void kagent_cpu_pipe_close(struct kagent_cpu_pipe *cpu_pipe);

/* Moves at most @room_bytes into the pipe: full pages, and with @tails partial ones as well. */
struct kagent_fill kagent_cpu_pipe_fill(struct kagent_cpu_pipe *cpu_pipe, size_t room_bytes,
					bool tails);

/* Takes out @bytes that are known to be in the pipe. */
struct tcmd_error *kagent_cpu_pipe_drain(struct kagent_cpu_pipe *cpu_pipe, void *pages,
					 size_t bytes);

#endif
