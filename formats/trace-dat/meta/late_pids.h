/* SPDX-License-Identifier: MIT */
/* In a recording of a cgroup: the tasks that came after the start, and by when each was traced. */
#ifndef TRACE_DAT_META_LATE_PIDS_H
#define TRACE_DAT_META_LATE_PIDS_H

#include "base/buf.h"
#include "base/bytes.h"
#include "trace-dat/meta/meta.h"

#define DAT_LATE_PIDS_TAG "late-pids"
#define DAT_LATE_PID_BYTES 12

struct dat_late_pid {
	uint32_t pid;
	uint64_t from_ts; /* raw */
};

/* Steps through them in order of time; *@at starts at 0. */
static inline bool dat_meta_next_late_pid(const struct dat_meta *meta, size_t *at,
					  struct dat_late_pid *ret)
{
	const struct dat_span *blob = dat_meta_blob(meta, DAT_LATE_PIDS_TAG);

	if (!blob || blob->size - *at < DAT_LATE_PID_BYTES)
		return false;
	*ret = (struct dat_late_pid){ load_u32(blob->data + *at, false),
				      load_u64(blob->data + *at + 4, false) };
	*at += DAT_LATE_PID_BYTES;
	return true;
}

/* Appends @late to the contents of a blob. */
static inline void dat_late_pid_encode(const struct dat_late_pid *late, struct buf *blob)
{
	buf_add_uint(blob, late->pid, 4, false);
	buf_add_uint(blob, late->from_ts, 8, false);
}

#endif
