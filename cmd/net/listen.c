// SPDX-License-Identifier: MIT
#include <malloc.h>
#include <stdlib.h>

#include "net/serving.h"

/* Above a kernel's packed symbols, so that their passing copies reuse memory. */
#define OWN_MAPPING_BYTES (4 << 20)
#define KEPT_FREE_BYTES (8 << 20)
#define HEAPS 4

#define NOT_GIVEN UINT64_MAX

struct args {
	struct serving_args serving;
	struct tcmd_listener_opts opts;
	bool vsock;
	int max_clients;
	int max_cpus;
};

static const struct cli_option options[] = {
	{ CLI_INCLUDE(serving_options, struct args, serving) },
	{ 'd', "dir", "DIR", "where the files go", CLI_STRING(struct args, opts.directory) },
	{ 'o', "output", "PREFIX", "name them PREFIX.HOST:PORT.dat (trace)",
	  CLI_STRING(struct args, opts.prefix) },
	{ 'V', "vsock", NULL, "listen on vsock", CLI_FLAG(struct args, vsock) },
	{ 0, "numeric", NULL, "name files by address, not by host name",
	  CLI_FLAG(struct args, opts.numeric), .rare = true },
	{ 0, "max-disk", "SIZE", "refuse data once the files take this much",
	  CLI_SIZE(struct args, opts.max_disk_bytes, KIB) },
	{ 0, "min-free", "SIZE", "leave this much of the disk free (1G, or 5% if less)",
	  CLI_SIZE(struct args, opts.min_free_bytes, KIB) },
	{ 0, "max-clients", "N", "serve this many at once (256)",
	  CLI_INT(struct args, max_clients, 1, INT32_MAX), .rare = true },
	{ 0, "max-cpus", "N", "take this many CPUs from a client (4096)",
	  CLI_INT(struct args, max_cpus, 1, INT32_MAX), .rare = true },
	{ 0, "max-message", "SIZE", "take messages and metadata up to this size (32M)",
	  CLI_SIZE(struct args, opts.max_message_bytes, KIB), .rare = true },
	{ 0, "idle-time", "TIME", "drop a client that is silent so long (60s)",
	  CLI_DURATION(struct args, opts.idle_ns, NS_PER_S), .rare = true },
	{},
};

static struct tcmd_error *run_listener(void *listener)
{
	return tcmd_listener_run(listener);
}

static void stop_listener(void *listener)
{
	tcmd_listener_request_stop(listener);
}

static struct tcmd_error *serve(struct args *args)
{
	const struct tcmd_server_opts server = serving_opts(&args->serving, args->vsock);
	struct tcmd_listener *listener;

	if (args->serving.port < 0)
		return cli_usage_error("name a port with -p");
	args->opts.max_clients = args->max_clients;
	args->opts.max_cpus = args->max_cpus;
	/* To the library, 0 is the default. */
	args->opts.min_free_bytes =
		args->opts.min_free_bytes == NOT_GIVEN ? 0 : MAX(args->opts.min_free_bytes, 1);
#ifdef M_MMAP_THRESHOLD
	/* Left to itself, malloc() would keep each client's largest message for good. */
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
	mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES);
	mallopt(M_ARENA_MAX, HEAPS);
#endif

	struct tcmd_error *err = tcmd_listener_create(&server, &args->opts, &listener);

	if (err)
		return err;
	err = serving_run(&args->serving, &(struct serving){ listener, run_listener, stop_listener,
							     "/var/run/trace-cmd-net.pid" });
	tcmd_listener_destroy(listener);
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = { .serving.port = -1,
			     .opts = { .size = sizeof(args.opts), .min_free_bytes = NOT_GIVEN } };
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, NULL) ?: serve(&args);

	free((void *)args.serving.allow.items);
	return cli_finish(err);
}

CLI_COMMAND(listen, .name = "listen", .group = CLI_GROUP_NETWORK,
	    .summary = "store the traces that other machines send", .usage = "-p PORT [OPTION]...",
	    .example = "trace-cmd listen -p 7000 -d /srv/traces --key fleet.key",
	    .options = options, .run = run);
