// SPDX-License-Identifier: MIT
#include "analyze/catalogs.h"

#include "private/cursor.h"
#include "trace-dat/meta/meta.h"

static bool add_once(struct catalog_list *list, const struct tcmd_catalog *catalog)
{
	vec_for_each(known, &list->all) {
		if (*known == catalog)
			return true;
	}
	return vec_push(&list->all, catalog);
}

struct tcmd_error *catalog_list_init(struct catalog_list *list, const struct tcmd_cursor *cursor)
{
	const struct tcmd_reader *reader;

	*list = (struct catalog_list){};
	for (size_t i = 0; (reader = tcmd_cursor_reader(cursor, i)); i++) {
		for (size_t b = 0; b < tcmd_reader_buffer_count(reader); b++) {
			if (!add_once(list, tcmd_buffer_catalog(tcmd_reader_buffer(reader, b))))
				return error_nomem();
		}
	}
	return list->all.count ? NULL : error_new(INVALID, "there is no trace to read");
}

bool holds_latency_text(const struct tcmd_reader *reader)
{
	for (size_t i = 0; i < tcmd_reader_buffer_count(reader); i++) {
		if (reader_meta(reader)->buffers[i].latency)
			return true;
	}
	return false;
}

struct tcmd_error *refuse_latency_text(const struct tcmd_cursor *cursor)
{
	const struct tcmd_reader *reader;

	for (size_t i = 0; (reader = tcmd_cursor_reader(cursor, i)); i++) {
		if (holds_latency_text(reader))
			return error_new(
				UNSUPPORTED,
				"%s holds a latency tracer's text, not events; report shows it",
				tcmd_reader_path(reader));
	}
	return NULL;
}

const char *record_user_symbol(const struct tcmd_record *stack, uint64_t address)
{
	uint64_t process = record_unsigned(stack, tcmd_event_find_field(stack->event, "tgid"));

	return tcmd_catalog_user_symbol(stack->event->catalog, (uint32_t)process, address, NULL);
}
