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

#define CREATING_FLAGS (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))
#define KERNEL_CUT_MARK "..."

/* Where one type of event keeps the arguments of one call. */
struct form {
	struct syscall_signature signature;
	const struct tcmd_field *registers; /* of raw_syscalls */
	const struct tcmd_field *numbers[SYSCALL_MAX_PARAMETERS];
	const struct tcmd_field *copies[SYSCALL_MAX_PARAMETERS]; /* the kernel's, of memory */
	char name[];
};

/* A field of a probe's event. */
struct probed {
	const struct typed_event *typed;
	const struct typed_node *node;
	const struct tcmd_record *record;
};

/* Memory that an argument points to. */
struct memory {
	struct field_span bytes; /* data is NULL if it is not in the trace */
	bool is_cut;
};

struct printer {
	struct call_decoder *decoder;
	const struct call *call;
	const struct form *form;
	struct buf *text, *json; /* the last may be NULL */
	size_t count; /* of the arguments so far */
};

void call_decoder_deinit(struct call_decoder *decoder)
{
	map_for_each(entry, &decoder->forms)
		free(entry->ptr);
	map_for_each(entry, &decoder->typed_events)
		typed_event_destroy(entry->ptr);
	map_deinit(&decoder->forms);
	map_deinit(&decoder->typed_events);
}

static const struct typed_event *typed_of(struct call_decoder *decoder,
					  const struct tcmd_record *record)
{
	if (!record || !record->event)
		return NULL;

	struct map_entry *entry = map_find(&decoder->typed_events, (uintptr_t)record->event);

	if (!entry && (entry = map_put(&decoder->typed_events, (uintptr_t)record->event)))
		entry->ptr = typed_event_create(record->event);
	decoder->failed |= !entry;
	return entry ? entry->ptr : NULL;
}

static bool is_parameter(const struct tcmd_field *field)
{
	return field_is_number(field) && !(field->flags & (FIELD_COMMON | FIELD_COPY_STATUS)) &&
	       !str_equal(field->name, "__syscall_nr");
}

/* The kernel's own event has them all in order, after the call's number. */
static void bind_by_position(struct form *form, const struct event_layout *layout)
{
	struct syscall_signature *signature = &form->signature, known = *signature;

	signature->count = 0;
	for (unsigned int i = layout->common_count + 1;
	     i < layout->field_count && signature->count < SYSCALL_MAX_PARAMETERS; i++) {
		const struct tcmd_field *field = &layout->fields[i];

		if (!is_parameter(field))
			continue;

		struct syscall_parameter *parameter = &signature->parameters[signature->count];

		*parameter = (struct syscall_parameter){};
		if (str_equal(field->c_type, "int"))
			parameter->kind = PARAMETER_INT;
		snprintf(parameter->name, sizeof(parameter->name), "%s", field->name);
		form->numbers[signature->count++] = field;
	}
	for (unsigned int i = 0; i < signature->count; i++) {
		if (signature->count == known.count)
			signature->parameters[i] = known.parameters[i];
		for (unsigned int j = 0; j < known.count; j++) {
			if (str_equal(form->numbers[i]->name, known.parameters[j].name))
				signature->parameters[i] = known.parameters[j];
		}
		form->copies[i] = layout_find_user_copy(layout, form->numbers[i]->name);
	}
}

static void bind_by_name(struct form *form, const struct event_layout *layout)
{
	for (unsigned int i = 0; i < form->signature.count; i++) {
		const char *name = form->signature.parameters[i].name;
		const struct tcmd_field *field = layout_find_field(layout, name);

		form->numbers[i] = field && field_is_number(field) ? field : NULL;
	}
}

/* Whether the registers are not simply the parameters. */
static bool is_passed_otherwise(const struct syscall_signature *signature, enum arch arch,
				unsigned int word_bytes)
{
	bool is_old = arch == ARCH_S390 || (arch == ARCH_X86 && word_bytes == 4);

	/* These take one pointer to all their arguments. */
	if (is_old && (str_equal(signature->name, "mmap") ||
		       (word_bytes == 4 && str_equal(signature->name, "select"))))
		return true;
	for (unsigned int i = 0; word_bytes == 4 && i < signature->count; i++) {
		if (signature->parameters[i].kind == PARAMETER_LONG64)
			return true;
	}
	return false;
}

