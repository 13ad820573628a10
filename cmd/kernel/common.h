/* SPDX-License-Identifier: MIT */
/* What the commands that drive the kernel's tracer share. */
#ifndef CMD_KERNEL_COMMON_H
#define CMD_KERNEL_COMMON_H

#include <errno.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "cli/cli.h"
#include "private/kernel.h"

/* Calls @visit for each non-empty line of a listing, and stops at its first error. */
struct tcmd_error *kernel_for_each(enum tcmd_listing listing, const char *regex,
				   struct tcmd_error *(*visit)(const char *line,
							       const void *context),
				   const void *context);

/* Copies a tracing file, as tcmd_kernel_open() names it, to standard output as it comes. */
struct tcmd_error *kernel_print_file(const char *buffer, const char *event, const char *file,
				     bool with_path);

/* The words with spaces between them, for the caller to free. */
struct tcmd_error *kernel_join_words(const struct cli_words *words, char **ret);

/* Prints the kernel's text, which holds what any user wrote, with control characters escaped. */
struct tcmd_error *kernel_print(const char *text, size_t length);

#endif
