/* SPDX-License-Identifier: MIT */
/* Running a server from a terminal or as a daemon: what listen and agent share. */
#ifndef NET_SERVING_H
#define NET_SERVING_H

#include "cli/cli.h"
#include "private/net.h"

struct serving_args {
	int port; /* -1 until it is given */
	bool daemon;
	const char *log_file;
	const char *pid_file;
	const char *bind;
	struct cli_words allow;
	const char *key_file;
};

extern const struct cli_option serving_options[];

struct tcmd_server_opts serving_opts(const struct serving_args *args, bool vsock);

/* What a server does, and how a signal handler asks it to stop. */
struct serving {
	void *server;
	struct tcmd_error *(*run)(void *server);
	void (*request_stop)(void *server);
	const char *daemon_pid_file; /* the default */
};

/* Runs the server until SIGINT, SIGTERM or SIGHUP. With -D only a new process returns. */
struct tcmd_error *serving_run(const struct serving_args *args, const struct serving *serving);

#endif
