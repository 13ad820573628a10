// SPDX-License-Identifier: MIT
/* The table "private_data": what a redaction would take out, found by making one in memory. */
#include "analyze/analysis.h"
#include "cursor/reader.h"
#include "private/cursor.h"
#include "redact/redactor.h"

static const struct {
	const char *name, *fate;
} kinds[PRIVATE_KINDS] = {
	[PRIVATE_HOST] = { "host names", "replaced" },
	[PRIVATE_TASK] = { "task names", "replaced" },
	[PRIVATE_CGROUP] = { "cgroups", "replaced" },
	[PRIVATE_STRING] = { "paths and strings", "replaced" },
	[PRIVATE_MARKER] = { "markers", "replaced" },
	[PRIVATE_BYTES] = { "buffers and arguments", "removed" },
	[PRIVATE_NETWORK] = { "network addresses", "replaced" },
	[PRIVATE_NUMBER] = { "unvetted numbers", "replaced" },
	[PRIVATE_POINTER] = { "memory addresses", "replaced" },
	[PRIVATE_SYMBOL] = { "kernel symbols", "moved or removed" },
	[PRIVATE_EVENT] = { "users' event names", "replaced" },
	[PRIVATE_BUFFER] = { "buffer names", "replaced" },
	[PRIVATE_METADATA] = { "other metadata", "removed" },
};

static const struct table_def private_table = {
	"private_data",
	(const struct column[]){ { "kind", TCMD_COLUMN_TEXT, "PRIVATE DATA" },
				 { "count", TCMD_COLUMN_UNSIGNED, "DISTINCT" },
				 { "redaction", TCMD_COLUMN_TEXT, "REDACTION" },
				 { "examples", TCMD_COLUMN_TEXT, "EXAMPLES" },
				 {} },
	.is_main = true,
	.shows_all = true,
};

static struct tcmd_error *search_metadata(struct redactor *redactor,
					  const struct tcmd_reader *reader)
{
	for (size_t scope = 0; scope <= reader->origins.count; scope++) {
		cleanup_dat_meta struct dat_meta *copy = NULL;

		TRY(redactor_copy_meta(redactor, redactor_scope(reader, scope), &copy));
	}
	return NULL;
}

static struct tcmd_error *search(struct tcmd_cursor *cursor, struct findings *findings)
{
	cleanup_with(redactor_destroy) struct redactor *redactor = NULL;
	const struct tcmd_reader *reader;
	struct field_span copy;

	TRY(redactor_create(NULL, findings, &redactor));
	for (const struct tcmd_record *record; (record = tcmd_cursor_next(cursor));) {
		if (record->kind != TCMD_RECORD_EVENT)
			continue;
		redactor_expect_event(redactor, record->event_id);
		TRY(redactor_copy_record(redactor, record, &copy));
	}
	for (size_t input = 0; (reader = tcmd_cursor_reader(cursor, input)); input++)
		TRY(search_metadata(redactor, reader));
	return findings->failed ? error_nomem() : NULL;
}

static struct tcmd_error *list_private_data(const struct analysis_run *run)
{
	__attribute__((cleanup(findings_deinit))) struct findings findings = {};
	struct tcmd_rows *rows = &run->result->tables[0];

	TRY(search(run->cursor, &findings));
	for (int kind = 0; kind < PRIVATE_KINDS; kind++) {
		union tcmd_cell *cell = table_add(rows);

		cell++->text = table_text(rows, kinds[kind].name);
		cell++->number = findings.of[kind].count;
		cell++->text = table_text(rows, kinds[kind].fate);
		cell->text = table_text(rows, buf_str(&findings.of[kind].examples));
	}
	return NULL;
}

const struct analysis private_data_analysis = {
	"private_data",
	.tables = (const struct table_def *const[]){ &private_table, NULL },
	.takes_latency_text = true,
	.run = list_private_data,
};
