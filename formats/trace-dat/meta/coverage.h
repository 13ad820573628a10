/* SPDX-License-Identifier: MIT */
/* Blobs that say what part of its machine a file covers, where that is not all. */
#ifndef TRACE_DAT_META_COVERAGE_H
#define TRACE_DAT_META_COVERAGE_H

/*
 * The tasks that the kernel was told to record. Any other task is in the trace only where it met
 * one of these. The text is 1 or 0, for whether their children were followed, and then the pids,
 * all with white space between.
 */
#define DAT_TRACED_PIDS_TAG "traced-pids"

/* In a piece that has only some of the switches: likewise, the tasks that have all of theirs. */
#define DAT_KEPT_PIDS_TAG "kept-pids"

/* A byte for each CPU from 0, which is 1 if it was not recorded, or was cut out of a piece. */
#define DAT_OMITTED_CPUS_TAG "omitted-cpus"

#endif
