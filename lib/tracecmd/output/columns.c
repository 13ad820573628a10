// SPDX-License-Identifier: MIT
#include "output/columns.h"

#include "base/list.h"
#include "event/arguments.h"
#include "event/catalog.h"
#include "output/csv.h"
#include "private/parse.h"

#define FIELD_PREFIX "fields."

static const char *const fixed_names[COLUMN_FIELD] = {
	"ts", "cpu", "pid", "comm", "buffer", "system", "event", "file", "fields",
};

/* Members of "fields" that are in no event's format. */
static const char *const made_up_names[] = { "message", "count", ARGUMENTS_NAME };

struct tcmd_error *columns_init(struct columns *columns, const char *text)
{
	*columns = (struct columns){ .text = strdup(text) };
	if (!columns->text)
		return error_nomem();

	for (char *rest = columns->text, *title; (title = list_next(&rest, "," LIST_BLANKS));) {
		struct column column = { COLUMN_TS, title, title, identity_fact_named(title) };

		while (column.kind < COLUMN_FIELD && !str_equal(title, fixed_names[column.kind]))
			column.kind++;
		if (str_has_prefix(title, FIELD_PREFIX))
			column.name += strlen(FIELD_PREFIX);
		if (!*column.name)
			return error_new(INVALID, "the list of fields '%s' has an empty name",
					 text);
		if (!vec_push(&columns->list, column))
			return error_nomem();
	}
	return columns->list.count ? NULL : error_new(INVALID, "the list of fields is empty");
}

void columns_deinit(struct columns *columns)
{
	free(columns->text);
	vec_deinit(&columns->list);
}

bool columns_have(const struct columns *columns, const char *name)
{
	vec_for_each(column, &columns->list) {
		if (str_equal(column->name, name))
			return true;
	}
	return false;
}

static bool offer(struct tcmd_nearest *nearest, const char *name)
{
	tcmd_nearest_offer(nearest, name);
	return str_equal(nearest->wanted, name);
}

static bool catalog_has_field(const struct tcmd_catalog *catalog, struct tcmd_nearest *nearest)
{
	for (size_t i = 0; i < catalog->event_count; i++) {
		const struct event_layout *layout = event_layout(&catalog->events[i]);

		for (unsigned int f = 0; f < layout->field_count; f++) {
			if (offer(nearest, layout->fields[f].name))
				return true;
		}
	}
	return false;
}

static struct tcmd_error *check_field(const char *name, const struct tcmd_catalog *const *catalogs,
				      size_t count)
{
	struct tcmd_nearest nearest = { .wanted = name };

	for (size_t i = 0; i < ARRAY_SIZE(made_up_names); i++) {
		if (offer(&nearest, made_up_names[i]))
			return NULL;
	}
	for (size_t i = 0; i < count; i++) {
		if (catalog_has_field(catalogs[i], &nearest))
			return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(fixed_names); i++)
		offer(&nearest, fixed_names[i]);
	return error_new(INVALID, "no event in the trace has a field '%s'%s", name,
			 tcmd_nearest_hint(&nearest));
}

struct tcmd_error *csv_check_fields(const char *fields, const struct tcmd_catalog *const *catalogs,
				    size_t count)
{
	__attribute__((cleanup(columns_deinit))) struct columns columns = {};

	if (!fields)
		return NULL;
	TRY(columns_init(&columns, fields));
	vec_for_each(column, &columns.list) {
		if (column->kind == COLUMN_FIELD && column->fact == IDENTITY_FACTS)
			TRY(check_field(column->name, catalogs, count));
	}
	return NULL;
}
