// SPDX-License-Identifier: MIT
#include <errno.h>

#include "base/cleanup.h"
#include "base/resources.h"
#include "options/storage.h"
#include "private/parse.h"

struct args {
	const char *output;
	const char *align;
	struct cli_words offsets;
	struct cli_words names;
	struct storage_args storage;
};

static const struct cli_option options[] = {
	{ 'o', "output", "FILE", "the trace to write", CLI_STRING(struct args, output) },
	{ 'i', "input", "FILE", "name the traces without it", CLI_REFUSE },
	{ 0, "align", "clock|start|none", "how different recordings line up (clock)",
	  CLI_STRING(struct args, align) },
	{ 0, "offset", "INPUT=TIME", "move an input, as in b.dat=-1.5ms",
	  CLI_LIST(struct args, offsets) },
	{ 0, "name", "INPUT=NAME", "name an input's buffer", CLI_LIST(struct args, names) },
	{ CLI_INCLUDE(storage_options, struct args, storage) },
	{},
};

/* Split INPUT=VALUE. */
static struct tcmd_error *find_input(const struct cli_words *inputs, const char *setting,
				     size_t *ret_index, const char **ret_value)
{
	for (size_t i = 0; i < inputs->count; i++) {
		size_t length = strlen(inputs->items[i]);

		if (str_has_prefix(setting, inputs->items[i]) && setting[length] == '=') {
			*ret_index = i;
			*ret_value = setting + length + 1;
			return NULL;
		}
	}
	return cli_usage_error("'%s' does not start with an input's name and '='", setting);
}

static struct tcmd_error *merge(struct args *args, const struct cli_words *inputs)
{
	cleanup_free int64_t *offsets = calloc(inputs->count + 1, sizeof(*offsets));
	cleanup_free const char **names = calloc(inputs->count + 1, sizeof(*names));
	struct tcmd_merge_opts opts = { sizeof(opts), storage_opts(&args->storage),
					TCMD_ALIGN_CLOCK, offsets, names };
	struct tcmd_error *err = NULL;
	const char *value = "";
	size_t index = 0;

	if (!offsets || !names)
		return tcmd_error_from_errno(ENOMEM, "cannot read the options");
	if (!args->output)
		return cli_usage_error("name the output with -o");
	if (args->align && !str_equal(args->align, "clock"))
		opts.align = str_equal(args->align, "start") ? TCMD_ALIGN_START : TCMD_ALIGN_NONE;
	for (size_t i = 0; !err && i < args->offsets.count; i++) {
		err = find_input(inputs, args->offsets.items[i], &index, &value);
		err = tcmd_error_wrap(err ?: cli_parse_offset(value, &offsets[index]), "--offset");
	}
	for (size_t i = 0; !err && i < args->names.count; i++) {
		err = tcmd_error_wrap(find_input(inputs, args->names.items[i], &index, &value),
				      "--name");
		names[index] = value;
	}
	allow_descriptors(inputs->count);
	return err   ?:
		       tcmd_merge((const char *const *)inputs->items, inputs->count, args->output,
				  &opts);
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	err = err ?: merge(&args, &operands);
	free(args.offsets.items);
	free(args.names.items);
	return cli_finish(err);
}

CLI_COMMAND(merge, .name = "merge", .group = CLI_GROUP_EDIT,
	    .summary = "join pieces, runs or machines into one trace",
	    .usage = "[OPTION]... -o OUTPUT INPUT...",
	    .example = "trace-cmd merge -o whole.dat trace.dat.0001 trace.dat.0002",
	    .options = options, .max_operands = CLI_ANY_OPERANDS, .run = run);
