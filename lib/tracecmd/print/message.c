// SPDX-License-Identifier: MIT
#include "print/message.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/cleanup.h"
#include "event/catalog.h"
#include "event/symbols.h"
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
static const struct message_printer *printer_for(struct message_decoder *decoder,
						 const struct tcmd_catalog *catalog)
{
	vec_for_each(printer, &decoder->printers) {
		if (printer->catalog == catalog)
			return printer->worker ? printer : NULL;
	}

	struct print_options options = { .plugins = decoder->uses_plugins ? PRINT_PLUGINS_ALL :
									    PRINT_PLUGINS_NONE };
	struct message_printer *printer = vec_add(&decoder->printers);

	if (!printer)
		return NULL;
	printer->catalog = catalog;
	tcmd_error_destroy(print_set_create(catalog, &options, &printer->set) ?:
				   print_worker_create(printer->set, NULL, &printer->worker));
	return printer->worker ? printer : NULL;
}

static struct field_span decode(struct message_decoder *decoder, const struct tcmd_record *record,
				bool whole_body)
{
	const struct message_printer *printer = printer_for(decoder, record->event->catalog);
	struct print_input input = { .event = record->event,
				     .data = record->data,
				     .size = record->size,
				     .cpu = record->cpu,
				     .ts = record->ts,
				     .raw_ts = record->raw_ts };

	decoder->text.len = 0;
	if (!printer)
		decoder->text.failed = true;
	else if (whole_body)
		print_body(printer->worker, &input, &decoder->text);
	else
		print_message(printer->worker, &input, &decoder->text);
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

bool message_needs_only_fields(struct message_decoder *decoder, const struct tcmd_event *event)
{
	const struct message_printer *printer = printer_for(decoder, event->catalog);

	return printer && print_set_needs_only_fields(printer->set, event);
}

uint64_t message_key(const struct tcmd_record *record, uint32_t event_number)
{
	uint64_t era = symbols_era(catalog_symbols(record->event->catalog), record->raw_ts);
	size_t skipped = MIN(record->size, PRINT_COMMON_BYTES);

	return XXH3_64bits((const char *)record->data + skipped, record->size - skipped) +
	       era * 0xbf58476d1ce4e5b9ULL + event_number * 0x9e3779b97f4a7c15ULL;
}
