/* SPDX-License-Identifier: MIT */
/*
 * Reads one source, in rounds that last until it is dry. One thread at a time
 * uses a reader; nothing here locks or blocks.
 *
 * A ring buffer can be read in two ways. read() is the cheaper, since the kernel
 * needs no new page for it, but it also hands out the page that is being written,
 * padded to full size. splice() moves only full pages. So a round reads while
 * many full pages are expected, and splices the rest through a pipe.
 */
#ifndef KERNEL_AGENT_READER_H
#define KERNEL_AGENT_READER_H

#include "kernel-agent/agent.h"

/* Empty between calls, so that all the readers of a thread can share it. */
struct kagent_pipe {
	int fds[2];
	size_t capacity_bytes;
};

/* Safe to close after a failure too. */
struct tcmd_error *kagent_pipe_open(struct kagent_pipe *pipe, size_t wanted_bytes);
void kagent_pipe_close(struct kagent_pipe *pipe);

struct kagent_reader {
	int fd;
	size_t page_bytes;
	unsigned int long_bytes;
	bool ring_buffer; /* never ends, and gives up a partial page only to read() */
	bool can_splice;
	bool busy; /* the last round that began without tails was a long one */

	/* The round in progress, or else the last one. */
	uint64_t round_bytes;
	bool tails;
	bool in_bulk; /* it reads, and has met no partial page yet */
	unsigned int tails_left; /* partial pages that it may still ask for */
};

enum kagent_flow {
	KAGENT_FLOW_DRY, /* the source has no more of what was asked for */
	KAGENT_FLOW_MORE, /* the room is used up */
	KAGENT_FLOW_ENDED,
};

struct kagent_fill {
	enum kagent_flow flow;
	size_t bytes;
	int error; /* the errno that ended the source, or 0 */
};

struct tcmd_error *kagent_reader_init(struct kagent_reader *reader,
				      const struct kagent_source *source, unsigned int long_bytes);

/* Begins a round that takes full pages, and with @tails partial ones as well. */
void kagent_reader_begin(struct kagent_reader *reader, bool tails);

/* Goes on with the round, putting at most @room_bytes into @pages. */
struct kagent_fill kagent_reader_fill(struct kagent_reader *reader, const struct kagent_pipe *pipe,
				      void *pages, size_t room_bytes);

#endif
