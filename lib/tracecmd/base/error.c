// SPDX-License-Identifier: MIT
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/controls.h"

struct tcmd_error {
	enum tcmd_error_kind kind;
	int errnum;
	char *message;
};

static struct tcmd_error out_of_memory = { TCMD_ERROR_NOMEM, ENOMEM, (char *)"out of memory" };

struct tcmd_error *error_nomem(void)
{
	return &out_of_memory;
}

/* Messages quote traces and peers, and end up on terminals. */
static TCMD_PRINTF(1, 0) char *format_text(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		return NULL;

	char *escaped = controls_dup(text, true);

	free(text);
	return escaped;
}

/* The message is @text, followed by ": @cause" if there is one. */
static struct tcmd_error *error_make(enum tcmd_error_kind kind, int errnum, const char *text,
				     const char *cause)
{
	struct tcmd_error *err = text ? malloc(sizeof(*err)) : NULL;

	if (!err)
		return &out_of_memory;
	*err = (struct tcmd_error){ .kind = kind, .errnum = errnum };
	if (asprintf(&err->message, "%s%s%s", text, cause ? ": " : "", cause ? cause : "") < 0) {
		free(err);
		return &out_of_memory;
	}
	return err;
}

void tcmd_error_destroy(struct tcmd_error *err)
{
	if (!err || err == &out_of_memory)
		return;
	free(err->message);
	free(err);
}

struct tcmd_error *tcmd_error_create(enum tcmd_error_kind kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	cleanup_free char *text = format_text(format, args);
	va_end(args);
	return error_make(kind, 0, text, NULL);
}

static enum tcmd_error_kind kind_of_errno(int errnum)
{
	switch (errnum) {
	case ENOMEM:
		return TCMD_ERROR_NOMEM;
	case ENOENT:
		return TCMD_ERROR_NOT_FOUND;
	case EACCES:
	case EPERM:
		return TCMD_ERROR_PERMISSION;
	case EBUSY:
		return TCMD_ERROR_BUSY;
	default:
		return TCMD_ERROR_OS;
	}
}

struct tcmd_error *tcmd_error_from_errno(int errnum, const char *format, ...)
{
	char cause[128];
	va_list args;

	va_start(args, format);
	cleanup_free char *text = format_text(format, args);
	va_end(args);
	return error_make(kind_of_errno(errnum), errnum, text,
			  strerror_r(errnum, cause, sizeof(cause)));
}

struct tcmd_error *tcmd_error_wrap(struct tcmd_error *err, const char *format, ...)
{
	va_list args;

	if (!err)
		return NULL;
	va_start(args, format);
	cleanup_free char *text = format_text(format, args);
	va_end(args);

	struct tcmd_error *wrapped = error_make(err->kind, err->errnum, text, err->message);

	tcmd_error_destroy(err);
	return wrapped;
}

struct tcmd_error *tcmd_error_copy(const struct tcmd_error *err)
{
	return err ? error_make(err->kind, err->errnum, err->message, NULL) : NULL;
}

struct tcmd_error *error_first(struct tcmd_error *first, struct tcmd_error *later)
{
	if (!first)
		return later;
	tcmd_error_destroy(later);
	return first;
}

enum tcmd_error_kind tcmd_error_kind(const struct tcmd_error *err)
{
	return err->kind;
}

const char *tcmd_error_message(const struct tcmd_error *err)
{
	return err->message;
}

int tcmd_error_errno(const struct tcmd_error *err)
{
	return err->errnum;
}

void observer_notice(const struct tcmd_observer *observer, enum tcmd_notice_level level,
		     const char *format, ...)
{
	va_list args;

	if (!observer || !observer->notice)
		return;
	va_start(args, format);
	cleanup_free char *text = format_text(format, args);
	va_end(args);
	observer->notice(observer->context, level, text ? text : out_of_memory.message);
}

void observer_progress(const struct tcmd_observer *observer, const char *activity, uint64_t done,
		       uint64_t total)
{
	if (observer && observer->progress)
		observer->progress(observer->context, activity, done, total);
}
