/* SPDX-License-Identifier: MIT */
/*
 * The quick way to the text of runs, where no option adds to a line. Records wait until there are
 * some hundreds, whose bodies are then fetched from memory or printed, all together.
 */
#ifndef OUTPUT_REPORT_PLAIN_H
#define OUTPUT_REPORT_PLAIN_H

#include "output/report/heads.h"
#include "output/report/line.h"

struct plain;

/* It borrows @heads and @printers, which has one for each kernel. @body_bytes: see bodies_init(). */
struct tcmd_error *plain_create(struct heads *heads, struct print_worker *const *printers,
				size_t body_bytes, struct plain **ret);
void plain_destroy(struct plain *plain);

/* @line owes nothing to other records, and has its time in seconds. It must last until the flush. */
void plain_add(struct plain *plain, const struct line *line, struct buf *out);

/*
 * The same for the current record of @cursor, whose run it passes. Its pages must stay until the
 * flush. Return: as cursor_pass_run().
 */
uint32_t plain_take_run(struct plain *plain, struct tcmd_cursor *cursor,
			const struct buffer_style *buffer, struct buf *out);

/* Adds to @out all that wait. */
void plain_flush(struct plain *plain, struct buf *out);

#endif
