/* SPDX-License-Identifier: MIT */
/* The probes that the running kernel offers to TCMD_PLAN_PROBE. */
#ifndef PRIVATE_PROBE_H
#define PRIVATE_PROBE_H

#include <tracereel/base.h>

/**
 * tcmd_kernel_list_probes - name the probes that match a description
 * @pattern: PROVIDER:FUNCTION:NAME with globs, or the start of that; a file's path; NULL for all
 * @found: gets a line such as "syscall:close:entry(unsigned int fd)"; its error ends the list
 *
 * It needs the rights to read tracefs, except for a file's probes. Thread-safe.
 *
 * Return: TCMD_ERROR_NOT_FOUND, with the nearest names, if nothing matches.
 */
struct tcmd_error *tcmd_kernel_list_probes(const char *pattern,
					   struct tcmd_error *(*found)(void *context,
								       const char *line),
					   void *context);

#endif
