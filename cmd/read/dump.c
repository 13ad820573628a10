// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <unistd.h>

#include "options/storage.h"
#include "private/edit.h"

struct args {
	const char *input;
	unsigned int parts;
	bool validate;
};

static struct tcmd_error *add_part(void *args, const struct cli_option *option, const char *value)
{
	((struct args *)args)->parts |= (unsigned int)option->tag;
	return NULL;
}

#define PART(name) CLI_CALL(add_part), .tag = TCMD_DUMP_##name

static const struct cli_option options[] = {
	{ 'i', "input", "FILE", "the trace to show (trace.dat)", CLI_TRACE(struct args, input) },
	{ 'v', "validate", NULL, "check the file", CLI_FLAG(struct args, validate) },
	{ 0, "summary", NULL, "one line for each part (the default)", PART(SUMMARY) },
	{ 0, "all", NULL, "all metadata", CLI_CALL(add_part), .tag = TCMD_DUMP_CHUNKS - 1 },
	{ 0, "head-page", NULL, "the layout of a page", PART(HEAD_PAGE), .rare = true },
	{ 0, "head-event", NULL, "the layout of a record's header", PART(HEAD_EVENT),
	  .rare = true },
	{ 0, "ftrace-events", NULL, "the formats of ftrace's own events", PART(FTRACE_EVENTS) },
	{ 0, "systems", NULL, "the event systems", PART(SYSTEMS) },
	{ 0, "events", NULL, "the event formats", PART(EVENTS) },
	{ 0, "kallsyms", NULL, "the kernel's symbols", PART(KALLSYMS) },
	{ 0, "printk", NULL, "the trace_printk formats", PART(PRINTK) },
	{ 0, "cmd-lines", NULL, "the saved task names", PART(CMDLINES) },
	{ 0, "modules", NULL, "the loaded modules", PART(MODULES), .rare = true },
	{ 0, "options", NULL, "the options", PART(OPTIONS) },
	{ 0, "flyrecord", NULL, "where each CPU's data lies", PART(FLYRECORD) },
	{ 0, "clock", NULL, "the trace clock", PART(CLOCK) },
	{ 0, "sections", NULL, "the sections of version 7", PART(SECTIONS), .rare = true },
	{ 0, "strings", NULL, "the descriptions of sections", PART(STRINGS), .rare = true },
	{ 0, "chunks", NULL, "every chunk, with its index entry", PART(CHUNKS) },
	{},
};

static struct tcmd_error *validate(const char *path)
{
	struct tcmd_verdict verdict = { .size = sizeof(verdict) };
	struct tcmd_error *err = tcmd_verify(path, &cli_observer, &verdict);

	if (!err && verdict.damage)
		return tcmd_error_create(TCMD_ERROR_CORRUPT, "%s is not a valid trace", path);
	if (!err)
		printf("File %s is a valid trace-cmd file\n", path);
	return err;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	struct args args = {};
	struct cli_words operands;
	struct tcmd_error *err = cli_parse(command, argc, argv, &args, &operands);

	err = err ?: take_file_operand(&operands, &args.input);

	const char *path = args.input ?: "trace.dat";

	if (!err && (args.parts || !args.validate))
		err = tcmd_dump(path, args.parts ?: TCMD_DUMP_SUMMARY, STDOUT_FILENO,
				&cli_observer);
	if (!err && args.validate)
		err = validate(path);
	return cli_finish(err);
}

CLI_COMMAND(dump, .name = "dump", .group = CLI_GROUP_READ,
	    .summary = "show a trace's structure and metadata", .usage = "[OPTION]... [FILE]",
	    .example = "trace-cmd dump --systems trace.dat", .options = options, .max_operands = 1,
	    .run = run);
