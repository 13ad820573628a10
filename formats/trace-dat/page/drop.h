/* SPDX-License-Identifier: MIT */
/* Takes records out of a page, in place. The others keep their times, and the page its loss mark. */
#ifndef TRACE_DAT_PAGE_DROP_H
#define TRACE_DAT_PAGE_DROP_H

#include "trace-dat/page/page.h"

/* Sees each record in turn, and may change its payload. Return: whether it stays. */
typedef bool dat_keeps_fn(const void *context, const struct dat_page_format *format,
			  const struct dat_record *record);

void dat_page_drop(const struct dat_page_format *format, void *data, dat_keeps_fn *keeps,
		   const void *context);

#endif
