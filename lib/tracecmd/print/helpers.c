// SPDX-License-Identifier: MIT
#include "print/helpers.h"

#include "print/run.h"

/* Argument b counts elements of a. It is an int, and may claim more than the record holds. */
static size_t element_count(const struct expr *call, const struct print_run *run, size_t available)
{
	int32_t wanted = (int32_t)expr_number(call->b, run);

	return wanted < 0 ? 0 : MIN((size_t)wanted, available);
}

void helper_hex(const struct expr *call, const struct print_run *run, struct buf *out)
{
	struct field_span bytes = expr_bytes(call->a, run);

	print_hex_bytes(out, bytes.data, element_count(call, run, bytes.length), ' ');
}

void helper_hex_string(const struct expr *call, const struct print_run *run, struct buf *out)
{
	struct field_span bytes = expr_bytes(call->a, run);

	print_hex_bytes(out, bytes.data, element_count(call, run, bytes.length), '\0');
}

static void add_dump_row(const struct print_run *run, struct field_span row, unsigned int layout,
			 struct buf *out)
{
	size_t whole = layout & HEX_DUMP_WIDE ? 32 : 16, start = out->len;
	unsigned int group = layout & HEX_DUMP_GROUP_BYTES;

	if (row.length % group)
		group = 1;
	for (size_t at = 0; at < row.length; at += group)
		buf_add_hex(out, at ? " " : "",
			    field_load(row.data + at, group, run->catalog->swapped), 2 * group);
	if (!(layout & HEX_DUMP_TEXT))
		return;
	buf_fill(out, ' ', 2 * whole + whole / group + 1 - (out->len - start));
	for (size_t at = 0; at < row.length; at++)
		buf_add_char(out, row.data[at] >= ' ' && row.data[at] <= '~' ? row.data[at] : '.');
}

void helper_hex_dump(const struct expr *call, const struct print_run *run, struct buf *out)
{
	struct field_span bytes = expr_bytes(call->a, run);
	size_t count = element_count(call, run, bytes.length), start = out->len;
	size_t step = call->op & HEX_DUMP_WIDE ? 32 : 16;

	buf_add_char(out, '\n');
	for (size_t at = 0; at < count && !body_is_too_long(run, start, out); at += step) {
		expr_text(call->c, run, out);
		if (call->op & HEX_DUMP_OFFSETS)
			buf_printf(out, "%08zx: ", at);
		add_dump_row(run, field_clip(bytes.data, count, at, step), call->op, out);
		buf_add_char(out, '\n');
	}
}

static void add_array(const struct expr *call, const struct print_run *run, bool braced,
		      struct buf *out)
{
	struct field_span bytes = expr_bytes(call->a, run);
	uint64_t size = call->c ? expr_number(call->c, run) : 4;

	if (size != 2 && size != 4 && size != 8)
		size = 1;

	size_t count = element_count(call, run, bytes.length / (size_t)size);

	if (braced)
		buf_add_char(out, '{');
	for (size_t i = 0; i < count; i++) {
		uint64_t value = field_load(bytes.data + i * size, (unsigned int)size,
					    run->catalog->swapped);

		if (i)
			buf_add_char(out, braced ? ',' : ' ');
		if (braced)
			buf_add_hex(out, "0x", value, 1);
		else
			buf_add_unsigned(out, value);
	}
	if (braced)
		buf_add_char(out, '}');
}

void helper_array(const struct expr *call, const struct print_run *run, struct buf *out)
{
	add_array(call, run, run->kernel_style, out);
}

void helper_whole_array(const struct expr *call, const struct print_run *run, struct buf *out)
{
	enum copy_status status = COPY_WHOLE;

	if (call->a->kind == EXPR_ARRAY && call->a->field->flags & FIELD_USER_COPY)
		status = field_copy_status(call->a->field, run->data, run->size);
	if (status == COPY_FAULT)
		buf_add_str(out, "fault");
	else
		add_array(call, run, true, out);
	if (status == COPY_CUT)
		buf_add_str(out, "...");
}

/* Such as (68:69:0a) "hi.", where the text is left out unless some of it is printable. */
void helper_user_buffer(const struct expr *call, const struct print_run *run, struct buf *out)
{
	const struct tcmd_field *copy = call->a->field;
	struct field_span bytes = expr_bytes(call->a, run);
	bool cut = field_copy_status(copy, run->data, run->size) != COPY_WHOLE, printable = false;

	buf_add_char(out, '(');
	print_hex_bytes(out, bytes.data, bytes.length, ':');
	buf_add_str(out, cut ? ", ...)" : ")");

	size_t start = out->len;

	buf_add_str(out, " \"");
	for (size_t i = 0; i < bytes.length; i++) {
		bool shown = bytes.data[i] >= ' ' && bytes.data[i] <= '~';

		buf_add_char(out, shown ? bytes.data[i] : '.');
		printable |= shown;
	}
	buf_add_str(out, cut ? "\"..." : "\"");
	if (!printable)
		out->len = start;
}

/* Nothing in the result can be taken for the end of a field or of a line. */
void helper_escaped(const struct expr *call, const struct print_run *run, struct buf *out)
{
	static const char special[] = "\f\n\r\t\v\\\a\033\"", letters[] = "fnrtv\\ae\"";
	struct field_span bytes = expr_bytes(call->a, run);

	for (size_t i = 0, count = element_count(call, run, bytes.length); i < count; i++) {
		unsigned char c = (unsigned char)bytes.data[i];
		const char *found = c ? strchr(special, c) : NULL;

		if (found)
			buf_printf(out, "\\%c", letters[found - special]);
		else if (c <= ' ' || c > '~' || c == '=' || c == '\'')
			buf_printf(out, "\\%03o", c);
		else
			buf_add_char(out, (char)c);
	}
}

