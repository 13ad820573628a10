/* SPDX-License-Identifier: MIT */
/* The filter rules behind --pid and --comm, and the listing of `report -T`. */
#ifndef PRIVATE_FILTER_H
#define PRIVATE_FILTER_H

#include <tracereel/event.h>
#include <tracereel/filter.h>

/**
 * tcmd_filter_add_pids - add a rule for the records of some tasks
 * @pids: numbers separated by commas
 *
 * A record matches if its common_pid, pid or next_pid field is one of @pids.
 */
struct tcmd_error *tcmd_filter_add_pids(struct tcmd_filter *filter, const char *pids, bool exclude);

/**
 * tcmd_filter_add_comms - like tcmd_filter_add_pids(), by task name
 * @comms: names separated by commas
 */
struct tcmd_error *tcmd_filter_add_comms(struct tcmd_filter *filter, const char *comms,
					 bool exclude);

/** tcmd_filter_describe - write each rule as it applies to each event of @catalog, a line each */
struct tcmd_error *tcmd_filter_describe(const struct tcmd_filter *filter,
					const struct tcmd_catalog *catalog, int fd);

#endif
