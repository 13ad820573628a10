/* SPDX-License-Identifier: MIT */
/* Finding the event formats that a report cannot print in full. */
#ifndef PRIVATE_CHECK_H
#define PRIVATE_CHECK_H

#include <tracereel/report.h>

/**
 * tcmd_check_formats - list what keeps formats from being printed
 * @opts: those of the report in question; may be NULL
 * @fd: gets a line "SYSTEM:EVENT: REASON" for each such format
 *
 * Any thread may call it.
 *
 * Return: TCMD_ERROR_UNSUPPORTED, with their number, if there are any.
 */
struct tcmd_error *tcmd_check_formats(const struct tcmd_catalog *catalog,
				      const struct tcmd_report_opts *opts, int fd);

#endif
