// SPDX-License-Identifier: MIT
#include "options/speculation.h"

#include <stdlib.h>

const struct cli_option speculation_options[] = {
	{ 0, "begin", "TRIGGER", "speculate from this EVENT[:FILTER] or function on",
	  CLI_LIST(struct speculation_args, begin), .rare = true },
	{ 0, "commit", "TRIGGER", "keep the speculation's events",
	  CLI_LIST(struct speculation_args, commit), .rare = true },
	{ 0, "discard", "TRIGGER", "drop the speculation's events",
	  CLI_LIST(struct speculation_args, discard), .rare = true },
	{ 0, "commit-slower", "TIME", "keep speculations that last this long",
	  CLI_DURATION(struct speculation_args, opts.commit_slower_ns, NS_PER_S), .rare = true },
	{ 0, "speculations", "N", "how many may be open at once (1024)",
	  CLI_INT(struct speculation_args, max_open, 1, 1 << 20), .rare = true },
	{ 0, "speculation-size", "SIZE", "how much one may hold (16M)",
	  CLI_SIZE(struct speculation_args, opts.max_bytes, KIB), .rare = true },
	{},
};

struct tcmd_speculation_opts *speculation_opts(struct speculation_args *args)
{
	struct tcmd_speculation_opts *opts = &args->opts;

	if (!args->begin.count && !args->commit.count && !args->discard.count && !args->max_open &&
	    !opts->commit_slower_ns && !opts->max_bytes)
		return NULL;
	opts->size = sizeof(*opts);
	opts->observer = &cli_observer;
	opts->begin = (const char *const *)args->begin.items;
	opts->commit = (const char *const *)args->commit.items;
	opts->discard = (const char *const *)args->discard.items;
	opts->max_open = (unsigned int)args->max_open;
	return opts;
}

void speculation_args_deinit(struct speculation_args *args)
{
	free(args->begin.items);
	free(args->commit.items);
	free(args->discard.items);
}