/* Argument b is a __print_flags() of no value in particular: it lends its table. */
void helper_flag_sets(const struct expr *call, const struct print_run *run, struct buf *out)
{
	struct field_span bytes = expr_bytes(call->a, run);
	size_t start = out->len;

	buf_add_char(out, '{');
	for (size_t at = 0; at + call->op <= bytes.length && !body_is_too_long(run, start, out);
	     at += call->op) {
		if (at)
			buf_add_char(out, ',');
		expr_flags_text(call->b, run,
				field_load(bytes.data + at, call->op, run->catalog->swapped), out);
	}
	buf_add_char(out, '}');
}

void helper_bitmask(const struct expr *call, const struct print_run *run, struct buf *out)
{
	struct field_span bytes = expr_bytes(call->a, run);

	print_bitmap(run, bytes, bytes.length * 8, run->settings.bitmask_list, out);
}

void helper_cpumask(const struct expr *call, const struct print_run *run, struct buf *out)
{
	struct field_span bytes = expr_bytes(call->a, run);

	print_bitmap(run, bytes, bytes.length * 8, !run->kernel_style || run->settings.bitmask_list,
		     out);
}

void helper_device(const struct expr *call, const struct print_run *run, struct buf *out)
{
	uint32_t device = (uint32_t)expr_number(call->a, run);

	buf_add_unsigned(out, device >> 20);
	buf_add_char(out, ':');
	buf_add_unsigned(out, device & 0xfffff);
}

void helper_jiffies(const struct expr *call, const struct print_run *run, struct buf *out)
{
	uint64_t jiffies = expr_number(call->a, run);

	buf_add_unsigned(out, jiffies);
	if (jiffies)
		buf_add_str(out, "jiffies");
}

void helper_xen_hypercall(const struct expr *call, const struct print_run *run, struct buf *out)
{
	/* clang-format off */
	static const char *const names[] = {
		"set_trap_table", "mmu_update", "set_gdt", "stack_switch", "set_callbacks",
		"fpu_taskswitch", "sched_op_compat", "dom0_op", "set_debugreg", "get_debugreg",
		"update_descriptor", [12] = "memory_op", "multicall", "update_va_mapping",
		"set_timer_op", "event_channel_op_compat", "xen_version", "console_io",
		"physdev_op_compat", "grant_table_op", "vm_assist", "update_va_mapping_otherdomain",
		"iret", "vcpu_op", "set_segment_base", "mmuext_op", "acm_op", "nmi_op", "sched_op",
		"callback_op", "xenoprof_op", "event_channel_op", "physdev_op", "hvm_op",
		[48] = "arch_0", "arch_1", "arch_2", "arch_3", "arch_4", "arch_5", "arch_6", "arch_7",
	};
	/* clang-format on */
	uint64_t number = expr_number(call->a, run);

	if (number < ARRAY_SIZE(names) && names[number])
		buf_printf(out, "(%s)", names[number]);
}

void helper_memory_error(const struct expr *call, const struct print_run *run, struct buf *out)
{
	static const char *const names[] = { "Corrected", "Uncorrected", "Deferred", "Fatal" };
	uint64_t type = expr_number(call->a, run);

	buf_add_str(out, type < ARRAY_SIZE(names) ? names[type] : "Info");
}

void helper_symbol(const struct expr *call, const struct print_run *run, struct buf *out)
{
	print_symbol(run, expr_number(call->a, run), (enum symbol_form)call->b->value, out);
}

void helper_stack(const struct expr *call, const struct print_run *run, struct buf *out)
{
	struct field_span frames = expr_bytes(call->a, run);
	unsigned int size = run->catalog->long_bytes;

	buf_add_str(out, "STACK:\n");
	for (size_t at = 0; at + size <= frames.length; at += size) {
		uint64_t address = field_load(frames.data + at, size, run->catalog->swapped);

		if (!address)
			break;
		buf_add_str(out, "=> ");
		print_symbol(run, address, SYMBOL_OFFSET, out);
		buf_add_char(out, '\n');
	}
}

/* A string that could not be read has no bytes at all, not even a NUL. */
void helper_probe_string(const struct expr *call, const struct print_run *run, struct buf *out)
{
	const struct expr *string = call->a;
	uint64_t index = string->kind == EXPR_STRING_ELEMENT ? expr_number(string->a, run) : 0;
	struct field_span words =
		field_clip(run->data, run->size, string->field->offset, string->field->size);
	enum copy_status status = COPY_FAULT;

	if (string->field->flags & FIELD_USER_COPY)
		status = field_copy_status(string->field, run->data, run->size);
	else if (index < words.length / 4 &&
		 field_load(words.data + 4 * index, 4, run->catalog->swapped) >> 16)
		status = COPY_WHOLE;
	if (status == COPY_FAULT) {
		buf_add_str(out, "(fault)");
		return;
	}
	buf_add_char(out, '"');
	expr_text(string, run, out);
	/* The kernel marks the cut itself, but not in a string of a given length. */
	if (status == COPY_CUT && string->field->related_index)
		buf_add_str(out, "...");
	buf_add_char(out, '"');
}
