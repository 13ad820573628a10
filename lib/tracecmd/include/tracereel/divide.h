/* SPDX-License-Identifier: MIT */
/* Sharing one trace out among workers. Any thread may call this. */
#ifndef TRACEREEL_DIVIDE_H
#define TRACEREEL_DIVIDE_H

#include <tracereel/reader.h>

TCMD_BEGIN_DECLS

/**
 * tcmd_reader_divide - cut a trace into time windows of about equal size, to read apart
 * @starts: room for @most times. Window i runs from starts[i], where starts[0]
 *	is 0, to just before the next.
 *
 * This reads only the index. A file without one gives a single window.
 */
TCMD_API struct tcmd_error *tcmd_reader_divide(struct tcmd_reader *reader, uint64_t *starts,
					       size_t most, size_t *ret_count);

TCMD_END_DECLS

#endif
