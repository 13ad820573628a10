// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/controls.h"
#include "options/input.h"
#include "private/cursor.h"
#include "private/memory.h"

/* The layout is stock's, which scripts cut into columns. */
static void print_row(void *context, const struct tcmd_memory_use *use)
{
	cleanup_free char *function = controls_dup(use->function, false);
	bool *has_heading = context;

	if (!*has_heading)
		puts("                Function            \tWaste\tAlloc\treq\t\t"
		     "TotAlloc     TotReq\t\tMaxAlloc     MaxReq\tMaxWaste\n"
		     "                --------            \t-----\t-----\t---\t\t"
		     "--------     ------\t\t--------     ------\t--------");
	*has_heading = true;
	printf("%32s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t\t%8" PRIu64 "   %8" PRIu64
	       "\t\t%8" PRIu64 "   %8" PRIu64 "\t%" PRIu64 "\n",
	       function ?: "?", use->wasted.held, use->allocated.held, use->requested.held,
	       use->allocated.total, use->requested.total, use->allocated.peak, use->requested.peak,
	       use->wasted.peak);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct input_args args = {};
	struct tcmd_cursor *cursor = NULL;
	struct cli_words operands;
	bool has_heading = false;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	err = err ?: input_open(&args, &operands, false);
	err = err ?: tcmd_cursor_open_many(args.readers, args.count, &args.opts, &cursor);
	err = err ?: tcmd_memory_by_function(cursor, print_row, &has_heading);
	if (has_heading && tcmd_cursor_losses(cursor, NULL))
		cli_warning("events were lost, so some frees and allocations are not counted");
	tcmd_cursor_close(cursor);
	input_args_deinit(&args);
	return cli_finish(err);
}

CLI_COMMAND(mem, .name = "mem", .group = CLI_GROUP_READ,
	    .summary = "show kernel memory by allocating function", .usage = "[OPTION]... [FILE]",
	    .example = "trace-cmd mem kmem.dat", .options = input_options, .max_operands = 1,
	    .run = run);