static void show_registers(struct syscall_signature *signature)
{
	for (signature->count = 0; signature->count < SYSCALL_MAX_PARAMETERS; signature->count++) {
		struct syscall_parameter *parameter = &signature->parameters[signature->count];

		*parameter = (struct syscall_parameter){};
		snprintf(parameter->name, sizeof(parameter->name), "arg%u", signature->count);
	}
}

static struct form *make_form(const struct call *call)
{
	const struct tcmd_event *event = call->span->event;
	const struct event_layout *layout = event_layout(event);
	enum arch arch = catalog_arch(event->catalog);
	size_t length = call_stem_length(call->name);
	struct form *form = calloc(1, sizeof(*form) + length + 1);

	if (!form)
		return NULL;
	memcpy(form->name, call->name, length);

	struct syscall_signature *signature = &form->signature;
	bool is_known = syscall_signature_find(form->name, arch, signature);

	if (!is_known)
		signature->name = form->name;
	/* Here the two differ only in the order of their last parameters. */
	if (arch == ARCH_X86 && call_word_bytes(call) == 4 && str_equal(form->name, "clone"))
		syscall_signature_find(form->name, ARCH_ARM, signature);
	if (!call->span->has_start)
		return form;
	if (str_equal(event->system, "syscalls")) {
		bind_by_position(form, layout);
	} else if (str_equal(event->system, "raw_syscalls")) {
		form->registers = layout_find_field(layout, "args");
		if (!is_known || is_passed_otherwise(signature, arch, call_word_bytes(call)))
			show_registers(signature);
	} else {
		bind_by_name(form, layout);
	}
	return form;
}

static const struct form *form_of(struct call_decoder *decoder, const struct call *call)
{
	const struct span *span = call->span;
	struct map_entry *entry =
		map_put(&decoder->forms,
			key_mix((uintptr_t)span->event + span->is_compat, (uintptr_t)call->name));

	if (entry && !entry->ptr)
		entry->ptr = make_form(call);
	decoder->failed |= !entry || !entry->ptr;
	return entry ? entry->ptr : NULL;
}

const struct syscall_signature *call_signature(struct call_decoder *decoder,
					       const struct call *call)
{
	const struct form *form = form_of(decoder, call);

	return form ? &form->signature : NULL;
}

static uint64_t probed_number(const struct probed *probed, const struct tcmd_field *field)
{
	return record_unsigned(probed->record, field);
}

static bool find_in(struct call_decoder *decoder, const struct tcmd_record *record,
		    const char *name, struct probed *ret)
{
	const struct typed_event *typed = typed_of(decoder, record);

	for (const struct typed_node *node = typed ? typed->fields : NULL; node;
	     node = node->next) {
		if (str_equal(node->name, name)) {
			*ret = (struct probed){ typed, node, record };
			return true;
		}
	}
	return false;
}

static bool find_entry_data(const struct printer *printer, const char *name, struct probed *ret)
{
	for (size_t i = printer->call->data->own; i--;) {
		const struct tcmd_record *record = printer->call->data->records[i];

		if (call_data_is_from_entry(record, printer->form->name) &&
		    find_in(printer->decoder, record, name, ret))
			return true;
	}
	return false;
}

static bool holds_memory(const struct typed_node *node)
{
	return node->form == FORM_STRING || node->address;
}

/* A return has the values as the call left them, so they come first. */
static bool find_probed(const struct printer *printer, const char *name, struct probed *ret)
{
	const struct span *span = printer->call->span;

	return (find_in(printer->decoder, span->last, name, ret) && holds_memory(ret->node)) ||
	       find_in(printer->decoder, span->first, name, ret) ||
	       find_in(printer->decoder, span->last, name, ret) ||
	       find_entry_data(printer, name, ret);
}

static struct memory memory_of(const struct probed *probed)
{
	const struct typed_node *node = probed->node;
	struct field_span bytes =
		field_bytes(node->field, probed->record->data, probed->record->size);
	uint64_t status = probed_number(probed, node->status);

	if (node->form == FORM_STRING)
		return bytes.length ? (struct memory){ field_span_to_nul(bytes) } :
				      (struct memory){};
	if (!node->address || (status == COPY_FAULT && !bytes.length))
		return (struct memory){};
	return (struct memory){ bytes, status == COPY_CUT || status == COPY_FAULT };
}

