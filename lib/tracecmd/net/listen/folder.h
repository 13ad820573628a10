/* SPDX-License-Identifier: MIT */
/*
 * A listener's directory: the names of its files, the room that they take, and a
 * hidden bookmark for each unfinished recording, by which a restarted listener
 * finds its file again. Any thread may call.
 */
#ifndef NET_LISTEN_FOLDER_H
#define NET_LISTEN_FOLDER_H

#include <pthread.h>

#include "net/native/receiver.h"
#include "private/net.h"

struct net_folder {
	char *stem; /* DIRECTORY/PREFIX, absolute */
	char *directory;
	bool numeric;
	uint64_t max_bytes; /* 0: no limit */

	sem_t meta_gate;
	sem_t store_gate;

	pthread_mutex_t lock;
	uint64_t used_bytes; /* may overestimate, never underestimate */
};

/* Close it after a failure too. */
struct tcmd_error *net_folder_open(struct net_folder *folder,
				   const struct tcmd_listener_opts *opts);
void net_folder_close(struct net_folder *folder);

/* Gives the zeroed @output a path that is free, and charges it to the folder. */
struct tcmd_error *net_folder_name(struct net_folder *folder, const struct net_address *peer,
				   struct net_output *output);

/* The same, unless @hello's recording has a file: then that is opened, or found @finished. */
struct tcmd_error *net_folder_find(struct net_folder *folder, const struct net_address *peer,
				   const struct net_hello *hello, struct net_output *output,
				   bool *finished);

/* The sender of @hello will not come back. */
void net_folder_forget(struct net_folder *folder, const struct net_hello *hello);

#endif
