// SPDX-License-Identifier: MIT
/* --kernel: system calls, as the kernel's own code words them. */
#include "event/kernel_traits.h"
#include "event/layout.h"
#include "print/event_printer.h"

static void describe_entry(const struct tcmd_event *event, const char *call, struct buf *out)
{
	const struct event_layout *layout = event_layout(event);
	bool prefixed = kernel_prefixes_syscall_numbers(event->catalog);
	cleanup_buf struct buf arguments = {};

	buf_printf(out, "\"sys_%s(", call);
	/* The first field is the system call's number, by one name or another. */
	for (size_t i = layout->common_count + 1; i < layout->field_count; i++) {
		const struct tcmd_field *field = &layout->fields[i];
		const struct tcmd_field *copy = layout_find_user_copy(layout, field->name);

		if (!field_is_number(field) || field->flags & FIELD_COPY_STATUS)
			continue;
		buf_printf(out, "%s%s: %s%%lx", arguments.len ? ", " : "", field->name,
			   prefixed ? "%s" : "");
		if (prefixed)
			buf_printf(&arguments, ", (unsigned long)REC->%s < 10 ? \"\" : \"0x\"",
				   field->name);
		buf_printf(&arguments, ", REC->%s", field->name);
		if (!copy)
			continue;

		bool is_text = copy->type == TCMD_TYPE_STRING;

		buf_add_str(out, is_text ? " \\\"%s\\\"" : " %s");
		buf_printf(&arguments, ", %s(%s)", is_text ? "__get_str" : "rewrite_user_buffer",
			   copy->name);
	}
	buf_printf(out, ")\"%s", buf_str(&arguments));
}

static uint64_t flag_named(const struct table *flags, const char *name)
{
	for (size_t i = 0; i < flags->count; i++) {
		struct field_span known = flags->entries[i].name;

		if (known.length == strlen(name) && memcmp(known.data, name, known.length) == 0)
			return flags->entries[i].key;
	}
	return 0;
}

/* The format has the architecture's flags, but lacks O_TMPFILE, which includes O_DIRECTORY. */
static void describe_openat(const struct table *flags, struct buf *out)
{
	unsigned long long tmpfile = 020000000 | flag_named(flags, "O_DIRECTORY");

	buf_printf(out,
		   "\"sys_openat(dfd: %%lu, filename: %%lu \\\"%%s\\\", flags: %%s%%s%%s)\","
		   "REC->dfd, REC->filename, __get_str(__filename_val),"
		   "REC->flags & 3 ? \"\" : (int)REC->flags ? \"O_RDONLY|\" : \"O_RDONLY\","
		   "__print_flags((int)REC->flags, \"|\", { %#llx, \"O_TMPFILE\" }",
		   tmpfile);
	for (size_t i = 0; i < flags->count; i++)
		buf_printf(out, ", { %#llx, \"%.*s\" }", (unsigned long long)flags->entries[i].key,
			   (int)flags->entries[i].name.length, flags->entries[i].name.data);
	buf_printf(out,
		   "), REC->flags & %#llx ? rewrite_printf(\", mode: 0%%03o\", REC->mode) : \"\"",
		   tmpfile | flag_named(flags, "O_CREAT"));
}

bool event_printer_kernel_syscall(struct event_printer *how, struct compilation *job)
{
	const char *name = job->event->name;
	cleanup_buf struct buf format = {};

	if (str_equal(name, "sys_enter_openat") && job->first_flags)
		describe_openat(job->first_flags, &format);
	else if (str_has_prefix(name, "sys_enter_"))
		describe_entry(job->event, name + strlen("sys_enter_"), &format);
	else if (str_has_prefix(name, "sys_exit_"))
		buf_printf(&format, "\"sys_%s -> 0x%%lx\", REC->ret", name + strlen("sys_exit_"));
	return event_printer_compile(how, job, buf_str(&format));
}