/* What the kernel copied from or to @address within the call: a string, or else bytes. */
static struct memory find_kernel_copy(const struct printer *printer, const uint64_t *address,
				      bool is_string)
{
	struct probed where, what;

	for (size_t i = printer->call->data->own; i--;) {
		const struct tcmd_record *record = printer->call->data->records[i];

		if (find_in(printer->decoder, record, SYSCALL_DATA_ADDRESS, &where) &&
		    (!address || probed_number(&where, where.node->field) == *address) &&
		    find_in(printer->decoder, record, SYSCALL_DATA_VALUE, &what) &&
		    (what.node->form == FORM_STRING) == is_string)
			return memory_of(&what);
	}
	return (struct memory){};
}

static struct memory event_copy(const struct tcmd_field *copy, const struct tcmd_record *record)
{
	enum copy_status status = field_copy_status(copy, record->data, record->size);
	struct memory memory = { field_bytes(copy, record->data, record->size),
				 status == COPY_CUT };

	if (status == COPY_FAULT)
		return (struct memory){};
	if (copy->type == TCMD_TYPE_STRING)
		memory.bytes = field_span_to_nul(memory.bytes);
	if (copy->type == TCMD_TYPE_STRING && memory.is_cut)
		memory.bytes.length -= MIN(memory.bytes.length, strlen(KERNEL_CUT_MARK));
	return memory;
}

static bool find_number(const struct printer *printer, unsigned int index, uint64_t *ret)
{
	const struct tcmd_record *first = printer->call->span->first;
	const struct tcmd_field *field = printer->form->numbers[index];
	const struct tcmd_field *registers = printer->form->registers;
	struct probed probed;

	if (first && registers) {
		struct field_span words = field_bytes(registers, first->data, first->size);

		*ret = (uint64_t)field_element(registers, words, index);
		return index < field_count(registers, words);
	}
	if (first && field) {
		*ret = (uint64_t)record_number(first, field);
		return field_fits(field, first->size);
	}
	if (!find_probed(printer, printer->form->signature.parameters[index].name, &probed))
		return false;
	field = probed.node->address ?: probed.node->field;
	*ret = (uint64_t)record_number(probed.record, field);
	return field_is_number(field);
}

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
	char *at = buf_reserve(out, DIGITS_ROOM + 2);

	if (!at)
		return;
	if (in_hex && value)
		buf_commit(out, digits_hex(stpcpy(at, "0x"), value, 1));
	else
		buf_commit(out, is_signed ? digits_signed(at, (int64_t)value) :
					    digits_unsigned(at, value));
}

