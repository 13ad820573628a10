// SPDX-License-Identifier: MIT
#include "net/serving.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/resources.h"
#include "cli/daemon.h"

const struct cli_option serving_options[] = {
	{ 'p', "port", "PORT", "the port to listen on",
	  CLI_INT(struct serving_args, port, 0, INT32_MAX) },
	{ 0, "bind", "ADDRESS", "listen only on this local address",
	  CLI_STRING(struct serving_args, bind) },
	{ 0, "allow", "PEERS", "take these hosts, networks or CIDs, or any",
	  CLI_LIST(struct serving_args, allow) },
	{ 0, "key", "FILE", "take only peers with this key, and encrypt",
	  CLI_STRING(struct serving_args, key_file) },
	{ 'D', "daemon", NULL, "run in the background", CLI_FLAG(struct serving_args, daemon) },
	{ 'l', "log", "FILE", "append messages to this file",
	  CLI_STRING(struct serving_args, log_file) },
	{ 0, "pid-file", "FILE", "with -D, write the process id there",
	  CLI_STRING(struct serving_args, pid_file), .rare = true },
	{},
};

/* A signal handler has no other way to its object. */
static const struct serving *running;

struct tcmd_server_opts serving_opts(const struct serving_args *args, bool vsock)
{
	return (struct tcmd_server_opts){ .size = sizeof(struct tcmd_server_opts),
					  .observer = &cli_observer,
					  .bind = args->bind,
					  .port = args->port,
					  .vsock = vsock,
					  .allow = (const char *const *)args->allow.items,
					  .key_file = args->key_file };
}

static void on_signal(int number)
{
	running->request_stop(running->server);
}

static void set_stop_handler(void (*handler)(int))
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };
	struct sigaction hangup;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Under nohup it stays ignored. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

struct tcmd_error *serving_run(const struct serving_args *args, const struct serving *serving)
{
	struct daemon daemon = { .pid_path = args->pid_file ?: serving->daemon_pid_file };
	cleanup_close int log_fd = -1;

	if (args->pid_file && !args->daemon)
		return cli_usage_error("--pid-file needs -D");
	if (args->log_file) {
		log_fd = open(args->log_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
		if (log_fd < 0)
			return tcmd_error_from_errno(errno, "cannot write %s", args->log_file);
	}

	struct tcmd_error *err = args->daemon ? daemon_fork(&daemon) : NULL;

	if (err)
		return err;
	running = serving;
	set_stop_handler(on_signal);
	signal(SIGPIPE, SIG_IGN);
	/* A stock peer takes a descriptor for each of its CPUs. */
	allow_descriptors(ALL_DESCRIPTORS);
	if (args->daemon)
		daemon_ready(&daemon);
	if (log_fd >= 0)
		dup2(log_fd, STDERR_FILENO);

	err = serving->run(serving->server);
	set_stop_handler(SIG_IGN);
	running = NULL;
	daemon_end(&daemon);
	return err;
}
