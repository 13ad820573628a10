// SPDX-License-Identifier: MIT
/* Where upstream's API sends errors and notices: standard error, and errno. */
#include "compat/input.h"

/* Upstream's API makes this process-wide. */
static enum tep_loglevel log_level = TEP_LOG_CRITICAL;

void tracecmd_set_loglevel(enum tep_loglevel level)
{
	log_level = level;
	tracefs_set_loglevel(level);
}

void compat_log(enum tep_loglevel level, const char *message)
{
	if (level <= log_level)
		fprintf(stderr, "libtracecmd: %s\n", message);
}

static void log_notice(void *context, enum tcmd_notice_level level, const char *message)
{
	compat_log(level == TCMD_NOTICE_WARNING ? TEP_LOG_WARNING : TEP_LOG_INFO, message);
}

const struct tcmd_observer compat_observer = { .notice = log_notice };

void compat_fail(enum tep_loglevel level, struct tcmd_error *err)
{
	enum tcmd_error_kind kind = tcmd_error_kind(err);
	int errnum = tcmd_error_errno(err);

	if (!errnum)
		errnum = kind == TCMD_ERROR_NOMEM   ? ENOMEM :
			 kind == TCMD_ERROR_CORRUPT ? EIO :
						      EINVAL;
	compat_log(level, tcmd_error_message(err));
	tcmd_error_destroy(err);
	errno = errnum;
}