static void print_number(const struct printer *printer, const struct syscall_parameter *parameter,
			 uint64_t value)
{
	enum parameter_kind kind = parameter->kind;
	const struct flag_table *flags = parameter->flags;
	unsigned int bytes = kind == PARAMETER_LONG64 ? 8 :
			     kind >= PARAMETER_INT && kind <= PARAMETER_FLAGS ?
							4 :
							call_word_bytes(printer->call);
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
	if (!find_in(printer->decoder, part->record, name, &bits))
		return false;
	for (uint64_t unread = probed_number(&bits, bits.node->field); unread || left.length;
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
	return probed_number(part, part->node->status) == COPY_WHOLE;
}

static bool print_argv(const struct printer *printer, const char *name)
{
	struct probed part;
	size_t count = 0;

	if (!find_entry_data(printer, name, &part) || !probed_number(&part, part.node->address))
		return false;
	buf_add_char(printer->text, '[');
	add_json(printer, "[");
	if (!print_argv_part(printer, &part, &count) &&
	    !(count == SYSCALL_ARGV_FIRST && find_entry_data(printer, SYSCALL_ARGV_REST, &part) &&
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
		socket_address_print(memory.bytes, printer->call->span->event->catalog->swapped,
				     text);
	buf_add_str(text, memory.is_cut ? "..." : "");
	buf_add_str(text, in_message ? ", ...}" : "");
	quote_text(printer, start);
}

static void print_probed(const struct printer *printer, const struct probed *probed)
{
	const struct tcmd_record *record = probed->record;

	typed_event_print_field(probed->typed, probed->node->field, record->data, record->size,
				printer->text);
	if (printer->json && probed_number(probed, probed->node->status) == COPY_FAULT &&
	    !probed->node->address)
		add_json(printer, "null");
	else if (printer->json)
		json_add_value(probed->typed, probed->node->field, record, printer->json);
}

/* @address is NULL if it is not known. Return: false if the trace lacks what lies there. */
static bool print_memory(const struct printer *printer, unsigned int index, const uint64_t *address)
{
	const struct syscall_parameter *parameter = &printer->form->signature.parameters[index];
	const struct tcmd_field *copy = printer->form->copies[index];
	const struct tcmd_record *first = printer->call->span->first;
	enum parameter_kind kind = parameter->kind;
	bool is_address = kind >= PARAMETER_ADDRESS;
	struct memory memory = {};
	struct probed probed;

	if (kind == PARAMETER_ARGV && print_argv(printer, parameter->name))
		return true;
	if (address && (kind == PARAMETER_PATH || kind == PARAMETER_PEER))
		memory = find_kernel_copy(printer, address, kind == PARAMETER_PATH);
	else if (kind == PARAMETER_PEER_MSGHDR)
		memory = find_kernel_copy(printer, NULL, false);
	if (!memory.bytes.data && find_entry_data(printer, parameter->name, &probed) &&
	    kind != PARAMETER_ARGV)
		memory = memory_of(&probed);
	if (!memory.bytes.data && find_probed(printer, parameter->name, &probed) &&
	    holds_memory(probed.node) && probed.record->event->role != EVENT_ROLE_SYSCALL_DATA) {
		bool is_bytes = probed.node->form == FORM_ARRAY && probed.node->child->bytes == 1;

		/* The user has asked for it as a type. */
		if (probed.node->form != FORM_STRING && !is_bytes && kind != PARAMETER_ADDRESS &&
		    kind != PARAMETER_PEER) {
			print_probed(printer, &probed);
			return true;
		}
		memory = memory_of(&probed);
		is_address &= kind == PARAMETER_ADDRESS || kind == PARAMETER_PEER;
		is_address &= probed.node->form != FORM_STRING;
	}
	/* The kernel also copies from some pointers before the call has filled in what is there. */
	if (!memory.bytes.data && copy && first && kind >= PARAMETER_PATH &&
	    kind <= PARAMETER_BYTES)
		memory = event_copy(copy, first);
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

	for (size_t i = printer->call->data->own; i-- && !count;) {
		struct probed member = { .record = printer->call->data->records[i] };

		member.typed = typed_of(printer->decoder, member.record);
		if (!member.typed || !call_data_is_from_entry(member.record, printer->form->name))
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
	const struct syscall_parameter *parameter = &printer->form->signature.parameters[index];
	enum parameter_kind kind = parameter->kind;
	uint64_t value, flags;
	bool is_known = find_number(printer, index, &value);

	if (kind == PARAMETER_CREATION_MODE && index &&
	    index + 1 == printer->form->signature.count &&
	    printer->form->signature.parameters[index - 1].flags &&
	    find_number(printer, index - 1, &flags) && !(flags & CREATING_FLAGS))
		return;
	begin_argument(printer, parameter->name);
	if (is_known && kind >= PARAMETER_PATH && call_word_bytes(printer->call) == 4)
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
	printer->decoder->lacked_paths |= kind == PARAMETER_PATH && is_known;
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
	struct probed probed = { typed_of(printer->decoder, record), .record = record }, again;

	if (!probed.typed || str_equal(record->event->system, "syscalls"))
		return;
	for (probed.node = probed.typed->fields; probed.node; probed.node = probed.node->next) {
		const char *name = probed.node->name;

		if (has_parameter(&printer->form->signature, name) || probed.node->hidden ||
		    str_equal(name, "ret") || find_in(printer->decoder, later, name, &again))
			continue;
		begin_argument(printer, name);
		buf_printf(printer->text, "%s=", name);
		print_probed(printer, &probed);
	}
}

void call_print_arguments(struct call_decoder *decoder, const struct call *call, struct buf *text,
			  struct buf *json)
{
	struct printer printer = { decoder, call, form_of(decoder, call), text, json };

	if (!printer.form)
		return;
	add_json(&printer, "{");
	for (unsigned int i = 0; i < printer.form->signature.count; i++)
		print_parameter(&printer, i);
	print_others(&printer, call->span->first, call->span->last);
	print_others(&printer, call->span->last, NULL);
	/* Not even their number is known. */
	if (!printer.count && !call->span->has_start &&
	    printer.form->signature.name == printer.form->name)
		buf_add_char(text, '?');
	add_json(&printer, "}");
}
