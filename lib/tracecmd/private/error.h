/* SPDX-License-Identifier: MIT */
/* Making errors from errno, and adding context to them. */
#ifndef PRIVATE_ERROR_H
#define PRIVATE_ERROR_H

#include <tracereel/base.h>

/**
 * tcmd_error_from_errno - make the error "TEXT: description of @errnum"
 *
 * The kind follows from @errnum, and is TCMD_ERROR_OS where none fits better.
 */
struct tcmd_error *tcmd_error_from_errno(int errnum, const char *format, ...) TCMD_PRINTF(2, 3)
	__attribute__((returns_nonnull));

/** tcmd_error_wrap - consume @err and return it as "TEXT: its message"; NULL stays NULL */
struct tcmd_error *tcmd_error_wrap(struct tcmd_error *err, const char *format, ...)
	TCMD_PRINTF(2, 3);

#endif
