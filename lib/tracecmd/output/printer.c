// SPDX-License-Identifier: MIT
#include <tracereel/printer.h>

#include "base/cleanup.h"
#include "output/message.h"
#include "output/print/print.h"

struct tcmd_printer {
	const struct tcmd_catalog *catalog;
	struct print_set *set;
	struct print_worker *worker;
	struct buf text;
};

void tcmd_printer_destroy(struct tcmd_printer *printer)
{
	if (!printer)
		return;
	print_worker_destroy(printer->worker);
	print_set_destroy(printer->set);
	buf_deinit(&printer->text);
	free(printer);
}
DEFINE_CLEANUP(struct tcmd_printer *, tcmd_printer_destroy)

struct tcmd_error *tcmd_printer_create(const struct tcmd_catalog *catalog,
				       struct tcmd_printer **ret)
{
	cleanup_with(tcmd_printer_destroy) struct tcmd_printer *printer =
		calloc(1, sizeof(*printer));

	if (!printer)
		return error_nomem();
	printer->catalog = catalog;
	TRY(print_set_create(catalog, &(struct print_options){}, &printer->set));
	TRY(print_worker_create(printer->set, &printer->worker));
	*ret = take_ptr(printer);
	return NULL;
}

static struct tcmd_error *begin(struct tcmd_printer *printer, const struct tcmd_record *record,
				struct print_input *ret)
{
	printer->text.len = 0;
	*ret = (struct print_input){ .event = record->event,
				     .data = record->data,
				     .size = record->size,
				     .cpu = record->cpu,
				     .ts = record->ts };
	if (record->event && record->event->catalog != printer->catalog)
		return error_new(INVALID, "the record is of another catalog than the printer");
	return NULL;
}

struct tcmd_error *tcmd_printer_body(struct tcmd_printer *printer, const struct tcmd_record *record,
				     const char **ret)
{
	struct print_input input;

	TRY(begin(printer, record, &input));
	if (record->event)
		print_body(printer->worker, &input, &printer->text);
	*ret = buf_str(&printer->text);
	return buf_error(&printer->text);
}

struct tcmd_error *tcmd_printer_message(struct tcmd_printer *printer,
					const struct tcmd_record *record, const char **ret)
{
	const struct tcmd_event *event = record->event;
	const struct tcmd_field *marker = event && event->role == EVENT_ROLE_PRINT ?
						  tcmd_event_find_field(event, "buf") :
						  NULL;
	struct print_input input;

	*ret = NULL;
	TRY(begin(printer, record, &input));
	if (marker) {
		struct field_span text = message_field_text(marker, record);

		buf_add(&printer->text, text.data, text.length);
	} else if (!event || !print_message(printer->worker, &input, &printer->text)) {
		return NULL;
	}
	*ret = buf_str(&printer->text);
	return buf_error(&printer->text);
}
