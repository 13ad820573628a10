// SPDX-License-Identifier: MIT
#include "event/layout.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "event/catalog.h"
#include "event/scan.h"

/* The kernel's limit for a probe's array. More could make a small record print gigabytes. */
#define MAX_STRINGS 64

#define MAX_USER_COPIES 6
#define MAX_COPY_NAME_BYTES 64
#define STATUS_SUFFIX "_status"

static const struct tcmd_field absent_field = {
	.element_bytes = 1,
	.type = TCMD_TYPE_UNSIGNED,
	.name = "",
	.c_type = "",
	.element_type = "",
};

const struct event_layout layout_unavailable = {
	.fields = &absent_field,
	.pid = &absent_field,
	.flags = &absent_field,
	.preempt_count = &absent_field,
	.print_format = "",
	.problem = "out of memory",
};

/* "TYPE NAME[DIMENSIONS]", or "__data_loc TYPE[DIMENSIONS] NAME". */
struct declaration {
	struct scan whole_type; /* all that precedes the name */
	struct scan element_type;
	struct scan name;
	struct scan dimensions; /* brackets included */
	unsigned int flags;
};

struct parser {
	const struct tcmd_event *event;
	struct event_layout *layout;
	struct tcmd_field *fields;
	char *strings; /* the free end of the string space */
};

static bool has_word(struct scan text, const char *word)
{
	while (scan_left(text)) {
		struct scan found = { text.at, text.at };

		while (found.end < text.end && scan_is_word(*found.end))
			found.end++;
		if (scan_equals(found, word))
			return true;
		text.at = found.end + (found.end < text.end);
	}
	return false;
}

/* Cut @text at its first bracket, and return the part from there on. */
static struct scan cut_dimensions(struct scan *text)
{
	const char *bracket = memchr(text->at, '[', scan_left(*text)) ?: text->end;
	struct scan dimensions = { bracket, text->end };

	*text = scan_trim((struct scan){ text->at, bracket });
	return dimensions;
}

static bool parse_declaration(struct scan text, struct declaration *ret)
{
	text = scan_trim(text);
	*ret = (struct declaration){ .dimensions = { text.end, text.end } };

	const char *start = text.at;

	if (scan_take(&text, "__data_loc "))
		ret->flags = FIELD_DYNAMIC;
	else if (scan_take(&text, "__rel_loc "))
		ret->flags = FIELD_DYNAMIC | FIELD_RELATIVE;
	if (scan_left(text) && text.end[-1] == ']')
		ret->dimensions = cut_dimensions(&text);

	ret->name = (struct scan){ text.end, text.end };
	while (ret->name.at > text.at && scan_is_word(ret->name.at[-1]))
		ret->name.at--;
	ret->whole_type = scan_trim((struct scan){ start, ret->name.at });
	ret->element_type = scan_trim((struct scan){ text.at, ret->name.at });
	if (!scan_left(ret->dimensions))
		ret->dimensions = cut_dimensions(&ret->element_type);

	if (memchr(ret->element_type.at, '*', scan_left(ret->element_type)))
		ret->flags |= FIELD_POINTER;
	if (has_word(ret->element_type, "long"))
		ret->flags |= FIELD_LONG;
	return scan_left(ret->name);
}

static bool is_number_size(uint32_t bytes)
{
	return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

/* The size of a named type, as far as its name tells. */
static unsigned int type_bytes(const struct declaration *decl, unsigned int long_bytes)
{
	static const struct {
		const char *word;
		unsigned int bytes;
	} sizes[] = {
		{ "short", 2 },	   { "u16", 2 },      { "s16", 2 },	{ "__u16", 2 },
		{ "__s16", 2 },	   { "__be16", 2 },   { "__le16", 2 },	{ "uint16_t", 2 },
		{ "int16_t", 2 },  { "int", 4 },      { "u32", 4 },	{ "s32", 4 },
		{ "__u32", 4 },	   { "__s32", 4 },    { "__be32", 4 },	{ "__le32", 4 },
		{ "uint32_t", 4 }, { "int32_t", 4 },  { "pid_t", 4 },	{ "u64", 8 },
		{ "s64", 8 },	   { "__u64", 8 },    { "__s64", 8 },	{ "__be64", 8 },
		{ "__le64", 8 },   { "uint64_t", 8 }, { "int64_t", 8 },
	};
	struct scan type = decl->element_type;

	if (decl->flags & FIELD_POINTER)
		return long_bytes;
	if (decl->flags & FIELD_LONG)
		return memmem(type.at, scan_left(type), "long long", 9) ? 8 : long_bytes;
	if (has_word(type, "size_t") || has_word(type, "cpumask_t"))
		return long_bytes;
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		if (has_word(type, sizes[i].word))
			return sizes[i].bytes;
	}
	return 1;
}

