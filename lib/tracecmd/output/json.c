// SPDX-License-Identifier: MIT
/* Each event type gets a layout, in which all but the values is ready to copy. */
#include "output/json.h"

#include "base/map.h"
#include "cursor/reader.h"
#include "cursor/seen_identities.h"
#include "analyze/catalogs.h"
#include "event/arguments.h"
#include "event/catalog.h"
#include "event/printk.h"
#include "event/symbols.h"
#include "output/columns.h"
#include "output/csv_cell.h"
#include "base/digits.h"
#include "output/json_value.h"
#include "print/message.h"
#include "base/quote.h"

#define LINE_START "{\"v\":1,\"ts\":"
/* The line up to the task's name. */
#define HEAD_BYTES (64 + 3 * DIGITS_ROOM)
#define SYMBOL_CACHE_BITS 10
#define CACHED_IDENTITIES 256
#define CACHED_LAYOUTS 1024
/* A key no longer than this is copied in one fixed-size move. */
#define KEY_COPY_BYTES 32
#define PLAIN_TEXT_BYTES 64
/* The most that a member in a plain form writes. */
#define MEMBER_ROOM (KEY_COPY_BYTES + PLAIN_TEXT_BYTES + 8)

#define put_literal(at, text) ((char *)mempcpy(at, text, sizeof(text) - 1))

enum member_form {
	FORM_UNSIGNED,
	FORM_SIGNED,
	FORM_TEXT,
};

struct member {
	const struct tcmd_field *field;
	uint32_t key_at, key_bytes; /* in layout.text: "NAME": */
	/*
	 * A record of at least direct_end bytes has the value in a plain form, and the key is short.
	 * A number then lies, in the host's order, at the end of the eight bytes before that offset.
	 */
	uint32_t direct_end;
	uint8_t form; /* enum member_form */
	uint8_t unused_bits; /* of those 64 */
	bool is_address;
};

struct json_layout {
	struct buf text; /* starts with the members "system" and "event" */
	size_t names_bytes;
	VEC(struct member) members;
	struct typed_event *typed;
	const struct tcmd_field *arguments; /* see arguments_field(); NULL if not wanted */
	bool has_addresses;
	bool has_message;
};

struct cached_layout {
	const struct tcmd_event *event;
	const struct json_layout *layout;
};

struct cached_symbol {
	const struct tcmd_catalog *catalog;
	uint64_t address;
	struct field_span name;
};

/* A task's members, and the raw times between which they hold. */
struct cached_identity {
	const struct tcmd_catalog *catalog;
	int32_t pid;
	uint64_t from_ts, until_ts;
	struct buf members;
};

struct json_encoder {
	struct columns columns;
	bool all_fields;
	bool name_files;
	bool wants_identities; /* even of a trace that stores none */
	const struct tcmd_catalog *catalog; /* of the last record */
	struct identities *identities; /* its; NULL if they are not shown */
	struct cached_identity tasks[CACHED_IDENTITIES];
	bool doubles_quotes;
	struct map layouts; /* by the address of the event */
	struct cached_layout recent[CACHED_LAYOUTS];
	struct message_decoder messages;
	struct cached_symbol symbols[1U << SYMBOL_CACHE_BITS];
};

struct tcmd_error *json_encoder_create(const char *fields, struct json_encoder **ret)
{
	cleanup_with(json_encoder_destroy) struct json_encoder *encoder =
		calloc(1, sizeof(*encoder));

	if (!encoder)
		return error_nomem();
	TRY(columns_init(&encoder->columns, fields ?: "fields"));
	encoder->all_fields = columns_have(&encoder->columns, "fields");
	encoder->name_files = columns_have(&encoder->columns, "file");
	vec_for_each(column, &encoder->columns.list)
		encoder->wants_identities |= column->fact < IDENTITY_FACTS;
	*ret = take_ptr(encoder);
	return NULL;
}

void json_encoder_destroy(struct json_encoder *encoder)
{
	if (!encoder)
		return;
	map_for_each(entry, &encoder->layouts) {
		struct json_layout *layout = entry->ptr;

		buf_deinit(&layout->text);
		vec_deinit(&layout->members);
		typed_event_destroy(layout->typed);
		free(layout);
	}
	map_deinit(&encoder->layouts);
	for (size_t i = 0; i < CACHED_IDENTITIES; i++)
		buf_deinit(&encoder->tasks[i].members);
	message_decoder_deinit(&encoder->messages);
	columns_deinit(&encoder->columns);
	free(encoder);
}

