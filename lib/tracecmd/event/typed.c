/* SPDX-License-Identifier: MIT */
/* Walking and printing the values of a typed event. */
#include <inttypes.h>

#include "event/catalog.h"
#include "event/flag_names.h"
#include "event/symbols.h"
#include "event/typed_node.h"

struct walk {
	bool swapped;
	void (*visit)(void *context, const struct typed_item *item);
	void *context;
};

static bool is_signed(const struct typed_node *node)
{
	return node->form == FORM_SIGNED || node->form == FORM_RESULT ||
	       node->form == FORM_ADDRESS_RESULT;
}

static uint64_t low_bits(uint64_t value, unsigned int bits)
{
	return bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : value;
}

static unsigned int width_bits(const struct typed_node *node)
{
	return node->bits ?: 8 * node->bytes;
}

static void set_number(struct typed_item *item, uint64_t raw)
{
	const struct typed_node *node = item->node;
	unsigned int spare = 64 - width_bits(node);
	uint32_t narrow = (uint32_t)raw;
	float single;

	item->u = low_bits(raw >> node->shift, width_bits(node));
	item->kind = node->form == FORM_FLOAT ? TYPED_FLOAT : TYPED_UNSIGNED;
	if (is_signed(node)) {
		item->kind = TYPED_SIGNED;
		item->i = (int64_t)(item->u << spare) >> spare;
	} else if (node->form == FORM_FLOAT && node->bytes == sizeof(single)) {
		memcpy(&single, &narrow, sizeof(single));
		item->f = single;
	}
}

static void walk_value(const struct walk *walk, const struct typed_node *node, const char *at,
		       size_t index);

static void walk_array(const struct walk *walk, struct typed_item *item, const char *at,
		       size_t count)
{
	const struct typed_node *element = item->node->child;

	item->kind = TYPED_ARRAY;
	walk->visit(walk->context, item);
	for (size_t i = 0; i < count; i++)
		walk_value(walk, element, at + i * element->bytes, i);
	walk->visit(walk->context, &(struct typed_item){ .kind = TYPED_ARRAY_END, .index = count });
}

static void walk_value(const struct walk *walk, const struct typed_node *node, const char *at,
		       size_t index)
{
	struct typed_item item = { .name = node->name, .index = index, .node = node };

	if (node->form == FORM_ARRAY) {
		walk_array(walk, &item, at, node->count);
		return;
	}
	if (node->form == FORM_STRUCT) {
		item.kind = TYPED_STRUCT;
		walk->visit(walk->context, &item);
		item = (struct typed_item){ .kind = TYPED_STRUCT_END };
		for (const struct typed_node *member = node->child; member; member = member->next)
			walk_value(walk, member, at + member->offset, item.index++);
	} else if (node->form == FORM_CHARS) {
		item.kind = TYPED_STRING;
		item.string = field_span_to_nul((struct field_span){ at, node->bytes });
	} else {
		set_number(&item, field_load(at, node->bytes, walk->swapped));
	}
	walk->visit(walk->context, &item);
}

static void walk_field(const struct walk *walk, const struct typed_node *node, const void *data,
		       size_t size)
{
	struct field_span bytes = field_bytes(node->field, data, size);
	struct typed_item item = { .kind = TYPED_STRING, .string = bytes, .node = node };

	/* An array of single characters is one string, NULs and all. */
	if (node->form == FORM_ARRAY &&
	    (node->child->form != FORM_CHARS || node->child->bytes > 1)) {
		walk_array(walk, &item, bytes.data, bytes.length / node->child->bytes);
		return;
	}
	if (node->form == FORM_POINTEE && bytes.length >= node->child->bytes) {
		walk_value(walk, node->child, bytes.data, 0);
		return;
	}
	/* The kernel stores even an empty string's NUL, so no bytes at all mean a fault. */
	if (node->form == FORM_POINTEE || (node->form == FORM_STRING && !bytes.length))
		item.kind = TYPED_NOTHING;
	else if (node->form == FORM_STRING)
		item.string = field_span_to_nul(bytes);
	else if (node->form != FORM_ARRAY)
		set_number(&item, field_unsigned(node->field, data, size));
	walk->visit(walk->context, &item);
}

static const struct typed_node *find_node(const struct typed_event *typed,
					  const struct tcmd_field *field)
{
	for (const struct typed_node *node = typed ? typed->fields : NULL; node;
	     node = node->next) {
		if (node->field == field)
			return node;
	}
	return NULL;
}

static const struct typed_node *find_capture(const struct typed_event *typed,
					     const struct tcmd_field *field)
{
	const struct typed_node *node = find_node(typed, field);

	return node && node->address ? node : NULL;
}

bool typed_event_captures(const struct typed_event *typed, const struct tcmd_field *field)
{
	return find_capture(typed, field);
}

void typed_event_walk(const struct typed_event *typed, const struct tcmd_field *field,
		      const void *data, size_t size,
		      void (*visit)(void *context, const struct typed_item *item), void *context)
{
	struct walk walk = { typed->event->catalog->swapped, visit, context };
	const struct typed_node *node = find_capture(typed, field);

	if (node)
		walk_field(&walk, node, data, size);
}

struct printer {
	const struct tcmd_catalog *catalog;
	struct buf *out;
};

