/* SPDX-License-Identifier: MIT */
/* Finding the threads that a recorder starts, in whichever module, to keep them out of its trace. */
#ifndef RECORD_THREADS_H
#define RECORD_THREADS_H

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct thread_list {
	VEC(pid_t) ids;
};

void thread_list_deinit(struct thread_list *list);
#define cleanup_thread_list __attribute__((cleanup(thread_list_deinit)))

/* Adds to @out each thread of this process that is not in @except, which may be NULL. */
struct tcmd_error *thread_list_read(const struct thread_list *except, struct thread_list *out);

#endif
