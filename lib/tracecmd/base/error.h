/* SPDX-License-Identifier: MIT */
/* Making, forwarding and reporting errors inside the library. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>

#include <tracereel/base.h>

#include "private/error.h"

/* error_new(CORRUPT, "chunk %u is cut short", n) */
#define error_new(kind, ...) tcmd_error_create(TCMD_ERROR_##kind, __VA_ARGS__)
#define error_from_errno(errnum, ...) tcmd_error_from_errno(errnum, __VA_ARGS__)
#define error_wrap(err, ...) tcmd_error_wrap(err, __VA_ARGS__)

/* Return from the calling function if @call fails. */
#define TRY(call)                                     \
	do {                                          \
		struct tcmd_error *try_err_ = (call); \
		if (__builtin_expect(!!try_err_, 0))  \
			return try_err_;              \
	} while (0)

/* The out-of-memory error, which takes no memory to make. */
struct tcmd_error *error_nomem(void) __attribute__((returns_nonnull));

/* For clean-up that must go on after a failure: keep the first error and destroy a later one. */
struct tcmd_error *error_first(struct tcmd_error *first, struct tcmd_error *later);

/* Tell @observer, which may be NULL. */
void observer_notice(const struct tcmd_observer *observer, enum tcmd_notice_level level,
		     const char *format, ...) TCMD_PRINTF(3, 4);
void observer_progress(const struct tcmd_observer *observer, const char *activity, uint64_t done,
		       uint64_t total);

#define notice_debug(observer, ...) observer_notice(observer, TCMD_NOTICE_DEBUG, __VA_ARGS__)
#define notice_info(observer, ...) observer_notice(observer, TCMD_NOTICE_INFO, __VA_ARGS__)
#define notice_warning(observer, ...) observer_notice(observer, TCMD_NOTICE_WARNING, __VA_ARGS__)

#endif