void json_encoder_name_files(struct json_encoder *encoder)
{
	encoder->name_files = true;
}

void json_encoder_double_quotes(struct json_encoder *encoder)
{
	encoder->doubles_quotes = true;
}

static void finish_text(const struct json_encoder *encoder, struct buf *out, size_t start)
{
	if (encoder->doubles_quotes)
		csv_double_quotes(out, start);
}

static void choose_form(const struct json_layout *layout, const struct tcmd_event *event,
			struct member *member)
{
	const struct tcmd_field *field = member->field;
	uint32_t end = field->offset + field->size;

	member->direct_end = UINT32_MAX;
	if (member->key_bytes > KEY_COPY_BYTES || typed_event_captures(layout->typed, field) ||
	    (field->flags & (FIELD_COPY_STATUS | FIELD_USER_COPY | FIELD_SWAPPED)))
		return;
	if (field->type == TCMD_TYPE_STRING && event->role != EVENT_ROLE_PRINT) {
		member->form = FORM_TEXT;
		member->direct_end = end;
	} else if (field_is_number(field) && field->size == field->element_bytes && end >= 8) {
		member->form = field->type == TCMD_TYPE_SIGNED ? FORM_SIGNED : FORM_UNSIGNED;
		member->unused_bits = (uint8_t)(64 - 8 * field->size);
		member->direct_end = end;
	}
}

/* Formats do not mark the addresses of code, but the kernel names them consistently. */
static bool holds_address(const struct tcmd_event *event, const struct tcmd_field *field)
{
	static const char *const names[] = {
		"ip",	  "parent_ip", "func",	     "function",     "call_site",      "callsite",
		"caller", "location",  "__probe_ip", "__probe_func", "__probe_ret_ip",
	};

	if (field->type == TCMD_TYPE_STACK)
		return true;
	if (!field_is_number(field) || field->size < event->catalog->long_bytes)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (str_equal(field->name, names[i]))
			return true;
	}
	return str_equal(field->c_type, "const char *") && !str_equal(event->system, "syscalls") &&
	       !event_has_message(event);
}

static bool is_wanted(const struct json_encoder *encoder, const struct tcmd_event *event,
		      const struct tcmd_field *field)
{
	if (columns_have(&encoder->columns, field->name))
		return true;
	/* The packed arguments of a trace_printk call mean nothing without its format. */
	return encoder->all_fields && !(field->flags & FIELD_COMMON) &&
	       !(event->role == EVENT_ROLE_BPRINT && str_equal(field->name, "buf"));
}

static void fill_layout(const struct json_encoder *encoder, const struct tcmd_event *event,
			struct json_layout *layout)
{
	const struct event_layout *format = event_layout(event);

	buf_add_str(&layout->text, ",\"system\":");
	quote_json_str(&layout->text, event->system);
	buf_add_str(&layout->text, ",\"event\":");
	quote_json_str(&layout->text, event->name);
	buf_add_str(&layout->text, ",\"fields\":");
	layout->names_bytes = layout->text.len;
	layout->typed = typed_event_create(event);

	for (unsigned int i = 0; i < format->field_count; i++) {
		struct member member = { &format->fields[i], .key_at = (uint32_t)layout->text.len };

		if (!is_wanted(encoder, event, member.field))
			continue;
		quote_json_str(&layout->text, member.field->name);
		buf_add_char(&layout->text, ':');
		finish_text(encoder, &layout->text, member.key_at);
		member.key_bytes = (uint32_t)layout->text.len - member.key_at;
		choose_form(layout, event, &member);
		member.is_address = holds_address(event, member.field);
		layout->has_addresses |= member.is_address;
		if (!vec_push(&layout->members, member))
			layout->text.failed = true;
	}
	buf_fill(&layout->text, 0, KEY_COPY_BYTES);
	if (encoder->all_fields || columns_have(&encoder->columns, ARGUMENTS_NAME))
		layout->arguments = arguments_field(event);
	layout->has_message = event_has_message(event) &&
			      (encoder->all_fields || columns_have(&encoder->columns, "message"));
}

