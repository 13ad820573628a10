// SPDX-License-Identifier: MIT
/* The table "machines": which machine each buffer of each input belongs to. It reads no event. */
#include <stdio.h>

#include "analyze/analysis.h"
#include "cursor/reader.h"
#include "event/catalog.h"
#include "private/cursor.h"
#include "trace-dat/meta/options.h"

static const struct table_def machines_table = {
	"machines",
	(const struct column[]){ MACHINE_COLUMN,
				 { "host", TCMD_COLUMN_TEXT },
				 { "recording", TCMD_COLUMN_TEXT },
				 { "input", TCMD_COLUMN_UNSIGNED },
				 { "merged", TCMD_COLUMN_BOOL },
				 { "buffer", TCMD_COLUMN_TEXT },
				 {} },
};

static const char *recording_of(struct tcmd_rows *rows, const struct dat_meta *meta)
{
	char hex[2 * DAT_ID_BYTES + 1];

	for (size_t i = 0; i < DAT_ID_BYTES; i++)
		snprintf(hex + 2 * i, 3, "%02x", meta->recording_id[i]);
	return hex[strspn(hex, "0")] ? table_text(rows, hex) : NULL;
}

/* A merged file has an empty top buffer of its own, which is no machine's. */
static bool is_placeholder(const struct tcmd_buffer *buffer)
{
	size_t count;
	const struct dat_stream *streams = reader_streams(buffer->reader, &count);

	for (size_t i = 0; i < count; i++) {
		if (streams[i].buffer == buffer->index)
			return false;
	}
	return buffer->reader->origins.count && buffer->catalog == buffer->reader->catalog;
}

static struct tcmd_error *list_machines(const struct analysis_run *run)
{
	cleanup_with(model_destroy) struct model *model = NULL;
	struct tcmd_rows *rows = &run->result->tables[0];
	const struct tcmd_reader *reader;
	const struct tcmd_buffer *buffer;

	TRY(analysis_model(run, &(struct model_opts){ .is_fed = true }, &model));
	for (size_t input = 0; (reader = tcmd_cursor_reader(run->cursor, input)); input++) {
		for (size_t i = 0; (buffer = tcmd_reader_buffer(reader, i)); i++) {
			if (is_placeholder(buffer))
				continue;

			const struct machine *machine = model_machine_of(model, buffer);
			union tcmd_cell *cell = table_add(rows);

			cell++->text = table_text(rows, machine->name);
			cell++->text = table_text(rows, machine->host);
			cell++->text = recording_of(rows, buffer->catalog->meta);
			cell++->number = input;
			cell++->number = reader->origins.count > 0;
			cell->text = table_text(rows, buffer->name);
		}
	}
	return model_error(model);
}

const struct analysis machines_analysis = {
	"machines",
	.tables = (const struct table_def *const[]){ &machines_table, NULL },
	.takes_latency_text = true,
	.run = list_machines,
};
