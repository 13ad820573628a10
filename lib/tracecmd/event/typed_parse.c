/* SPDX-License-Identifier: MIT */
/* Descriptions come from files, so every size is checked here and walking can trust them. */
#include <ctype.h>
#include <stdio.h>

#include "event/layout.h"
#include "event/typed_node.h"

#define MAX_TYPE_BYTES 65536u
#define MAX_NODES 4096u

struct parser {
	char *at;
	unsigned int nodes;
};

static void nodes_destroy(struct typed_node *node)
{
	while (node) {
		struct typed_node *next = node->next;

		nodes_destroy(node->child);
		vec_deinit(&node->names);
		free(node);
		node = next;
	}
}

static bool skip(struct parser *parser, char c)
{
	if (*parser->at != c)
		return false;
	parser->at++;
	return true;
}

/* A name, whose @end is replaced by a NUL. */
static bool parse_name(struct parser *parser, char end, const char **ret)
{
	*ret = parser->at;
	while (isalnum((unsigned char)*parser->at) || *parser->at == '_')
		parser->at++;
	if (parser->at == *ret || *parser->at != end)
		return false;
	*parser->at++ = '\0';
	return true;
}

static bool parse_u64(struct parser *parser, uint64_t *ret)
{
	if (!isdigit((unsigned char)*parser->at))
		return false;
	*ret = strtoull(parser->at, &parser->at, 10);
	return true;
}

static bool parse_size(struct parser *parser, uint32_t low, uint32_t high, uint32_t *ret)
{
	uint64_t value = 0;
	bool valid = parse_u64(parser, &value) && value >= low && value <= high;

	*ret = (uint32_t)value;
	return valid;
}

/* (NAME=VALUE,...) for an enumeration, or <NAME=VALUE[/MASK],...> for flags. */
static bool parse_names(struct parser *parser, struct typed_node *node)
{
	node->flags = skip(parser, '<');
	if (!node->flags && !skip(parser, '('))
		return true;
	do {
		struct flag_name name;

		if (!parse_name(parser, '=', &name.name) || !parse_u64(parser, &name.value))
			return false;
		name.mask = node->flags ? name.value : UINT64_MAX;
		if (skip(parser, '/') && !parse_u64(parser, &name.mask))
			return false;
		if (!vec_push(&node->names, name))
			return false;
	} while (skip(parser, ','));
	return skip(parser, node->flags ? '>' : ')');
}

static bool parse_number(struct parser *parser, struct typed_node *node)
{
	uint32_t shift, bits;

	if (!parse_size(parser, 1, 8, &node->bytes) || !powerof2(node->bytes))
		return false;
	if (node->form == FORM_FLOAT)
		return node->bytes >= sizeof(float);
	if (skip(parser, ':')) {
		if (!parse_size(parser, 0, 8 * node->bytes - 1, &shift) || !skip(parser, ':') ||
		    !parse_size(parser, 1, 8 * node->bytes - shift, &bits))
			return false;
		node->shift = (uint8_t)shift;
		node->bits = (uint8_t)bits;
	}
	return parse_names(parser, node);
}

static bool parse_type(struct parser *parser, unsigned int depth, struct typed_node **ret);

static bool parse_array(struct parser *parser, unsigned int depth, struct typed_node *node)
{
	if (depth && !parse_size(parser, 1, MAX_TYPE_BYTES, &node->count))
		return false;
	if (!skip(parser, ']') || !parse_type(parser, depth + 1, &node->child) ||
	    node->count > MAX_TYPE_BYTES / node->child->bytes)
		return false;
	node->bytes = node->count * node->child->bytes;
	return true;
}

/* {SIZE;NAME@OFFSET=TYPE;...} */
static bool parse_struct(struct parser *parser, unsigned int depth, struct typed_node *node)
{
	if (!parse_size(parser, 1, MAX_TYPE_BYTES, &node->bytes))
		return false;
	for (struct typed_node **member = &node->child; skip(parser, ';');
	     member = &(*member)->next) {
		const char *name;
		uint32_t offset;

		if (!parse_name(parser, '@', &name) ||
		    !parse_size(parser, 0, node->bytes, &offset) || !skip(parser, '=') ||
		    !parse_type(parser, depth + 1, member) ||
		    (*member)->bytes > node->bytes - offset)
			return false;
		(*member)->name = name;
		(*member)->offset = offset;
	}
	return skip(parser, '}');
}