/* Without memory it marks @out as failed and returns NULL. */
static const struct json_layout *find_layout(struct json_encoder *encoder,
					     const struct tcmd_event *event, struct buf *out)
{
	struct map_entry *entry = map_find(&encoder->layouts, (uintptr_t)event);

	if (unlikely(!entry)) {
		cleanup_free struct json_layout *fresh = calloc(1, sizeof(*fresh));

		entry = fresh ? map_put(&encoder->layouts, (uintptr_t)event) : NULL;
		if (entry) {
			fill_layout(encoder, event, fresh);
			entry->ptr = take_ptr(fresh);
		}
	}

	const struct json_layout *layout = entry ? entry->ptr : NULL;

	if (likely(layout && !layout->text.failed))
		return layout;
	out->failed = true;
	return NULL;
}

static inline const struct json_layout *layout_for(struct json_encoder *encoder,
						   const struct tcmd_event *event, struct buf *out)
{
	struct cached_layout *cached = &encoder->recent[event->index % CACHED_LAYOUTS];

	if (unlikely(cached->event != event || !cached->layout))
		*cached = (struct cached_layout){ event, find_layout(encoder, event, out) };
	return cached->layout;
}

static __attribute__((noinline)) void add_any_member(const struct json_encoder *encoder,
						     const struct json_layout *layout,
						     const struct member *member,
						     const struct tcmd_record *record,
						     struct buf *out)
{
	buf_add(out, layout->text.data + member->key_at, member->key_bytes);

	size_t start = out->len;

	json_add_value(layout->typed, member->field, record, out);
	finish_text(encoder, out, start);
	buf_add_char(out, ',');
}

/* Copies the start of @text that needs no escape, and up to a word more. Return: its length. */
static inline size_t copy_plain_text(char *at, const char *text, size_t most)
{
	size_t length = 0;

	for (; length + sizeof(uint64_t) <= most; length += sizeof(uint64_t)) {
		uint64_t word = load_u64(text + length, false),
			 changed = quote_json_changed_bytes(word);

		store_u64(at + length, word, false);
		if (changed)
			return length + (size_t)__builtin_ctzll(changed) / 8;
	}
	for (; length < most && quote_json_keeps((uint8_t)text[length]); length++)
		at[length] = text[length];
	return length;
}

/* Return: NULL if the text is long, or has to be escaped. */
static inline char *put_plain_text(char *at, struct field_span text, bool doubles_quotes)
{
	const size_t quotes = 1 + doubles_quotes;

	at = put_literal(at, "\"\"") - 2 + quotes;

	const size_t length = copy_plain_text(at, text.data, MIN(text.length, PLAIN_TEXT_BYTES));

	if (length < text.length && text.data[length])
		return NULL;
	return put_literal(at + length, "\"\"") - 2 + quotes;
}

/* Return: NULL if it has no plain form. */
static inline char *put_member(char *at, const char *keys, const struct member *member,
			       const struct tcmd_record *record, bool doubles_quotes)
{
	if (unlikely(member->direct_end > record->size))
		return NULL;
	at = (char *)memcpy(at, keys + member->key_at, KEY_COPY_BYTES) + member->key_bytes;
	if (member->form == FORM_TEXT)
		return put_plain_text(at, field_bytes(member->field, record->data, record->size),
				      doubles_quotes);

	uint64_t bits = field_load_before(record->data, member->direct_end, member->unused_bits);
	bool is_negative = member->form == FORM_SIGNED && (int64_t)bits < 0;

	*at = '-';
	return digits_unsigned(at + is_negative,
			       is_negative ? -(uint64_t)((int64_t)bits >> member->unused_bits) :
					     bits >> member->unused_bits);
}

static void add_fields(struct json_encoder *encoder, const struct json_layout *layout,
		       const struct tcmd_record *record, struct buf *out)
{
	const size_t room = 1 + layout->members.count * MEMBER_ROOM;
	const struct member *member = layout->members.items;
	const char *keys = layout->text.data;
	const struct tcmd_record copy = { .data = record->data, .size = record->size };
	const bool doubles_quotes = encoder->doubles_quotes;
	char *at = buf_reserve(out, room);

	if (likely(at))
		*at++ = '{';
	for (size_t left = layout->members.count; left && at; left--, member++) {
		char *end = put_member(at, keys, member, &copy, doubles_quotes);

		if (likely(end)) {
			*end = ',';
			at = end + 1;
			continue;
		}
		buf_commit(out, at);
		add_any_member(encoder, layout, member, record, out);
		at = buf_reserve(out, room);
	}
	if (unlikely(!at))
		return;
	buf_commit(out, at);

	size_t rest = out->len;

	if (unlikely(arguments_are_recorded(layout->arguments, record->size))) {
		buf_add_str(out, "\"" ARGUMENTS_NAME "\":");
		if (!json_add_arguments(record, out))
			out->len = rest;
	}
	if (layout->has_message) {
		struct field_span text = message_decode(&encoder->messages, record);

		buf_add_str(out, "\"message\":");
		quote_json(out, text.data, text.length);
		out->failed |= encoder->messages.text.failed;
	}
	if (unlikely(out->len > rest))
		finish_text(encoder, out, rest);
	json_close_list(out, '}');
}

