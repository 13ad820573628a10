/* SPDX-License-Identifier: MIT */
/*
 * The memory of the kernel modules that came or went during a recording. The kernel hands freed
 * addresses to the next module, so only the time tells whose an address was.
 */
#ifndef TRACE_DAT_META_MODULES_H
#define TRACE_DAT_META_MODULES_H

#include "base/buf.h"
#include "base/bytes.h"
#include "trace-dat/meta/options.h"

#define DAT_MODULES_TAG "module-history"
#define DAT_MAX_MODULE_SPANS 4096

/* Memory that a module may have held from @from_ts until before @until_ts, and at no other time. */
struct dat_module_span {
	uint64_t from_ts, until_ts; /* raw; the second may be DAT_TO_THE_END */
	uint64_t start, end; /* addresses that it may have held besides those of its symbols */
	const char *symbols; /* lines of kallsyms; "" if they are not known */
};

/* Steps through the spans; *@at starts at 0. A later version of the metadata keeps their order. */
static inline bool dat_meta_next_module_span(const struct dat_meta *meta, size_t *at,
					     struct dat_module_span *ret)
{
	const struct dat_span *blob = dat_meta_blob(meta, DAT_MODULES_TAG);

	if (!blob)
		return false;

	struct bytes in = bytes_over(blob->data, blob->size, false, DAT_MODULES_TAG);

	if (!bytes_take(&in, *at) || !bytes_u64(&in, &ret->from_ts) ||
	    !bytes_u64(&in, &ret->until_ts) || !bytes_u64(&in, &ret->start) ||
	    !bytes_u64(&in, &ret->end) || !bytes_cstr(&in, &ret->symbols))
		return false;
	*at = bytes_offset(&in);
	return true;
}

/* Appends @span to the contents of a blob. */
static inline void dat_module_span_encode(const struct dat_module_span *span, struct buf *blob)
{
	buf_add_uint(blob, span->from_ts, 8, false);
	buf_add_uint(blob, span->until_ts, 8, false);
	buf_add_uint(blob, span->start, 8, false);
	buf_add_uint(blob, span->end, 8, false);
	buf_add(blob, span->symbols, strlen(span->symbols) + 1);
}

#endif
