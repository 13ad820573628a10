// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "options/storage.h"

struct args {
	const char *input;
	bool quiet;
};

static const struct cli_option options[] = {
	{ 'i', "input", "FILE", "the trace to check (trace.dat)", CLI_TRACE(struct args, input) },
	{ 'q', "quiet", NULL, "say nothing about a sound file", CLI_FLAG(struct args, quiet) },
	{},
};

/* Return: an enum cli_exit. */
static int verify(const char *path, bool quiet)
{
	struct tcmd_verdict verdict = { .size = sizeof(verdict) };
	struct tcmd_error *err = tcmd_verify(path, &cli_observer, &verdict);

	if (!err && (verdict.damage || !quiet))
		printf("%s: %s, %" PRIu64 " events%s%s%s\n", path,
		       verdict.damage ? "DAMAGED" : "sound", verdict.events,
		       verdict.damage ? " can be read" : "",
		       verdict.cut_short ? "; the recording was cut short" : "",
		       verdict.checksummed || verdict.damage ?
			       "" :
			       "; it has no seal, so not every byte could be checked");
	return cli_finish(err) ?: verdict.damage ? CLI_EXIT_DAMAGED : CLI_EXIT_OK;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);
	int worst = CLI_EXIT_OK;

	if (err)
		return cli_finish(err);
	if (args.input || !operands.count)
		worst = verify(args.input ?: "trace.dat", args.quiet);
	for (size_t i = 0; i < operands.count; i++) {
		int status = verify(operands.items[i], args.quiet);

		worst = MAX(worst, status);
	}
	return worst;
}

CLI_COMMAND(verify, .name = "verify", .group = CLI_GROUP_EDIT,
	    .summary = "check a trace, and say what is damaged", .usage = "[FILE]...",
	    .example = "trace-cmd verify trace.dat", .options = options,
	    .max_operands = CLI_ANY_OPERANDS, .run = run);