static struct field_span look_up(const struct tcmd_record *record, uint64_t address, bool is_string)
{
	const struct tcmd_catalog *catalog = record->event->catalog;
	struct symbol symbol;

	if (is_string) {
		const struct printk_format *string = printk_find(catalog_printk(catalog), address);

		if (string)
			return (struct field_span){ string->text, string->length };
	} else if (symbols_find_at(catalog_symbols(catalog), address, record->raw_ts, &symbol)) {
		return (struct field_span){ symbol.name, symbol.name_length };
	}
	return (struct field_span){};
}

static struct field_span look_up_user(const struct tcmd_record *record, uint64_t address)
{
	const char *name = record_user_symbol(record, address);

	return (struct field_span){ name, name ? strlen(name) : 0 };
}

static void add_symbol(struct json_encoder *encoder, const struct tcmd_record *record,
		       const struct tcmd_field *field, uint64_t address, struct buf *out)
{
	const struct tcmd_catalog *catalog = record->event->catalog;
	struct cached_symbol *cached =
		&encoder->symbols[address * 0x9e3779b97f4a7c15ULL >> (64 - SYMBOL_CACHE_BITS)];
	struct field_span name;

	if (record->event->role == EVENT_ROLE_USER_STACK) {
		name = look_up_user(record, address);
	} else if (field->flags & FIELD_POINTER && str_equal(field->c_type, "const char *")) {
		name = look_up(record, address, true);
	} else if (symbols_depend_on_time(catalog_symbols(catalog), address)) {
		name = look_up(record, address, false);
	} else {
		if (cached->catalog != catalog || cached->address != address)
			*cached = (struct cached_symbol){ catalog, address,
							  look_up(record, address, false) };
		name = cached->name;
	}
	if (name.data)
		quote_json(out, name.data, name.length);
	else
		buf_add_str(out, "null");
}

static void add_symbols(struct json_encoder *encoder, const struct json_layout *layout,
			const struct tcmd_record *record, struct buf *out)
{
	buf_add_str(out, ",\"symbols\":{");
	vec_for_each(member, &layout->members) {
		const struct tcmd_field *field = member->field;

		if (!member->is_address)
			continue;
		buf_add(out, layout->text.data + member->key_at, member->key_bytes);
		if (field->type == TCMD_TYPE_STACK) {
			struct field_span frames = field_stack(field, record->data, record->size);

			buf_add_char(out, '[');
			for (size_t i = 0; i < field_count(field, frames); i++) {
				add_symbol(encoder, record, field,
					   (uint64_t)field_element(field, frames, i), out);
				buf_add_char(out, ',');
			}
			json_close_list(out, ']');
		} else {
			add_symbol(encoder, record, field,
				   field_unsigned(field, record->data, record->size), out);
		}
		buf_add_char(out, ',');
	}
	json_close_list(out, '}');
}

const char *json_notice_name(const struct tcmd_record *record)
{
	if (record->kind == TCMD_RECORD_LOSS)
		return "lost_events";
	return record->kind == TCMD_RECORD_DAMAGE ? "damaged_data" : "unknown_event";
}

static void add_notice_fields(const struct tcmd_record *record, struct buf *out)
{
	if (record->kind == TCMD_RECORD_EVENT)
		buf_printf(out, "{\"id\":%u}", record->event_id);
	else if (record->lost > 0)
		buf_printf(out, "{\"count\":%lld}", (long long)record->lost);
	else
		buf_add_str(out, "{\"count\":null}");
}

void json_encode_fields(struct json_encoder *encoder, const struct tcmd_record *record,
			struct buf *out)
{
	const struct json_layout *layout =
		record->event ? layout_for(encoder, record->event, out) : NULL;
	size_t start = out->len;