static void print_number(const struct printer *printer, const struct typed_item *item)
{
	enum typed_form form = item->node->form;
	struct buf *out = printer->out;
	struct symbol symbol;

	if (flag_names_print(item->node->names.items, item->node->names.count, item->u,
			     width_bits(item->node), out))
		return;
	if (form == FORM_ADDRESS_RESULT)
		form = flag_names_errno(-item->u) ? FORM_RESULT : FORM_HEX;
	if (form == FORM_FUNCTION && item->u &&
	    symbols_find_first(catalog_symbols(printer->catalog), item->u, &symbol) &&
	    symbol.address == item->u)
		buf_add(out, symbol.name, symbol.name_length);
	else if (form == FORM_HEX || form == FORM_FUNCTION || item->node->flags)
		buf_printf(out, "%#" PRIx64, low_bits(item->u, width_bits(item->node)));
	else if (form == FORM_OCTAL)
		buf_printf(out, "%#" PRIo64, item->u);
	else if (item->kind == TYPED_SIGNED)
		buf_printf(out, "%" PRId64, item->i);
	else
		buf_printf(out, "%" PRIu64, item->u);
	if (form == FORM_RESULT && item->i < 0 && flag_names_errno(-item->u))
		buf_printf(out, " (%s)", flag_names_errno(-item->u));
}

void typed_print_string(struct field_span string, struct buf *out)
{
	buf_add_char(out, '"');
	for (size_t i = 0; i < string.length; i++) {
		unsigned char c = (unsigned char)string.data[i];

		if (c == '"' || c == '\\')
			buf_printf(out, "\\%c", c);
		else if (c == '\n')
			buf_add_str(out, "\\n");
		else if (c < ' ' || c > '~')
			buf_printf(out, "\\x%02x", c);
		else
			buf_add_char(out, (char)c);
	}
	buf_add_char(out, '"');
}

static void print_item(void *context, const struct typed_item *item)
{
	const struct printer *printer = context;
	struct buf *out = printer->out;

	if (item->kind == TYPED_ARRAY_END || item->kind == TYPED_STRUCT_END) {
		buf_add_char(out, item->kind == TYPED_ARRAY_END ? ']' : '}');
		return;
	}
	if (item->index)
		buf_add_str(out, ", ");
	if (item->name)
		buf_printf(out, "%s=", item->name);
	if (item->kind == TYPED_ARRAY || item->kind == TYPED_STRUCT)
		buf_add_char(out, item->kind == TYPED_ARRAY ? '[' : '{');
	else if (item->kind == TYPED_STRING)
		typed_print_string(item->string, out);
	else if (item->kind == TYPED_FLOAT)
		buf_printf(out, "%g", item->f);
	else if (item->kind == TYPED_NOTHING)
		buf_add_str(out, "(fault)");
	else
		print_number(printer, item);
}

static void print_user_copy(const struct typed_node *node, const void *data, size_t size,
			    struct buf *out)
{
	const struct tcmd_field *copy = node->user_copy;
	enum copy_status status = field_copy_status(copy, data, size);

	if (status == COPY_FAULT) {
		buf_add_str(out, field_unsigned(node->field, data, size) ? "(fault)" : "NULL");
		return;
	}

	struct field_span bytes = field_bytes(copy, data, size);

	if (copy->type == TCMD_TYPE_STRING)
		bytes = field_span_to_nul(bytes);
	typed_print_string(bytes, out);
	if (status == COPY_CUT)
		buf_add_str(out, " (truncated)");
}

static void print_field(const struct walk *walk, const struct typed_node *node, const void *data,
			size_t size, struct buf *out)
{
	uint64_t status = node->status ? field_unsigned(node->status, data, size) : COPY_WHOLE;

	if (status == COPY_FAULT &&
	    (!node->address || !field_unsigned(node->address, data, size))) {
		buf_add_str(out, node->address ? "NULL" : "(fault)");
		return;
	}
	if (node->user_copy)
		print_user_copy(node, data, size, out);
	else if (node->form == FORM_ARRAY && node->child->form == FORM_BYTE)
		typed_print_string(field_bytes(node->field, data, size), out);
	else
		walk_field(walk, node, data, size);
	if (status == COPY_UNCHECKED)
		buf_add_str(out, " (unchecked)");
	else if (node->form == FORM_ARRAY && status != COPY_WHOLE)
		buf_add_str(out, status == COPY_CUT ? " (truncated)" : " (fault)");
}

void typed_event_print(const struct typed_event *typed, const void *data, size_t size,
		       struct buf *out)
{
	struct printer printer = { typed->event->catalog, out };
	struct walk walk = { printer.catalog->swapped, print_item, &printer };

	for (const struct typed_node *node = typed->fields; node; node = node->next) {
		if (node->hidden)
			continue;
		if (node != typed->fields)
			buf_add_char(out, ' ');
		buf_printf(out, "%s=", node->name);
		print_field(&walk, node, data, size, out);
	}
}

void typed_event_print_field(const struct typed_event *typed, const struct tcmd_field *field,
			     const void *data, size_t size, struct buf *out)
{
	struct printer printer = { typed->event->catalog, out };
	struct walk walk = { printer.catalog->swapped, print_item, &printer };

	print_field(&walk, find_node(typed, field), data, size, out);
}
