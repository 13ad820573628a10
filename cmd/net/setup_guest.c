// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli/cli.h"
#include "private/net.h"

struct args {
	struct tcmd_guest_fifos_opts opts;
	int cpus;
};

static struct tcmd_error *set_mode(void *context, const struct cli_option *option, const char *text)
{
	struct args *args = context;
	char *end;
	unsigned long mode = strtoul(text, &end, 8);

	if (*end || !mode || mode > 0777)
		return cli_usage_error("'%s' is not an octal mode such as 0660", text);
	args->opts.mode = mode;
	return NULL;
}

static const struct cli_option options[] = {
	{ 'c', "cpus", "N", "the guest's CPUs (as libvirt says)",
	  CLI_INT(struct args, cpus, 1, INT32_MAX) },
	{ 'p', "mode", "MODE", "the FIFOs' permissions (0660)", CLI_CALL(set_mode) },
	{ 'g', "group", "GROUP", "the FIFOs' group", CLI_STRING(struct args, opts.group) },
	{ 'a', "attach", NULL, "add the channels to the guest's libvirt domain",
	  CLI_FLAG(struct args, opts.attach) },
	{},
};

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = { .opts = { .size = sizeof(args.opts), .observer = &cli_observer } };
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	if (!err && !operands.count)
		err = cli_usage_error("name a guest");
	args.opts.cpus = args.cpus;
	return cli_finish(err ?: tcmd_guest_fifos_create(operands.items[0], &args.opts));
}

CLI_COMMAND(setup_guest, .name = "setup-guest", .group = CLI_GROUP_NETWORK,
	    .summary = "make the FIFOs that carry a guest's trace", .usage = "[OPTION]... GUEST",
	    .example = "trace-cmd setup-guest -c 4 -g libvirt-qemu -a builder", .options = options,
	    .max_operands = 1, .run = run);