/* A plain count settles it; the brackets may also hold an expression, or nothing. */
static unsigned int element_bytes(const struct declaration *decl, uint32_t size,
				  unsigned int long_bytes)
{
	struct scan text = decl->dimensions;
	uint32_t count;

	if (!(decl->flags & FIELD_DYNAMIC) && scan_take(&text, "[") &&
	    scan_decimal(&text, size, &count) && scan_equals(text, "]") && count &&
	    size % count == 0 && is_number_size(size / count))
		return size / count;
	return type_bytes(decl, long_bytes);
}

static bool is_text(const struct declaration *decl)
{
	struct scan type = decl->element_type;

	/* The oldest kernels wrote "__data_loc NAME" for a string. */
	return !scan_left(type) || (has_word(type, "char") && !has_word(type, "unsigned") &&
				    !(decl->flags & FIELD_POINTER));
}

static bool is_stack(const struct tcmd_event *event, const struct declaration *decl)
{
	if (event->role == EVENT_ROLE_KERNEL_STACK || event->role == EVENT_ROLE_USER_STACK)
		return scan_equals(decl->name, "caller");
	return !strcmp(event->system, "synthetic") && decl->flags & FIELD_DYNAMIC &&
	       decl->flags & FIELD_LONG;
}

static bool is_raw_marker(const struct tcmd_event *event)
{
	return !strcmp(event->name, "raw_data") && !strcmp(event->system, "ftrace");
}

/* The kernel leaves the length of a user event's array unset, and so may print any number there. */
static bool has_false_lengths(const struct tcmd_event *event)
{
	return str_has_prefix(event->system, "user_events");
}

static void classify_array(const struct tcmd_event *event, const struct declaration *decl,
			   struct tcmd_field *field)
{
	unsigned int long_bytes = event->catalog->long_bytes;

	field->flags |= FIELD_ARRAY | (field->size ? 0 : FIELD_TAIL);
	field->element_bytes = (uint8_t)element_bytes(decl, field->size, long_bytes);
	if (is_stack(event, decl)) {
		field->type = TCMD_TYPE_STACK;
		field->element_bytes = (uint8_t)long_bytes;
		/* A stack event is as long as its record, whatever the format declares. */
		if (!(field->flags & FIELD_DYNAMIC))
			field->flags |= FIELD_TAIL;
	} else if (field->flags & FIELD_DYNAMIC && is_text(decl) &&
		   scan_left(decl->dimensions) > 2) {
		/* A probe's "__data_loc char[][N]" is N location words in place. */
		field->type = field->size <= 4 * MAX_STRINGS ? TCMD_TYPE_STRING_ARRAY :
							       TCMD_TYPE_UNSIGNED_ARRAY;
		field->element_bytes = 4;
		field->flags &= ~FIELD_DYNAMIC;
	} else if (field->element_bytes == 1 && is_text(decl)) {
		field->type = is_raw_marker(event) ? TCMD_TYPE_BYTES : TCMD_TYPE_STRING;
	} else if (field->flags & FIELD_SIGNED) {
		field->type = TCMD_TYPE_SIGNED_ARRAY;
	} else {
		field->type =
			field->element_bytes == 1 ? TCMD_TYPE_BYTES : TCMD_TYPE_UNSIGNED_ARRAY;
	}
}

static void classify(const struct tcmd_event *event, const struct declaration *decl,
		     struct tcmd_field *field)
{
	if (scan_left(decl->dimensions) || decl->flags & FIELD_DYNAMIC || !field->size) {
		struct declaration array = *decl;

		if (has_false_lengths(event))
			array.dimensions = scan_of("[]", 2);
		classify_array(event, &array, field);
	} else if (is_number_size(field->size)) {
		field->type = field->flags & FIELD_SIGNED ? TCMD_TYPE_SIGNED : TCMD_TYPE_UNSIGNED;
		field->element_bytes = (uint8_t)field->size;
	} else {
		field->type = TCMD_TYPE_BYTES;
		field->element_bytes = 1;
	}
}

static const char *keep(struct parser *parser, struct scan text, struct scan suffix)
{
	char *start = parser->strings;
	char *end = mempcpy(mempcpy(start, text.at, scan_left(text)), suffix.at, scan_left(suffix));

	*end = '\0';
	parser->strings = end + 1;
	return start;
}

