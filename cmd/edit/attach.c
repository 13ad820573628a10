// SPDX-License-Identifier: MIT
#include <errno.h>

#include <tracereel/edit.h>

#include "base/cleanup.h"
#include "base/list.h"
#include "base/vec.h"
#include "cli/cli.h"
#include "private/edit.h"
#include "private/parse.h"

struct args {
	int cpus;
	VEC(struct tcmd_tsc_shift) shifts;
};

static struct tcmd_error *out_of_memory(void)
{
	return tcmd_error_from_errno(ENOMEM, "cannot read the options");
}

static struct tcmd_error *add_shift(void *context, const struct cli_option *option,
				    const char *text)
{
	struct args *args = context;
	uint64_t values[] = { 0, 1, 0, 0 };
	const char *at = text;

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		char *end;

		/* KVM prints a negative offset as a huge unsigned one, so either form is taken. */
		errno = 0;
		values[i] = strtoull(at, &end, 0);
		if (errno || end == at)
			break;
		end += strspn(end, LIST_BLANKS);
		if (*end && *end != ',')
			break;
		at = end + 1;
		if (*end)
			continue;

		struct tcmd_tsc_shift shift = { (int64_t)values[0], values[1], values[2],
						values[3] };

		return vec_push(&args->shifts, shift) ? NULL : out_of_memory();
	}
	return cli_usage_error("'%s' is not OFFSET[,SCALE[,FRAC[,TIME]]]", text);
}

static const struct cli_option options[] = {
	{ 'c', NULL, "N", "how many CPUs the guest has", CLI_INT(struct args, cpus, 1, 8192) },
	{ 's', NULL, "SHIFT", "OFFSET,SCALE,FRAC,TIME of the next CPU's TSC", CLI_CALL(add_shift) },
	{},
};

static struct tcmd_error *attach(const struct args *args, const struct cli_words *words)
{
	if (words->count < 3)
		return cli_usage_error(
			"name the host's trace, the guest's, and the guest's threads");

	cleanup_free int32_t *pids = calloc(words->count, sizeof(*pids));
	struct tcmd_attach_opts opts = { .size = sizeof(opts),
					 .observer = &cli_observer,
					 .pids = pids,
					 .pid_count = words->count - 2,
					 .shifts = args->shifts.items,
					 .shift_count = args->shifts.count,
					 .cpu_count = (unsigned int)args->cpus };

	if (!pids)
		return out_of_memory();
	for (size_t i = 0; i < opts.pid_count; i++) {
		int64_t pid;
		struct tcmd_error *err = tcmd_parse_int(words->items[i + 2], 1, INT32_MAX, &pid);

		if (err)
			return err;
		pids[i] = (int32_t)pid;
	}
	return tcmd_attach(words->items[0], words->items[1], &opts);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	err = err ?: attach(&args, &operands);
	vec_deinit(&args.shifts);
	return cli_finish(err);
}

CLI_COMMAND(attach, .name = "attach", .group = CLI_GROUP_EDIT,
	    .summary = "link a guest's trace to its host's",
	    .usage = "[OPTION]... HOST GUEST PID...",
	    .example = "trace-cmd attach -s 4521889010 host.dat guest.dat 2041 2042",
	    .options = options, .max_operands = CLI_ANY_OPERANDS, .run = run);
