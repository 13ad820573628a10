/* SPDX-License-Identifier: MIT */
/* The probes that the running kernel offers to TCMD_PLAN_PROBE. */
#ifndef TRACEREEL_PROBE_H
#define TRACEREEL_PROBE_H

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

/**
 * tcmd_kernel_list_probes - name the probes that match a description
 * @pattern: PROVIDER:FUNCTION:NAME with globs, or the start of that; NULL for all
 * @found: gets a line such as "syscall:close:entry(unsigned int fd)"; its error ends the list
 *
 * It needs the rights to read tracefs. Thread-safe.
 *
 * Return: TCMD_ERROR_NOT_FOUND, with the nearest names, if nothing matches.
 */
TCMD_API struct tcmd_error *tcmd_kernel_list_probes(const char *pattern,
						    struct tcmd_error *(*found)(void *context,
										const char *line),
						    void *context);

TCMD_END_DECLS

#endif