static bool parse_attribute(struct scan *line, const char *key, uint32_t *ret)
{
	return scan_take(line, key) && scan_decimal(line, EVENT_MAX_FIELD_END, ret) &&
	       scan_take(line, ";");
}

/* What follows "field:" is "DECLARATION; offset:N; size:N;", then "signed:N;" since 2.6.33. */
static bool parse_field(struct parser *parser, struct scan line, bool common)
{
	struct tcmd_field field = { .index = (uint16_t)parser->layout->field_count };
	const struct scan nothing = scan_of(NULL, 0);
	struct declaration decl;
	uint32_t is_signed = 0;

	if (!parse_declaration(scan_until(&line, ';'), &decl) ||
	    !parse_attribute(&line, "offset:", &field.offset) ||
	    !parse_attribute(&line, "size:", &field.size) ||
	    (scan_left(scan_trim(line)) && !parse_attribute(&line, "signed:", &is_signed)))
		return false;

	field.flags = (uint16_t)(decl.flags | (is_signed ? FIELD_SIGNED : 0) |
				 (common ? FIELD_COMMON : 0) |
				 (parser->event->catalog->swapped ? FIELD_SWAPPED : 0));
	classify(parser->event, &decl, &field);
	field.name = keep(parser, decl.name, nothing);
	field.element_type = keep(parser, decl.element_type, nothing);
	field.c_type = keep(parser, decl.whole_type,
			    decl.dimensions.at < decl.name.at ? nothing : decl.dimensions);
	parser->fields[parser->layout->field_count++] = field;
	parser->layout->common_count += common;
	return true;
}

static bool take_field_tag(struct scan *line)
{
	return scan_take(line, "field:") || scan_take(line, "field special:");
}

static void parse_lines(struct parser *parser, struct scan text)
{
	struct event_layout *layout = parser->layout;
	bool common = true;
	struct scan line;

	while (scan_line(&text, &line)) {
		if (take_field_tag(&line)) {
			if (layout->field_count == EVENT_MAX_FIELDS)
				layout->problem = "it has too many fields";
			else if (!parse_field(parser, line, common))
				layout->problem = "a field is malformed";
		} else if (scan_take(&line, "print fmt:")) {
			/* It runs to the end, since its strings may hold newlines. */
			line.end = text.end - (text.end[-1] == '\n');
			layout->print_format = keep(parser, scan_trim(line), scan_of(NULL, 0));
			return;
		} else if (!scan_left(line)) {
			common = common && !layout->field_count;
		} else if (!scan_take(&line, "name:") && !scan_take(&line, "ID:") &&
			   !scan_take(&line, "format:")) {
			layout->problem = "a line is not understood";
		}
	}
	layout->problem = "it has no print format";
}

const struct tcmd_field *layout_find_field(const struct event_layout *layout, const char *name)
{
	for (unsigned int i = 0; i < layout->field_count; i++) {
		if (!strcmp(layout->fields[i].name, name))
			return &layout->fields[i];
	}
	return NULL;
}

static const struct tcmd_field *number_field(const struct event_layout *layout, const char *name)
{
	const struct tcmd_field *field = layout_find_field(layout, name);

	return field && field_is_number(field) ? field : &absent_field;
}

static void note_task(struct event_layout *layout, const char *pid_name, const char *comm_name)
{
	const struct tcmd_field *pid = number_field(layout, pid_name);
	const struct tcmd_field *comm = layout_find_field(layout, comm_name);

	if (!pid->size || !comm || field_is_number(comm))
		return;
	layout->tasks[layout->task_count].pid = pid;
	layout->tasks[layout->task_count++].comm = comm;
}

static void note_known_fields(struct event_layout *layout, enum event_role role)
{
	layout->pid = number_field(layout, "common_pid");
	layout->flags = number_field(layout, "common_flags");
	layout->has_usual_start = layout->flags->offset == 2 && layout->flags->size == 1 &&
				  layout->pid->offset == 4 && layout->pid->size == 4;
	layout->preempt_count = number_field(layout, "common_preempt_count");
	if (role == EVENT_ROLE_SWITCH) {
		note_task(layout, "prev_pid", "prev_comm");
		note_task(layout, "next_pid", "next_comm");
	} else if (role == EVENT_ROLE_WAKEUP) {
		note_task(layout, "pid", "comm");
	}
}

const struct tcmd_field *layout_find_user_copy(const struct event_layout *layout, const char *name)
{
	char wanted[MAX_COPY_NAME_BYTES];

	if (snprintf(wanted, sizeof(wanted), "__%s_val", name) >= (int)sizeof(wanted))
		return NULL;

	const struct tcmd_field *copy = layout_find_field(layout, wanted);

	return copy && copy->flags & FIELD_DYNAMIC && copy->element_bytes == 1 ? copy : NULL;
}

