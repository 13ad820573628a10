/* SPDX-License-Identifier: MIT */
/*
 * What every part of the API shares: errors, notices and the version.
 *
 * A call that can fail returns a struct tcmd_error *, where NULL means success.
 * The caller owns the error. The library never prints and never exits.
 *
 * Option structures begin with their size, so that they can grow. Set it to
 * sizeof the structure and zero the rest: zero always selects the default, as
 * does a NULL pointer in place of the structure.
 */
#ifndef TRACEREEL_BASE_H
#define TRACEREEL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TCMD_API __attribute__((visibility("default")))
#define TCMD_PRINTF(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))
/*
 * Marks the first member that a release adds to a structure, and so starts it past the earlier
 * size. The padding before it holds anything in earlier programs, and earlier libraries ignore it.
 */
#define TCMD_AFTER_PADDING __attribute__((aligned(8)))

#ifdef __cplusplus
#define TCMD_BEGIN_DECLS extern "C" {
#define TCMD_END_DECLS }
#else
#define TCMD_BEGIN_DECLS
#define TCMD_END_DECLS
#endif

TCMD_BEGIN_DECLS

#define TCMD_VERSION "0.2.0"

/** tcmd_version - the version of the library in use, as MAJOR.MINOR.PATCH */
TCMD_API const char *tcmd_version(void);

enum tcmd_error_kind {
	TCMD_ERROR_OTHER = 1,
	TCMD_ERROR_NOMEM,
	TCMD_ERROR_OS, /* a system call failed; see tcmd_error_errno() */
	TCMD_ERROR_INVALID, /* a bad argument, option, filter or specification */
	TCMD_ERROR_NOT_FOUND, /* no such file, event, field or buffer */
	TCMD_ERROR_PERMISSION,
	TCMD_ERROR_FOREIGN, /* the input is not a trace */
	TCMD_ERROR_CORRUPT, /* the input is a trace, but damaged */
	TCMD_ERROR_UNSUPPORTED, /* this build, kernel or file cannot do that */
	TCMD_ERROR_LIMIT, /* past a documented limit */
	TCMD_ERROR_BUSY, /* someone else holds the resource */
	TCMD_ERROR_PROTOCOL, /* a network peer refused or misbehaved */
	TCMD_ERROR_INTERRUPTED, /* stopped on request */
};

struct tcmd_error;

/** tcmd_error_create - make an error, such as a callback returns; never NULL */
TCMD_API struct tcmd_error *tcmd_error_create(enum tcmd_error_kind kind, const char *format, ...)
	TCMD_PRINTF(2, 3) __attribute__((returns_nonnull));

/** tcmd_error_copy - an independent copy of @err; NULL stays NULL */
TCMD_API struct tcmd_error *tcmd_error_copy(const struct tcmd_error *err);

/** tcmd_error_destroy - release @err, which may be NULL */
TCMD_API void tcmd_error_destroy(struct tcmd_error *err);

TCMD_API enum tcmd_error_kind tcmd_error_kind(const struct tcmd_error *err);

/** tcmd_error_message - what failed and why, with no final newline; lives as long as @err */
TCMD_API const char *tcmd_error_message(const struct tcmd_error *err);

/** tcmd_error_errno - the errno behind @err, or 0 */
TCMD_API int tcmd_error_errno(const struct tcmd_error *err);

enum tcmd_notice_level {
	TCMD_NOTICE_DEBUG, /* detail, shown on request */
	TCMD_NOTICE_INFO, /* ordinary news, which a quiet run hides */
	TCMD_NOTICE_WARNING, /* the user must see it: a loss, damage, a changed plan */
};

/*
 * Hears what a long call has to say short of failing. Option structures point
 * to one, which must outlive the object made with them. Either callback may be
 * NULL, and both may be called from the library's threads.
 */
struct tcmd_observer {
	void (*notice)(void *context, enum tcmd_notice_level level, const char *message);
	/* @done reaches @total exactly once, at the end. */
	void (*progress)(void *context, const char *activity, uint64_t done, uint64_t total);
	void *context;
};

TCMD_END_DECLS

#endif
