/* SPDX-License-Identifier: MIT */
/* The thread of a sender, and what it shares with the sink's callers. */
#ifndef NET_NATIVE_SEND_THREAD_H
#define NET_NATIVE_SEND_THREAD_H

#include <pthread.h>

#include "net/native/sender.h"
#include "net/native/spool.h"

struct net_send_thread {
	struct net_sender_opts opts;
	struct net_conn conn; /* the thread's */
	struct latch wake;
	struct latch cancel;

	pthread_mutex_t lock;
	pthread_cond_t changed;

	/* Set by the sink. Only the thread frees queued frames, so it may send one unlocked. */
	struct net_spool spool;
	struct dat_meta *meta;
	uint64_t meta_version;
	bool commit_wanted;
	bool started;
	bool finishing;

	/* Set by the thread. */
	uint64_t progress_ns; /* when the receiver last showed that data gets through */
	bool connected;
	bool accepted; /* the receiver has created its file */
	bool delivered; /* the receiver has the whole recording on disk */
	bool ended;
	struct tcmd_error *failure; /* why the last connection ended */
	char remote_name[NET_NAME_BYTES]; /* of the receiver's file */
};

/* The thread's work; @argument is a struct net_send_thread. */
void *net_send_thread_run(void *argument);

#endif
