// SPDX-License-Identifier: MIT
#include "output/calls/arguments.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/quote.h"
#include "event/layout.h"
#include "event/typed_node.h"
#include "output/calls/socket_address.h"
#include "output/json_value.h"
#include "output/calls/values.h"

#define CREATING_FLAGS (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))

struct printer {
	struct call_values values;
	struct buf *text, *json; /* the last may be NULL */
	size_t count; /* of the arguments so far */
};

static void add_json(const struct printer *printer, const char *text)
{
	if (printer->json)
		buf_add_str(printer->json, text);
}

/* The text since @start is the argument's JSON too. */
static void quote_text(const struct printer *printer, size_t start)
{
	if (printer->json && !printer->text->failed)
		quote_json(printer->json, printer->text->data + start, printer->text->len - start);
}

static void begin_argument(struct printer *printer, const char *name)
{
	if (printer->count++) {
		buf_add_str(printer->text, ", ");
		add_json(printer, ",");
	}
	if (printer->json) {
		quote_json_str(printer->json, name);
		buf_add_char(printer->json, ':');
	}
}

static void add_number(struct buf *out, uint64_t value, bool is_signed, bool in_hex)
{
	if (in_hex && value)
		buf_add_hex(out, "0x", value, 1);
	else if (is_signed)
		buf_add_signed(out, (int64_t)value);
	else
		buf_add_unsigned(out, value);
}

static void print_number(const struct printer *printer, const struct syscall_parameter *parameter,
			 uint64_t value)
{
	enum parameter_kind kind = parameter->kind;
	const struct flag_table *flags = parameter->flags;
	unsigned int bytes = kind == PARAMETER_LONG64 ? 8 :
			     kind >= PARAMETER_INT && kind <= PARAMETER_FLAGS ?
							4 :
							call_word_bytes(printer->values.call);
	bool is_signed = kind == PARAMETER_INT || kind == PARAMETER_LONG ||
			 kind == PARAMETER_LONG64 || (flags && flags->exclusive) ||
			 (kind == PARAMETER_ID && (uint32_t)value == UINT32_MAX);

	if (bytes == 4)
		value = is_signed ? (uint64_t)(int32_t)value : (uint32_t)value;
	if (kind == PARAMETER_OCTAL || kind == PARAMETER_CREATION_MODE)
		buf_printf(printer->text, "%#03" PRIo64, value);
	else if (!flags || !flag_names_print(flags->names, flags->count, value, 32, printer->text))
		add_number(printer->text, value, is_signed,
			   kind == PARAMETER_POINTER || kind == PARAMETER_HEX ||
				   (flags && !flags->exclusive));
	if (printer->json)
		add_number(printer->json, value, is_signed, false);
}

/* A string that is cut is no string in JSON, so that it cannot pass for the whole. */
static void print_string(const struct printer *printer, struct memory memory)
{
	typed_print_string(memory.bytes, printer->text);
	if (memory.is_cut) {
		buf_add_str(printer->text, "...");
		add_json(printer, "{\"truncated\":");
	}
	if (printer->json)
		quote_json(printer->json, memory.bytes.data, memory.bytes.length);
	if (memory.is_cut)
		add_json(printer, "}");
}

static void print_unknown(const struct printer *printer)
{
	buf_add_char(printer->text, '?');
	add_json(printer, "null");
}

static void separate(const struct printer *printer, size_t *count)
{
	if ((*count)++) {
		buf_add_str(printer->text, ", ");
		add_json(printer, ",");
	}
}

/* Return: whether the list ends with these. */
static bool print_argv_part(const struct printer *printer, const struct probed *part, size_t *count)
{
	struct field_span left =
		field_bytes(part->node->field, part->record->data, part->record->size);
	char name[2 * SYSCALL_PARAMETER_NAME_BYTES];
	struct probed bits;

	snprintf(name, sizeof(name), "%s" SYSCALL_ARGV_UNREAD, part->node->name);
	if (!call_find_in(printer->values.decoder, part->record, name, &bits))
		return false;
	for (uint64_t unread = call_probed_number(&bits, bits.node->field); unread || left.length;
	     unread >>= 1) {
		struct field_span string = field_span_to_nul(left);
		size_t bytes = MIN(string.length + 1, left.length);

		separate(printer, count);
		if (unread & 1) {
			print_unknown(printer);
			continue;
		}
		print_string(printer, (struct memory){ string });
		left = (struct field_span){ left.data + bytes, left.length - bytes };
	}
	return call_probed_number(part, part->node->status) == COPY_WHOLE;
}

