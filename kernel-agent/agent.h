/* SPDX-License-Identifier: MIT */
/*
 * The kernel agent moves ring-buffer pages out of the kernel.
 *
 * A few threads wait on the sources, normally one trace_pipe_raw per CPU and
 * buffer, and read their pages into one queue of batches per source. A slow
 * consumer delays them only once the queues are full, at 1 MiB for each source or
 * 16 MiB in all, whichever is more; the kernel then overwrites and counts the loss.
 *
 *	kagent_create()		threads exist but read nothing
 *	kagent_start()
 *	  consumers:		kagent_take(), work, kagent_release(), ...
 *	  each second:		kagent_flush(), kagent_wait_flushed(), commit
 *	kagent_stop()		consumers take the rest, then get KAGENT_END
 *	kagent_error(), kagent_destroy()
 *
 * Every call but kagent_destroy() may be made from any thread at any time.
 */
#ifndef KERNEL_AGENT_AGENT_H
#define KERNEL_AGENT_AGENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Each wakes for every flush, so more would make an idle machine less so. */
#define KAGENT_MAX_THREADS 8
#define KAGENT_DEFAULT_BATCH_BYTES (128 * 1024)

struct kagent;
struct tcmd_error;

struct kagent_source {
	/*
	 * trace_pipe_raw or snapshot_raw; or a pipe, socket or file that yields
	 * pages. Borrowed until kagent_destroy(), and made non-blocking.
	 */
	int fd;
	size_t page_bytes; /* the sub-buffer size of this source's instance */
};

/* Zero selects the default. */
struct kagent_opts {
	unsigned int threads; /* default: one per 8 sources, up to KAGENT_MAX_THREADS */
	size_t batch_bytes; /* a batch is ready at this size, or after a flush */
	unsigned int long_bytes; /* the kernel's long, as in a page's header; default: ours */
	unsigned int pause_us; /* rest after a wake-up that found no full page; default 1000 */
	int rt_priority; /* run the threads under SCHED_FIFO */
	bool busy_poll; /* never sleep in the kernel's wait queue, which costs IPIs */
};

/* How much room a consumer has to let other work go first. */
enum kagent_urgency {
	KAGENT_RELAXED,
	KAGENT_DUE, /* a flush or a full queue is waiting, or the batch is getting old */
	KAGENT_BEHIND, /* at this pace events will be lost, or flushes be late */
};

/* Whole pages of one source, in the order that the kernel gave them. */
struct kagent_batch {
	size_t source; /* index into the array given to kagent_create() */
	void *pages; /* the consumer's, to read or change, until the release */
	size_t bytes;
	enum kagent_urgency urgency;
};

enum kagent_status {
	KAGENT_BATCH,
	KAGENT_IDLE, /* the timeout passed */
	KAGENT_END, /* every source has ended or was stopped, and all was taken */
};

/*
 * Starts the threads, with all signals blocked. Each needs three descriptors; the
 * soft RLIMIT_NOFILE is raised if it leaves too few beside the sources.
 */
struct tcmd_error *kagent_create(const struct kagent_source *sources, size_t count,
				 const struct kagent_opts *opts, struct kagent **ret);

/* Drops whatever was not taken. No other call may be in progress. Accepts NULL. */
void kagent_destroy(struct kagent *agent);

void kagent_start(struct kagent *agent);

/*
 * Hands out the next batch. The source then belongs to the caller until
 * kagent_release(), so consumers that release only after storing a batch keep
 * each source in order with no further locking.
 *
 * With a negative @timeout_ms it never returns KAGENT_IDLE.
 */
enum kagent_status kagent_take(struct kagent *agent, int timeout_ms, struct kagent_batch *ret);
void kagent_release(struct kagent *agent, const struct kagent_batch *batch);

/*
 * Asks for everything that the sources hold now, partial pages included, and
 * returns a ticket at once. Later pages keep flowing meanwhile.
 */
uint64_t kagent_flush(struct kagent *agent);

/*
 * True once every event written before kagent_flush() returned @ticket has been
 * taken and released. A source that outruns its consumers delays this without
 * bound, so pass a timeout: 0 only asks, and a negative one waits for ever.
 */
bool kagent_wait_flushed(struct kagent *agent, uint64_t ticket, int timeout_ms);

/* A last flush, after which the sources are left alone. Turn tracing off first. Returns at once. */
void kagent_stop(struct kagent *agent);

/* Makes every kagent_take() return KAGENT_END now, as when the output has failed. */
void kagent_abort(struct kagent *agent);

/* Hands over the first failure, if any. A source that fails ends; the others go on. */
struct tcmd_error *kagent_error(struct kagent *agent);

#endif
