/* SPDX-License-Identifier: MIT */
/* Keeping only the newest pages of each CPU of a file that is being written. */
#ifndef RECORD_TRIM_H
#define RECORD_TRIM_H

#include "trace-dat/write/writer.h"

/* Sizes before compression, summed over all CPUs. */
struct trim_balance {
	uint64_t kept_bytes;
	uint64_t surplus_bytes;
};

/* A CPU keeps @cpu_bytes rounded down to whole pages, and at least one page. */
struct trim_balance trim_weigh(struct dat_writer *writer, uint64_t cpu_bytes);

/* Appends to @to what each CPU keeps of the committed part of the file at @path. */
struct tcmd_error *trim_copy(const char *path, uint64_t cpu_bytes, struct dat_writer *to);

#endif