/* Even on failure *@ret may be set, and is then the caller's. */
static bool parse_type(struct parser *parser, unsigned int depth, struct typed_node **ret)
{
	if (depth >= TYPED_MAX_DEPTH || ++parser->nodes > MAX_NODES || !*parser->at)
		return false;

	struct typed_node *node = *ret = calloc(1, sizeof(*node));

	if (!node)
		return false;
	node->form = (enum typed_form)(unsigned char)*parser->at++;
	switch (node->form) {
	case FORM_SIGNED:
	case FORM_UNSIGNED:
	case FORM_HEX:
	case FORM_OCTAL:
	case FORM_BYTE:
	case FORM_FUNCTION:
	case FORM_RESULT:
	case FORM_ADDRESS_RESULT:
	case FORM_FLOAT:
		return parse_number(parser, node);
	case FORM_CHARS:
		return depth && parse_size(parser, 1, MAX_TYPE_BYTES, &node->bytes);
	case FORM_STRING:
		return !depth;
	case FORM_ARRAY:
		return parse_array(parser, depth, node);
	case FORM_STRUCT:
		return depth && parse_struct(parser, depth, node);
	case FORM_POINTEE:
		return !depth && parse_type(parser, depth + 1, &node->child);
	}
	return false;
}

static const struct tcmd_field *find_suffixed_field(const struct tcmd_event *event,
						    const char *name, const char *suffix)
{
	char whole[128];

	snprintf(whole, sizeof(whole), "%s_%s", name, suffix);
	return tcmd_event_find_field(event, whole);
}

static bool bind(const struct tcmd_event *event, const char *name, struct typed_node *node)
{
	node->name = name;
	node->field = tcmd_event_find_field(event, name);
	node->status = find_suffixed_field(event, name, "status");
	if (node->form != FORM_ARRAY && node->form != FORM_POINTEE)
		return node->field;
	node->address = find_suffixed_field(event, name, "addr");
	return node->field && node->status && node->address;
}

static void bind_user_copies(struct typed_event *typed)
{
	const struct event_layout *layout = event_layout(typed->event);

	for (struct typed_node *node = typed->fields; node; node = node->next) {
		const struct tcmd_field *copy = layout_find_user_copy(layout, node->name);

		if (copy && copy->flags & FIELD_USER_COPY)
			node->user_copy = copy;
		else if (!copy || node->form != FORM_STRING)
			continue;
		for (struct typed_node *other = typed->fields; other; other = other->next)
			other->hidden |= other->field == copy;
	}
}

/* NAME=TYPE NAME=TYPE ... up to the string's closing quote. */
static bool parse_fields(struct typed_event *typed)
{
	struct parser parser = { .at = typed->text };

	for (struct typed_node **node = &typed->fields; !skip(&parser, '"');
	     node = &(*node)->next) {
		const char *name;

		if (!parse_name(&parser, '=', &name) || !parse_type(&parser, 0, node) ||
		    !bind(typed->event, name, *node))
			return false;
		skip(&parser, ' ');
	}
	bind_user_copies(typed);
	return true;
}

struct typed_event *typed_event_create(const struct tcmd_event *event)
{
	static const char opening[] = ", \"" TYPED_MARK;
	const char *text = strstr(event_layout(event)->print_format, opening);
	struct typed_event *typed = text ? calloc(1, sizeof(*typed)) : NULL;

	if (!typed)
		return NULL;
	typed->event = event;
	typed->text = strdup(text + strlen(opening));
	if (typed->text && parse_fields(typed))
		return typed;
	typed_event_destroy(typed);
	return NULL;
}

void typed_event_destroy(struct typed_event *typed)
{
	if (!typed)
		return;
	nodes_destroy(typed->fields);
	free(typed->text);
	free(typed);
}
