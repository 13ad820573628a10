// SPDX-License-Identifier: MIT
#include "base/vec.h"
#include "kernel/common.h"
#include "private/parse.h"

/* What -b and -d apply to: the latest of -B, -a and -t. */
struct choice {
	const char *buffer; /* NULL: every instance */
	struct tcmd_reset_opts opts;
};

struct args {
	VEC(struct choice) choices;
	unsigned int kept_kinds;
	bool force;
};

static struct tcmd_error *add_choice(struct args *args, const char *buffer)
{
	const struct choice choice = {
		buffer, { .size = sizeof(struct tcmd_reset_opts), .observer = &cli_observer }
	};

	return vec_push(&args->choices, choice) ? NULL : tcmd_error_from_errno(ENOMEM, "reset");
}

static struct tcmd_error *choose(void *args, const struct cli_option *option, const char *value)
{
	return add_choice(args, option->letter == 't' ? "" : value);
}

static struct tcmd_error *amend(void *context, const struct cli_option *option, const char *value)
{
	struct args *args = context;
	struct tcmd_error *err = args->choices.count ? NULL : add_choice(args, "");

	if (err)
		return err;

	struct choice *choice = &args->choices.items[args->choices.count - 1];

	if (option->letter == 'b') {
		err = tcmd_parse_size(value, KIB, &choice->opts.buffer_bytes);
		return err || choice->opts.buffer_bytes ? err :
							  cli_usage_error("the least size is 1K");
	}
	if (choice->buffer && !*choice->buffer)
		return cli_usage_error("the top buffer cannot be deleted; put -B or -a before it");
	choice->opts.remove = true;
	return NULL;
}

static struct tcmd_error *keep(void *context, const struct cli_option *option, const char *value)
{
	static const struct {
		const char *name;
		enum tcmd_dynamic_kind kind;
	} kinds[] = {
		{ "kprobe", TCMD_DYNAMIC_KPROBE }, { "kretprobe", TCMD_DYNAMIC_KRETPROBE },
		{ "uprobe", TCMD_DYNAMIC_UPROBE }, { "uretprobe", TCMD_DYNAMIC_URETPROBE },
		{ "eprobe", TCMD_DYNAMIC_EPROBE }, { "synth", TCMD_DYNAMIC_SYNTH },
		{ "all", TCMD_DYNAMIC_ALL },
	};
	struct args *args = context;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!str_equal(value, kinds[i].name))
			continue;
		args->kept_kinds |= kinds[i].kind;
		return NULL;
	}
	return cli_usage_error(
		"'%s' is not kprobe, kretprobe, uprobe, uretprobe, eprobe, synth or all", value);
}

static const struct cli_option options[] = {
	{ 'B', NULL, "NAME", "this buffer, instead of the top one", CLI_CALL(choose) },
	{ 'a', NULL, NULL, "every buffer but the top one", CLI_CALL(choose) },
	{ 't', NULL, NULL, "the top buffer as well", CLI_CALL(choose) },
	{ 'b', NULL, "SIZE", "resize the buffers just chosen (default unit: KiB)",
	  CLI_CALL(amend) },
	{ 'd', NULL, NULL, "delete the buffers just chosen", CLI_CALL(amend) },
	{ 'k', NULL, "KIND", "spare dynamic events: kprobe, uprobe, synth, all...",
	  CLI_CALL(keep) },
	{ 0, "force", NULL, "even while a buffer is being recorded", CLI_FLAG(struct args, force) },
	{},
};

static struct tcmd_error *reset_one(const char *buffer, const void *opts)
{
	return tcmd_kernel_reset(buffer, opts);
}

/* Goes on after a failure, which is shown at once if another follows. */
static struct tcmd_error *reset_chosen(struct args *args, bool top, struct tcmd_error *err)
{
	vec_for_each(choice, &args->choices) {
		if (top != (choice->buffer && !*choice->buffer))
			continue;
		choice->opts.kept_kinds = args->kept_kinds;
		choice->opts.force = args->force;

		struct tcmd_error *next =
			choice->buffer ?
				reset_one(choice->buffer, &choice->opts) :
				kernel_for_each(TCMD_LIST_BUFFERS, NULL, reset_one, &choice->opts);

		if (!next)
			continue;
		if (err && !str_equal(tcmd_error_message(err), tcmd_error_message(next)))
			cli_warning("%s", tcmd_error_message(err));
		tcmd_error_destroy(err);
		err = next;
	}
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, NULL);

	if (!err && !args.choices.count)
		err = add_choice(&args, "");
	/* The top comes last: its dynamic events can go only once no instance uses them. */
	if (!err)
		err = reset_chosen(&args, true, reset_chosen(&args, false, NULL));
	vec_deinit(&args.choices);
	return cli_finish(err);
}

CLI_COMMAND(reset, .name = "reset", .group = CLI_GROUP_KERNEL,
	    .summary = "turn all tracing off and empty the buffer", .usage = "[OPTION]...",
	    .example = "trace-cmd reset -t -a -d", .options = options, .run = run);
