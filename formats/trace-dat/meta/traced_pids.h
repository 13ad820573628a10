/* SPDX-License-Identifier: MIT */
/*
 * The tasks that the kernel was told to record, if it was told. Any other task is in the trace
 * only where it met one of these. The text is 1 or 0, for whether their children were followed,
 * and then the pids, all with white space between.
 */
#ifndef TRACE_DAT_META_TRACED_PIDS_H
#define TRACE_DAT_META_TRACED_PIDS_H

#define DAT_TRACED_PIDS_TAG "traced-pids"

#endif
