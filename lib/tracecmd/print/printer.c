// SPDX-License-Identifier: MIT
#include <tracereel/printer.h>

#include "base/cleanup.h"
#include "print/message.h"
#include "print/print.h"

struct tcmd_printer {
	VEC(struct message_printer) printers; /* one for each catalog met */
	struct print_worker *worker; /* for the present record */
	struct buf text;
};

struct tcmd_error *tcmd_printer_create(struct tcmd_printer **ret)
{
	*ret = calloc(1, sizeof(**ret));
	return *ret ? NULL : error_nomem();
}

void tcmd_printer_destroy(struct tcmd_printer *printer)
{
	if (!printer)
		return;
	vec_for_each(each, &printer->printers) {
		print_worker_destroy(each->worker);
		print_set_destroy(each->set);
	}
	vec_deinit(&printer->printers);
	buf_deinit(&printer->text);
	free(printer);
}

static struct tcmd_error *choose_worker(struct tcmd_printer *printer,
					const struct tcmd_catalog *catalog)
{
	struct message_printer *chosen = NULL;

	vec_for_each(each, &printer->printers) {
		if (each->catalog == catalog)
			chosen = each;
	}
	if (!chosen && !(chosen = vec_add(&printer->printers)))
		return error_nomem();
	chosen->catalog = catalog;
	if (!chosen->set)
		TRY(print_set_create(catalog, &(struct print_options){}, &chosen->set));
	if (!chosen->worker)
		TRY(print_worker_create(chosen->set, NULL, &chosen->worker));
	printer->worker = chosen->worker;
	return NULL;
}

static struct tcmd_error *begin(struct tcmd_printer *printer, const struct tcmd_record *record,
				struct print_input *ret)
{
	printer->text.len = 0;
	*ret = (struct print_input){ record->event, record->data, record->size,
				     record->cpu,   record->ts,	  record->raw_ts };
	return record->event ? choose_worker(printer, record->event->catalog) : NULL;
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