static bool print_argv(const struct printer *printer, const char *name)
{
	struct probed part;
	size_t count = 0;

	if (!call_find_entry_data(&printer->values, name, &part) ||
	    !call_probed_number(&part, part.node->address))
		return false;
	buf_add_char(printer->text, '[');
	add_json(printer, "[");
	if (!print_argv_part(printer, &part, &count) &&
	    !(count == SYSCALL_ARGV_FIRST &&
	      call_find_entry_data(&printer->values, SYSCALL_ARGV_REST, &part) &&
	      print_argv_part(printer, &part, &count))) {
		separate(printer, &count);
		buf_add_str(printer->text, "...");
		add_json(printer, "{\"truncated\":null}");
	}
	buf_add_char(printer->text, ']');
	add_json(printer, "]");
	return true;
}

static void print_address(const struct printer *printer, struct memory memory, bool in_message)
{
	struct buf *text = printer->text;
	size_t start = text->len;

	buf_add_str(text, in_message ? "{msg_name=" : "");
	if (in_message && !memory.bytes.length)
		buf_add_str(text, "NULL");
	else
		socket_address_print(memory.bytes,
				     printer->values.call->span->event->catalog->swapped, text);
	buf_add_str(text, memory.is_cut ? "..." : "");
	buf_add_str(text, in_message ? ", ...}" : "");
	quote_text(printer, start);
}

static void print_probed(const struct printer *printer, const struct probed *probed)
{
	const struct tcmd_record *record = probed->record;

	typed_event_print_field(probed->typed, probed->node->field, record->data, record->size,
				printer->text);
	if (printer->json && (call_may_be_unread(probed) ||
			      (call_probed_number(probed, probed->node->status) == COPY_FAULT &&
			       !probed->node->address)))
		add_json(printer, "null");
	else if (printer->json)
		json_add_value(probed->typed, probed->node->field, record, printer->json);
}

/* @address is NULL if it is not known. Return: false if the trace lacks what lies there. */
static bool print_memory(const struct printer *printer, unsigned int index, const uint64_t *address)
{
	const struct syscall_parameter *parameter =
		&printer->values.form->signature.parameters[index];
	const struct tcmd_field *copy = printer->values.form->copies[index];
	const struct tcmd_record *first = printer->values.call->span->first;
	enum parameter_kind kind = parameter->kind;
	bool is_address = kind >= PARAMETER_ADDRESS;
	struct memory memory = {};
	struct probed probed;

	if (kind == PARAMETER_ARGV && print_argv(printer, parameter->name))
		return true;
	if (address && (kind == PARAMETER_PATH || kind == PARAMETER_PEER))
		memory = call_find_kernel_copy(&printer->values, address, kind == PARAMETER_PATH);
	else if (kind == PARAMETER_PEER_MSGHDR)
		memory = call_find_kernel_copy(&printer->values, NULL, false);
	if (!memory.bytes.data &&
	    call_find_entry_data(&printer->values, parameter->name, &probed) &&
	    kind != PARAMETER_ARGV)
		memory = call_memory_of(&probed);
	if (!memory.bytes.data && call_find_probed(&printer->values, parameter->name, &probed) &&
	    call_holds_memory(probed.node) &&
	    probed.record->event->role != EVENT_ROLE_SYSCALL_DATA) {
		bool is_bytes = probed.node->form == FORM_ARRAY && probed.node->child->bytes == 1;

		/* The user has asked for it as a type. */
		if (probed.node->form != FORM_STRING && !is_bytes && kind != PARAMETER_ADDRESS &&
		    kind != PARAMETER_PEER) {
			print_probed(printer, &probed);
			return true;
		}
		memory = call_memory_of(&probed);
		is_address &= kind == PARAMETER_ADDRESS || kind == PARAMETER_PEER;
		is_address &= probed.node->form != FORM_STRING;
	}
	/* The kernel also copies from some pointers before the call has filled in what is there. */
	if (!memory.bytes.data && copy && first && kind >= PARAMETER_PATH &&
	    kind <= PARAMETER_BYTES)
		memory = call_event_copy(copy, first);
	if (!memory.bytes.data)
		return false;
	if (is_address)
		print_address(printer, memory,
			      kind == PARAMETER_MSGHDR || kind == PARAMETER_PEER_MSGHDR);
	else
		print_string(printer, memory);
	return true;
}

