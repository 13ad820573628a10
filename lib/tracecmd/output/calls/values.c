// SPDX-License-Identifier: MIT
#include "output/calls/values.h"

#include <stdio.h>

#include "event/layout.h"

#define KERNEL_CUT_MARK "..."

void call_decoder_deinit(struct call_decoder *decoder)
{
	map_for_each(entry, &decoder->forms)
		free(entry->ptr);
	map_for_each(entry, &decoder->typed_events)
		typed_event_destroy(entry->ptr);
	map_deinit(&decoder->forms);
	map_deinit(&decoder->typed_events);
}

const struct typed_event *call_typed_of(struct call_decoder *decoder,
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

const struct form *call_form_of(struct call_decoder *decoder, const struct call *call)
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
	const struct form *form = call_form_of(decoder, call);

	return form ? &form->signature : NULL;
}

uint64_t call_probed_number(const struct probed *probed, const struct tcmd_field *field)
{
	return record_unsigned(probed->record, field);
}

bool call_find_in(struct call_decoder *decoder, const struct tcmd_record *record, const char *name,
		  struct probed *ret)
{
	const struct typed_event *typed = call_typed_of(decoder, record);

	for (const struct typed_node *node = typed ? typed->fields : NULL; node;
	     node = node->next) {
		if (str_equal(node->name, name)) {
			*ret = (struct probed){ typed, node, record };
			return true;
		}
	}
	return false;
}

bool call_find_entry_data(const struct call_values *values, const char *name, struct probed *ret)
{
	for (size_t i = values->call->data->own; i--;) {
		const struct tcmd_record *record = values->call->data->records[i];

		if (call_data_is_from_entry(record, values->form->name) &&
		    call_find_in(values->decoder, record, name, ret))
			return true;
	}
	return false;
}

bool call_holds_memory(const struct typed_node *node)
{
	return node->form == FORM_STRING || node->address;
}

/* A return has the values as the call left them, so they come first. */
bool call_find_probed(const struct call_values *values, const char *name, struct probed *ret)
{
	const struct span *span = values->call->span;

	return (call_find_in(values->decoder, span->last, name, ret) &&
		call_holds_memory(ret->node)) ||
	       call_find_in(values->decoder, span->first, name, ret) ||
	       call_find_in(values->decoder, span->last, name, ret) ||
	       call_find_entry_data(values, name, ret);
}

bool call_may_be_unread(const struct probed *probed)
{
	const struct tcmd_record *record = probed->record;

	return call_probed_number(probed, probed->node->status) == COPY_UNCHECKED &&
	       field_span_is_zeros(field_bytes(probed->node->field, record->data, record->size));
}

struct memory call_memory_of(const struct probed *probed)
{
	const struct typed_node *node = probed->node;
	struct field_span bytes =
		field_bytes(node->field, probed->record->data, probed->record->size);
	uint64_t status = call_probed_number(probed, node->status);

	if (node->form == FORM_STRING)
		return bytes.length ? (struct memory){ field_span_to_nul(bytes) } :
				      (struct memory){};
	if (!node->address || (status == COPY_FAULT && !bytes.length) || call_may_be_unread(probed))
		return (struct memory){};
	return (struct memory){ bytes, status == COPY_CUT || status == COPY_FAULT };
}

struct memory call_find_kernel_copy(const struct call_values *values, const uint64_t *address,
				    bool is_string)
{
	struct probed where, what;

	for (size_t i = values->call->data->own; i--;) {
		const struct tcmd_record *record = values->call->data->records[i];

		if (call_find_in(values->decoder, record, SYSCALL_DATA_ADDRESS, &where) &&
		    (!address || call_probed_number(&where, where.node->field) == *address) &&
		    call_find_in(values->decoder, record, SYSCALL_DATA_VALUE, &what) &&
		    (what.node->form == FORM_STRING) == is_string)
			return call_memory_of(&what);
	}
	return (struct memory){};
}

struct memory call_event_copy(const struct tcmd_field *copy, const struct tcmd_record *record)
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

bool call_find_number(const struct call_values *values, unsigned int index, uint64_t *ret)
{
	const struct tcmd_record *first = values->call->span->first;
	const struct tcmd_field *field = values->form->numbers[index];
	const struct tcmd_field *registers = values->form->registers;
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
	if (!call_find_probed(values, values->form->signature.parameters[index].name, &probed))
		return false;
	field = probed.node->address ?: probed.node->field;
	*ret = (uint64_t)record_number(probed.record, field);
	return field_is_number(field);
}