/* Both are declared char[]: only the print format tells a buffer from a string. */
static bool is_user_buffer(const struct parser *parser, const struct tcmd_field *copy)
{
	const char *format = parser->layout->print_format, *name = parser->event->name;
	char call[MAX_COPY_NAME_BYTES + 32];

	snprintf(call, sizeof(call), "_dynamic_array(%s", copy->name);
	/* A probe's recorder replaces the print format, and has not always kept the difference. */
	return strstr(format, call) || str_equal(name, "sys_enter_write") ||
	       str_equal(name, "sys_enter_pwrite64") || str_equal(name, "sys_enter_mq_timedsend");
}

/* The index of the argument that counts the bytes at @pointer, or 0 if a NUL ends them. */
static uint16_t find_byte_count(const struct parser *parser, const struct tcmd_field *pointer,
				bool is_buffer)
{
	const char *name = parser->event->name;
	const struct tcmd_field *count = &absent_field;

	if (is_buffer && pointer->index + 1u < parser->layout->field_count)
		count = pointer + 1;
	else if (str_equal(name, "sys_enter_sethostname") ||
		 str_equal(name, "sys_enter_setdomainname"))
		count = number_field(parser->layout, "len");
	else if (str_equal(name, "sys_enter_kexec_file_load"))
		count = number_field(parser->layout, "cmdline_len");
	return field_is_number(count) && !(count->flags & FIELD_COPY_STATUS) ? count->index : 0;
}

static void add_copy_status(struct parser *parser, const struct tcmd_field *copy)
{
	uint16_t index = (uint16_t)parser->layout->field_count++;

	parser->fields[index] = (struct tcmd_field){
		.offset = 2 * EVENT_MAX_FIELD_END, /* past any record */
		.size = 4,
		.flags = FIELD_COPY_STATUS,
		.element_bytes = 4,
		.type = TCMD_TYPE_UNSIGNED,
		.index = index,
		.related_index = copy->index,
		.name = keep(parser, scan_of(copy->name, strlen(copy->name)),
			     scan_of(STATUS_SUFFIX, strlen(STATUS_SUFFIX))),
		.c_type = "u32",
		.element_type = "u32",
	};
}

static void note_user_copies(struct parser *parser)
{
	const struct event_layout *layout = parser->layout;
	unsigned int declared = layout->field_count;

	for (unsigned int i = 0; i < declared && layout->field_count < declared + MAX_USER_COPIES;
	     i++) {
		const struct tcmd_field *found =
			layout_find_user_copy(layout, layout->fields[i].name);

		if (!found || !field_is_number(&layout->fields[i]))
			continue;

		struct tcmd_field *copy = &parser->fields[found->index];
		bool is_buffer = is_user_buffer(parser, copy);

		copy->flags |= FIELD_USER_COPY;
		copy->type = is_buffer ? TCMD_TYPE_BYTES : TCMD_TYPE_STRING;
		copy->related_index = find_byte_count(parser, &layout->fields[i], is_buffer);
		add_copy_status(parser, copy);
	}
}

struct event_layout *layout_parse(const struct tcmd_event *event)
{
	const struct scan text = scan_of(event->format, event->format_bytes);
	size_t field_count = 0, string_bytes = event->format_bytes + 1;

	for (struct scan rest = text, line; scan_line(&rest, &line);) {
		if (field_count < EVENT_MAX_FIELDS && take_field_tag(&line))
			field_count++;
		/* A field's type is stored twice; its tag leaves room for the NULs. */
		string_bytes += scan_left(line);
	}

	bool may_have_copies = str_equal(event->system, "syscalls") &&
			       field_count + MAX_USER_COPIES <= EVENT_MAX_FIELDS;

	if (may_have_copies) {
		field_count += MAX_USER_COPIES;
		string_bytes += MAX_USER_COPIES * (MAX_COPY_NAME_BYTES + strlen(STATUS_SUFFIX));
	}

	struct event_layout *layout =
		malloc(sizeof(*layout) + field_count * sizeof(struct tcmd_field) + string_bytes);

	if (!layout)
		return NULL;

	struct tcmd_field *fields = (struct tcmd_field *)(layout + 1);
	struct parser parser = { event, layout, fields, (char *)(fields + field_count) };

	*layout = (struct event_layout){ .fields = fields, .print_format = "" };
	parse_lines(&parser, text);
	if (may_have_copies)
		note_user_copies(&parser);
	note_known_fields(layout, event->role);
	return layout;
}