	if (layout)
		return add_fields(encoder, layout, record, out);
	add_notice_fields(record, out);
	finish_text(encoder, out, start);
}

void json_encode_value(struct json_encoder *encoder, const struct tcmd_field *field,
		       const struct tcmd_record *record, struct buf *out)
{
	const struct json_layout *layout = layout_for(encoder, record->event, out);

	if (layout)
		json_add_value(layout->typed, field, record, out);
}

static void add_head(const struct tcmd_record *record, struct buf *out)
{
	const char *comm = record->kind == TCMD_RECORD_EVENT ? record->comm : "";
	size_t comm_bytes = strlen(comm), buffer_bytes = strlen(record->buffer->name);
	char *at = buf_reserve(out, HEAD_BYTES + QUOTE_JSON_BYTES(comm_bytes + buffer_bytes));

	if (unlikely(!at))
		return;
	at = digits_unsigned(put_literal(at, LINE_START), record->ts);
	at = digits_unsigned(put_literal(at, ",\"cpu\":"), record->cpu);
	at = digits_signed(put_literal(at, ",\"pid\":"), record->pid);
	at = quote_json_at(put_literal(at, ",\"comm\":"), comm, comm_bytes);
	at = quote_json_at(put_literal(at, ",\"buffer\":"), record->buffer->name, buffer_bytes);
	buf_commit(out, at);
}

static void word_identity(const struct identity *task, struct buf *out)
{
	for (enum identity_fact fact = 0; fact < IDENTITY_FACTS; fact++) {
		buf_printf(out, ",\"%s\":", identity_fact_names[fact]);
		if (!identity_number(task, fact))
			buf_add_str(out, "null");
		else if (fact == FACT_CGROUP)
			quote_json_str(out, task->cgroup);
		else
			buf_printf(out, "%d", identity_number(task, fact));
	}
}

static void add_identity(struct json_encoder *encoder, const struct tcmd_record *record,
			 struct buf *out)
{
	struct cached_identity *cached = &encoder->tasks[(uint32_t)record->pid % CACHED_IDENTITIES];
	struct identity task;

	if (cached->catalog != encoder->catalog || cached->pid != record->pid ||
	    record->raw_ts < cached->from_ts || record->raw_ts >= cached->until_ts) {
		identities_find(encoder->identities, record->pid, record->raw_ts, &task);
		/* The idle tasks are nobody, for good. What a live trace says may yet change. */
		if (record->pid <= 0)
			task.until_ts = UINT64_MAX;
		else if (identities_are_live(encoder->identities))
			task.until_ts = 0;
		*cached = (struct cached_identity){ encoder->catalog, record->pid, task.from_ts,
						    task.until_ts, cached->members };
		cached->members.len = 0;
		word_identity(&task, &cached->members);
		out->failed |= cached->members.failed;
	}
	buf_add(out, cached->members.data, cached->members.len);
}

static void find_identities(struct json_encoder *encoder, const struct tcmd_buffer *buffer)
{
	bool are_shown = encoder->wants_identities || catalog_stores_identities(buffer->catalog);

	encoder->catalog = buffer->catalog;
	encoder->identities = are_shown ? buffer_identities(buffer) : NULL;
}

void json_encode(struct json_encoder *encoder, const struct tcmd_record *record, struct buf *out)
{
	const struct json_layout *layout =
		record->event ? layout_for(encoder, record->event, out) : NULL;

	add_head(record, out);
	if (unlikely(record->buffer->catalog != encoder->catalog))
		find_identities(encoder, record->buffer);
	if (encoder->identities)
		add_identity(encoder, record, out);
	if (encoder->name_files) {
		buf_add_str(out, ",\"file\":");
		quote_json_str(out, tcmd_reader_path(record->buffer->reader));
	}
	if (likely(layout)) {
		buf_add(out, layout->text.data, layout->names_bytes);
		add_fields(encoder, layout, record, out);
		if (layout->has_addresses)
			add_symbols(encoder, layout, record, out);
	} else {
		buf_printf(out,
			   ",\"system\":\"%s\",\"event\":\"%s\",\"fields\":", JSON_NOTICE_SYSTEM,
			   json_notice_name(record));
		add_notice_fields(record, out);
	}
	buf_add(out, "}\n", 2);
}
