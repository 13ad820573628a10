// SPDX-License-Identifier: MIT
#include "arrow/extras.h"

#include "cursor/seen_identities.h"
#include "event/catalog.h"
#include "event/roles.h"
#include "event/symbols.h"
#include "model/model.h"

static char *copy_text(struct extras *extras, const char *text)
{
	char *copy = arena_alloc_bytes(&extras->arena, strlen(text) + 1);

	return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

static struct tcmd_error *name_machines(struct extras *extras, struct tcmd_reader *reader)
{
	const struct tcmd_cursor_opts opts = { .size = sizeof(opts), .threads = 1 };
	cleanup_with(tcmd_cursor_close) struct tcmd_cursor *cursor = NULL;
	cleanup_with(model_destroy) struct model *model = NULL;
	const struct tcmd_buffer *buffer;

	TRY(tcmd_cursor_open(reader, &opts, &cursor));
	TRY(model_create(cursor, &(struct model_opts){ .is_fed = true }, &model));
	for (size_t i = 0; (buffer = tcmd_reader_buffer(reader, i)); i++) {
		struct map_entry *entry = map_put(&extras->machines, (uintptr_t)buffer->name);

		if (!entry ||
		    !(entry->ptr = copy_text(extras, model_machine_of(model, buffer)->name)))
			return error_nomem();
	}
	return NULL;
}

static struct tcmd_error *find_identities(struct extras *extras, struct tcmd_reader *reader)
{
	const struct tcmd_buffer *buffer;

	for (size_t i = 0; (buffer = tcmd_reader_buffer(reader, i)); i++) {
		struct map_entry *entry = map_put(&extras->identities, (uintptr_t)buffer->name);

		if (!entry || !(entry->ptr = buffer_identities(buffer)))
			return error_nomem();
	}
	return NULL;
}

struct tcmd_error *extras_init(struct extras *extras, struct tcmd_reader *reader,
			       const char *const *names)
{
	size_t count = 0;

	while (names && names[count])
		count++;
	if (count && !(extras->names = arena_alloc(&extras->arena, (count + 1) * sizeof(*names))))
		return error_nomem();
	for (size_t i = 0; i < count; i++) {
		if (!(extras->names[i] = copy_text(extras, names[i])))
			return error_nomem();
		if (identity_fact_named(names[i]) < IDENTITY_FACTS)
			TRY(find_identities(extras, reader));
	}
	return reader->origins.count ? name_machines(extras, reader) : NULL;
}

void extras_deinit(struct extras *extras)
{
	map_deinit(&extras->machines);
	map_deinit(&extras->identities);
	arena_deinit(&extras->arena);
}

/* Whether the column @name can be made from @from, and if so how. */
static bool derive(const struct tcmd_event *event, const struct column_spec *from, const char *name,
		   struct column_spec *ret)
{
	size_t length = strlen(from->name);

	if (from->source != SOURCE_FIELD || from->layout != COLUMN_NUMBER ||
	    strncmp(name, from->name, length) != 0)
		return false;
	*ret = (struct column_spec){ name, from->field, from->event_id, .layout = COLUMN_TEXT };
	if (str_equal(name + length, "_symbol")) {
		ret->source = SOURCE_SYMBOL;
		return true;
	}
	ret->source = SOURCE_STATE_LETTER;
	return event->role == EVENT_ROLE_SWITCH && str_equal(name, "prev_state_letter") &&
	       str_equal(from->name, "prev_state");
}

static struct tcmd_error *add_fact(const struct tcmd_event *event, const char *name,
				   struct column_spec *specs, size_t *count)
{
	for (size_t i = 0; i < *count; i++) {
		if (str_equal(specs[i].name, name))
			return error_new(
				NOT_FOUND, "%s has a column '%s' already; ask for common_%s",
				event->name, name, identity_fact_names[identity_fact_named(name)]);
	}
	specs[(*count)++] = (struct column_spec){
		name,
		.source = SOURCE_IDENTITY,
		.layout = identity_fact_named(name) == FACT_CGROUP ? COLUMN_TEXT : COLUMN_NUMBER,
		.number_bytes = sizeof(int32_t),
		.is_signed = true,
	};
	return NULL;
}

struct tcmd_error *extras_specs(const struct tcmd_event *event, const char *const *names,
				struct column_spec **ret, size_t *count_ret)
{
	TRY(column_specs(event, ret, count_ret));
	for (; names && *names; names++) {
		struct column_spec *specs = reallocarray(*ret, *count_ret + 1, sizeof(*specs));
		size_t from = 0;

		if (!specs)
			return error_nomem();
		*ret = specs;
		if (identity_fact_named(*names) < IDENTITY_FACTS) {
			TRY(add_fact(event, *names, specs, count_ret));
			continue;
		}
		while (from < *count_ret &&
		       !derive(event, &specs[from], *names, &specs[*count_ret]))
			from++;
		if (from == *count_ret)
			return error_new(
				NOT_FOUND,
				"%s has no extra column '%s'; there are tgid, ppid, ns_pid, cgroup, FIELD_symbol for a number, and prev_state_letter for a switch",
				event->name, *names);
		++*count_ret;
	}
	return NULL;
}

static struct field_span machine_of(const struct extras *extras, const struct row *row)
{
	const char *name = map_find(&extras->machines, (uintptr_t)row->buffer)->ptr;

	return (struct field_span){ name, strlen(name) };
}

/* The meaning of a state's bits, for the variant of the switch that was seen last. */
struct letters {
	const struct tcmd_event *event;
	struct state_bits bits;
	char letter;
};

/* Its data is NULL if there is none. */
static struct field_span text_of(const struct column_spec *spec, const struct row *row,
				 struct letters *letters)
{
	const struct tcmd_field *field = column_field(spec, row->event);
	struct symbol symbol;

	if (!field || !field_has_value(field, row->data, row->size))
		return (struct field_span){};

	uint64_t value = field_unsigned(field, row->data, row->size);

	if (spec->source == SOURCE_SYMBOL) {
		if (!symbols_find_first_at(catalog_symbols(row->event->catalog), value, row->raw_ts,
					   &symbol))
			return (struct field_span){};
		return (struct field_span){ symbol.name, symbol.name_length };
	}
	if (letters->event != row->event)
		*letters = (struct letters){ row->event, state_bits_of(row->event) };
	letters->letter = state_letter(&letters->bits, value);
	return (struct field_span){ &letters->letter, 1 };
}

static void fill_fact(const struct extras *extras, struct column_data *column, size_t first_row,
		      const struct row *const *rows, size_t count)
{
	enum identity_fact fact = identity_fact_named(column->spec.name);
	struct identity task;

	for (size_t i = 0; i < count; i++) {
		identities_find(map_find(&extras->identities, (uintptr_t)rows[i]->buffer)->ptr,
				rows[i]->pid, rows[i]->raw_ts, &task);
		if (!identity_number(&task, fact))
			column_add_null(column, first_row + i);
		else if (fact == FACT_CGROUP)
			column_add_text(column,
					(struct field_span){ task.cgroup, strlen(task.cgroup) });
		else
			column_add_number(&column->values, (uint64_t)identity_number(&task, fact),
					  column->spec.number_bytes);
	}
}

void extras_fill(const struct extras *extras, struct column_data *column, size_t first_row,
		 const struct row *const *rows, size_t count)
{
	struct letters letters = {};

	if (column->spec.source == SOURCE_IDENTITY)
		return fill_fact(extras, column, first_row, rows, count);
	for (size_t i = 0; i < count; i++) {
		struct field_span text = column->spec.source == SOURCE_MACHINE ?
						 machine_of(extras, rows[i]) :
						 text_of(&column->spec, rows[i], &letters);

		if (text.data)
			column_add_text(column, text);
		else
			column_add_null(column, first_row + i);
	}
}