/* A probe calls the member of a structure PARAMETER_MEMBER. */
static bool print_members(const struct printer *printer, const char *name)
{
	size_t length = strlen(name), count = 0;

	for (size_t i = printer->values.call->data->own; i-- && !count;) {
		struct probed member = { .record = printer->values.call->data->records[i] };

		member.typed = call_typed_of(printer->values.decoder, member.record);
		if (!member.typed ||
		    !call_data_is_from_entry(member.record, printer->values.form->name))
			continue;
		for (member.node = member.typed->fields; member.node;
		     member.node = member.node->next) {
			const char *whole = member.node->name;

			if (strncmp(whole, name, length) != 0 || whole[length] != '_')
				continue;
			buf_printf(printer->text, "%s%s=", count ? ", " : "{", whole + length + 1);
			add_json(printer, count++ ? "," : "{");
			if (printer->json)
				quote_json_str(printer->json, whole + length + 1);
			add_json(printer, ":");
			print_probed(printer, &member);
		}
	}
	buf_add_str(printer->text, count ? "}" : "");
	add_json(printer, count ? "}" : "");
	return count;
}

static void print_parameter(struct printer *printer, unsigned int index)
{
	const struct syscall_parameter *parameter =
		&printer->values.form->signature.parameters[index];
	enum parameter_kind kind = parameter->kind;
	uint64_t value, flags;
	bool is_known = call_find_number(&printer->values, index, &value);

	if (kind == PARAMETER_CREATION_MODE && index &&
	    index + 1 == printer->values.form->signature.count &&
	    printer->values.form->signature.parameters[index - 1].flags &&
	    call_find_number(&printer->values, index - 1, &flags) && !(flags & CREATING_FLAGS))
		return;
	begin_argument(printer, parameter->name);
	if (is_known && kind >= PARAMETER_PATH && call_word_bytes(printer->values.call) == 4)
		value = (uint32_t)value;
	if (is_known && kind >= PARAMETER_PATH && !value) {
		buf_add_str(printer->text, "NULL");
		add_json(printer, "0");
		return;
	}
	if ((kind >= PARAMETER_PATH || kind == PARAMETER_POINTER) &&
	    print_memory(printer, index, is_known ? &value : NULL))
		return;
	if (kind == PARAMETER_POINTER && print_members(printer, parameter->name))
		return;
	printer->values.decoder->lacked_paths |= kind == PARAMETER_PATH && is_known;
	if (!is_known) {
		print_unknown(printer);
	} else if (kind >= PARAMETER_PATH) {
		add_number(printer->text, value, false, true);
		add_json(printer, "null");
	} else {
		print_number(printer, parameter, value);
	}
}

static bool has_parameter(const struct syscall_signature *signature, const char *name)
{
	for (unsigned int i = 0; i < signature->count; i++) {
		if (str_equal(signature->parameters[i].name, name))
			return true;
	}
	return false;
}

/* What a probe captured under other names. Those that @later has too are left to it. */
static void print_others(struct printer *printer, const struct tcmd_record *record,
			 const struct tcmd_record *later)
{
	struct probed probed = { call_typed_of(printer->values.decoder, record), .record = record },
		      again;

	if (!probed.typed || str_equal(record->event->system, "syscalls"))
		return;
	for (probed.node = probed.typed->fields; probed.node; probed.node = probed.node->next) {
		const char *name = probed.node->name;

		if (has_parameter(&printer->values.form->signature, name) || probed.node->hidden ||
		    str_equal(name, "ret") ||
		    call_find_in(printer->values.decoder, later, name, &again))
			continue;
		begin_argument(printer, name);
		buf_printf(printer->text, "%s=", name);
		print_probed(printer, &probed);
	}
}

void call_print_arguments(struct call_decoder *decoder, const struct call *call, struct buf *text,
			  struct buf *json)
{
	struct printer printer = { { decoder, call, call_form_of(decoder, call) }, text, json };

	if (!printer.values.form)
		return;
	add_json(&printer, "{");
	for (unsigned int i = 0; i < printer.values.form->signature.count; i++)
		print_parameter(&printer, i);
	print_others(&printer, call->span->first, call->span->last);
	print_others(&printer, call->span->last, NULL);
	/* Not even their number is known. */
	if (!printer.count && !call->span->has_start &&
	    printer.values.form->signature.name == printer.values.form->name)
		buf_add_char(text, '?');
	add_json(&printer, "}");
}
