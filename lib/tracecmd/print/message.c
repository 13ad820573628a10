// SPDX-License-Identifier: MIT
#include "print/message.h"

#include "base/cleanup.h"
#include "print/print.h"

void message_decoder_deinit(struct message_decoder *decoder)
{
	vec_for_each(printer, &decoder->printers) {
		print_worker_destroy(printer->worker);
		print_set_destroy(printer->set);
	}
	vec_deinit(&decoder->printers);
	buf_deinit(&decoder->text);
}

/* NULL without memory. */
static struct print_worker *worker_for(struct message_decoder *decoder,
				       const struct tcmd_catalog *catalog)
{
	static const struct print_options options = { .plugins = PRINT_PLUGINS_NONE };

	vec_for_each(printer, &decoder->printers) {
		if (printer->catalog == catalog)
			return printer->worker;
	}

	struct message_printer *printer = vec_add(&decoder->printers);

	if (!printer)
		return NULL;
	printer->catalog = catalog;
	tcmd_error_destroy(print_set_create(catalog, &options, &printer->set) ?:
				   print_worker_create(printer->set, NULL, &printer->worker));
	return printer->worker;
}

static struct field_span decode(struct message_decoder *decoder, const struct tcmd_record *record,
				bool whole_body)
{
	struct print_worker *worker = worker_for(decoder, record->event->catalog);
	struct print_input input = { .event = record->event,
				     .data = record->data,
				     .size = record->size,
				     .cpu = record->cpu,
				     .ts = record->ts,
				     .raw_ts = record->raw_ts };

	decoder->text.len = 0;
	if (!worker)
		decoder->text.failed = true;
	else if (whole_body)
		print_body(worker, &input, &decoder->text);
	else
		print_message(worker, &input, &decoder->text);
	return (struct field_span){ decoder->text.data ?: "", decoder->text.len };
}

struct field_span message_decode(struct message_decoder *decoder, const struct tcmd_record *record)
{
	return decode(decoder, record, false);
}

struct field_span message_body(struct message_decoder *decoder, const struct tcmd_record *record)
{
	return decode(decoder, record, true);
}
