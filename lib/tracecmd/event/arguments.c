// SPDX-License-Identifier: MIT
#include "event/arguments.h"

#include <stdio.h>

#include "event/btf/source.h"
#include "event/btf/subset.h"
#include "event/catalog.h"
#include "event/symbols.h"

const struct tcmd_field *arguments_field(const struct tcmd_event *event)
{
	bool is_call = event->role == EVENT_ROLE_FUNCTION || event->role == EVENT_ROLE_GRAPH_ENTRY;
	const struct tcmd_field *field = is_call ? tcmd_event_find_field(event, "args") : NULL;

	return field && field->flags & FIELD_TAIL &&
			       field->element_bytes == event->catalog->long_bytes ?
		       field :
		       NULL;
}

/* A module's function may have the name of one of vmlinux's, so those are not searched for it. */
static bool find_in_module(const struct btf_set *set, const struct symbol *symbol,
			   struct ctype *ret)
{
	char name[256];
	int length = snprintf(name, sizeof(name), "%.*s" BTF_SUBSET_SEPARATOR "%.*s",
			      (int)symbol->module_length, symbol->module, (int)symbol->name_length,
			      symbol->name);

	if (length < (int)sizeof(name) &&
	    btf_set_find(set, BTF_SPACE_FUNCTION, name, (size_t)length, ret))
		return true;
	/* A module's own BTF file, which the user gave, does not say whose it is. */
	for (size_t i = 1; i < set->files.count; i++) {
		if (btf_file_find(&set->files.items[i], BTF_SPACE_FUNCTION, symbol->name,
				  symbol->name_length, ret))
			return true;
	}
	return false;
}

static bool find_prototype(const struct tcmd_event *event, const void *data, size_t size,
			   struct ctype *ret)
{
	const struct tcmd_field *function =
		tcmd_event_find_field(event, event->role == EVENT_ROLE_FUNCTION ? "ip" : "func");
	const struct btf_set *set = btf_source_types(event->catalog->btf);
	struct symbol symbol;

	if (!function || !set->files.count ||
	    !symbols_find_first(catalog_symbols(event->catalog),
				field_unsigned(function, data, size), &symbol))
		return false;

	bool found = symbol.module ? find_in_module(set, &symbol, ret) :
				     btf_file_find(set->files.items, BTF_SPACE_FUNCTION,
						   symbol.name, symbol.name_length, ret);

	return found && ctype_shape(*ret).class == CTYPE_FUNCTION;
}

/* What lies in a register above a narrower value is not defined. */
static void set_value(struct argument *argument, uint64_t bits)
{
	const struct ctype_shape *shape = &argument->shape;
	unsigned int spare = 64 - 8 * shape->bytes;

	argument->known = shape->class == CTYPE_INTEGER || shape->class == CTYPE_POINTER ||
			  (shape->class == CTYPE_STRUCT && powerof2(shape->bytes));
	argument->is_signed = shape->is_signed;
	argument->value = shape->is_signed ? (int64_t)(bits << spare) >> spare :
					     (int64_t)(bits << spare >> spare);
}

bool arguments_decode(const struct tcmd_event *event, const void *data, size_t size,
		      struct arguments *ret)
{
	const struct tcmd_catalog *catalog = event->catalog;
	const struct tcmd_field *field = arguments_field(event);
	struct ctype_member parameter;
	struct ctype prototype;

	ret->register_count = ret->count = 0;
	ret->has_more = ret->is_variadic = false;
	if (!arguments_are_recorded(field, size))
		return false;

	struct field_span bytes = field_bytes(field, data, size);

	for (; ret->register_count < MIN(field_count(field, bytes), ARGUMENTS_MAX);
	     ret->register_count++)
		ret->registers[ret->register_count] =
			(uint64_t)field_element(field, bytes, ret->register_count);
	if (!find_prototype(event, data, size, &prototype))
		return false;
	ret->is_variadic = ctype_shape(prototype).is_variadic;

	unsigned int next = 0;
	bool in_step = true; /* the registers so far are known to be the parameters so far */

	for (; ctype_member(prototype, ret->count, &parameter); ret->count++) {
		if (next >= ret->register_count) {
			ret->has_more = true;
			break;
		}

		struct argument *argument = &ret->items[ret->count];

		*argument = (struct argument){ parameter.name, parameter.type,
					       ctype_shape(parameter.type), next };

		uint32_t width = argument->shape.bytes;

		if (in_step && width && width <= catalog->long_bytes)
			set_value(argument, ret->registers[next]);
		/* Only the 64-bit little-endian machines agree on a pair, and none on anything wider. */
		in_step &= width && (width <= catalog->long_bytes ||
				     (width <= 16 && catalog->long_bytes == 8 &&
				      !catalog->big_endian && next + 1 < ret->register_count));
		next += MAX(howmany(MIN(width, 1024), catalog->long_bytes), 1);
	}
	return true;
}

const char *argument_enumerator(const struct argument *argument)
{
	uint64_t mask = argument->shape.bytes < 8 ? (UINT64_C(1) << 8 * argument->shape.bytes) - 1 :
						    UINT64_MAX;
	struct ctype_enumerator each;

	for (uint32_t i = 0; argument->known && ctype_enumerator(argument->type, i, &each); i++) {
		if (!((each.value ^ (uint64_t)argument->value) & mask))
			return each.name;
	}
	return NULL;
}

int tcmd_event_arguments(const struct tcmd_event *event, const void *data, size_t size,
			 struct tcmd_argument ret[TCMD_MAX_ARGUMENTS])
{
	struct arguments arguments;
	int count = 0;

	if (!arguments_decode(event, data, size, &arguments))
		return -1;
	for (unsigned int i = 0; i < arguments.count; i++) {
		const struct argument *argument = &arguments.items[i];

		if (argument->known && *argument->name)
			ret[count++] = (struct tcmd_argument){
				argument->name,
				{ .type = argument->is_signed ? TCMD_TYPE_SIGNED :
								TCMD_TYPE_UNSIGNED,
				  .i = argument->value,
				  .data = "" },
			};
	}
	return count;
}
