/* SPDX-License-Identifier: MIT */
/* The network options that record, replay and send share. */
#ifndef CMD_OPTIONS_NET_H
#define CMD_OPTIONS_NET_H

#include "base/vec.h"
#include "cli/cli.h"
#include "private/net.h"

struct net_agent_args {
	const char *address;
	const char *name;
	struct tcmd_plan *plan;
	bool proxy;
};

/* All zero at first. */
struct net_args {
	const char *listener;
	const char *vsock_listener;
	bool tcp;
	bool udp;
	const char *key_file;
	uint64_t spool_bytes;
	uint64_t retry_ns;
	int sync_interval_ms;
	bool no_fifos;
	bool date; /* set by the command: agents store their wall clock too */
	VEC(struct net_agent_args) agents;
	/* For -A: where the command's plan options go, which is redirected to each agent's plan. */
	struct tcmd_plan **current_plan;
};

/* -N, -V, -t, --udp, --key, --spool and --retry-time. */
extern const struct cli_option net_send_options[];

/* The same, and -A, --proxy, --name, --tsync-interval and --no-fifos. */
extern const struct cli_option net_record_options[];

static inline bool net_args_has_listener(const struct net_args *args)
{
	return args->listener || args->vsock_listener;
}

/* Refuses options that contradict each other or lack a peer. The calls below do this too. */
struct tcmd_error *net_args_check(const struct net_args *args);

/* Sets @ret to NULL if the options name no peer. */
struct tcmd_error *net_args_link(const struct net_args *args, struct tcmd_link **ret);

/* Delivers the file @path to the listener; see struct tcmd_send_opts for @speed. */
struct tcmd_error *net_args_send(const struct net_args *args, const char *path, double speed);

void net_args_deinit(struct net_args *args);

#endif
