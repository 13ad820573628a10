/* SPDX-License-Identifier: MIT */
/*
 * The text of single records. For whole reports see <tracereel/report.h>.
 *
 * Threads: a printer belongs to one thread at a time.
 */
#ifndef TRACEREEL_PRINTER_H
#define TRACEREEL_PRINTER_H

#include <tracereel/cursor.h>

TCMD_BEGIN_DECLS

struct tcmd_printer;

/** tcmd_printer_create - a printer, to be destroyed before the readers of its records */
TCMD_API struct tcmd_error *tcmd_printer_create(struct tcmd_printer **ret);
TCMD_API void tcmd_printer_destroy(struct tcmd_printer *printer);

/**
 * tcmd_printer_body - what a report prints after the event's name
 * @ret: valid until the next call on @printer
 *
 * The record is printed alone, so calls are neither indented by their callers nor folded.
 */
TCMD_API struct tcmd_error *tcmd_printer_body(struct tcmd_printer *printer,
					      const struct tcmd_record *record, const char **ret);

/** tcmd_printer_message - likewise, the bare text of a marker or trace_printk(); else NULL */
TCMD_API struct tcmd_error *tcmd_printer_message(struct tcmd_printer *printer,
						 const struct tcmd_record *record,
						 const char **ret);

TCMD_END_DECLS

#endif
