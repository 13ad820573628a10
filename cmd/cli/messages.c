// SPDX-License-Identifier: MIT
/* All that the command says on standard error, and its exit status. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/controls.h"
#include "cli/cli.h"

/* Work that ends sooner than this shows no progress. */
#define PROGRESS_INTERVAL_NS (200 * NS_PER_MS)

/* Guarded by standard error's own lock, as notices come from any thread. */
static struct {
	enum tcmd_notice_level least_shown;
	uint64_t next_progress_ns;
	bool progress_on_screen;
} console = { .least_shown = TCMD_NOTICE_INFO };

static void erase_progress(void)
{
	if (console.progress_on_screen)
		fputs("\r\033[K", stderr);
	console.progress_on_screen = false;
}

static void show_notice(void *context, enum tcmd_notice_level level, const char *message)
{
	flockfile(stderr);
	if (level >= console.least_shown) {
		erase_progress();
		fprintf(stderr, "trace-cmd: %s\n", message);
	}
	funlockfile(stderr);
}

static void show_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	flockfile(stderr);
	if (done >= total) {
		erase_progress();
		console.next_progress_ns = 0;
	} else if (now_ns >= console.next_progress_ns) {
		if (console.next_progress_ns && console.least_shown <= TCMD_NOTICE_INFO &&
		    isatty(STDERR_FILENO)) {
			fprintf(stderr, "\r%s: %.0f%%\033[K", activity,
				100.0 * (double)done / (double)total);
			console.progress_on_screen = true;
		}
		console.next_progress_ns = now_ns + PROGRESS_INTERVAL_NS;
	}
	funlockfile(stderr);
}

const struct tcmd_observer cli_observer = { .notice = show_notice, .progress = show_progress };

static TCMD_PRINTF(2, 0) void say(enum tcmd_notice_level level, const char *format, va_list args)
{
	char text[4096], message[CONTROLS_BYTES(sizeof(text))];

	vsnprintf(text, sizeof(text), format, args);
	*controls_escape(message, text, strlen(text), true) = '\0';
	show_notice(NULL, level, message);
}

void cli_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(TCMD_NOTICE_WARNING, format, args);
	va_end(args);
}

void cli_info(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(TCMD_NOTICE_INFO, format, args);
	va_end(args);
}

void cli_set_quiet(void)
{
	console.least_shown = TCMD_NOTICE_WARNING;
}

struct tcmd_error *cli_set_verbosity(const char *level)
{
	/* No level hides a warning: losses and damage must reach the user. */
	static const struct {
		const char *name;
		enum tcmd_notice_level least_shown;
	} levels[] = {
		{ "none", TCMD_NOTICE_WARNING },  { "critical", TCMD_NOTICE_WARNING },
		{ "error", TCMD_NOTICE_WARNING }, { "warning", TCMD_NOTICE_WARNING },
		{ "info", TCMD_NOTICE_INFO },	  { "debug", TCMD_NOTICE_DEBUG },
		{ "all", TCMD_NOTICE_DEBUG },
	};

	if (!level)
		level = "info";
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		const char number[] = { (char)('0' + i), '\0' };

		if (str_equal(level, number) ||
		    (*level && !strncasecmp(level, levels[i].name, strlen(level)))) {
			console.least_shown = levels[i].least_shown;
			return NULL;
		}
	}
	return cli_usage_error(
		"'%s' is not none, critical, error, warning, info, debug, all, or 0 to 6", level);
}

static enum cli_exit status_of(const struct tcmd_error *err)
{
	switch (tcmd_error_kind(err)) {
	case TCMD_ERROR_INVALID:
		return CLI_EXIT_USAGE;
	case TCMD_ERROR_CORRUPT:
		return CLI_EXIT_DAMAGED;
	default:
		return CLI_EXIT_FAILURE;
	}
}

int cli_finish(struct tcmd_error *err)
{
	int flush_errno = fflush(stdout) ? errno : 0;

	if (!err && flush_errno)
		err = tcmd_error_from_errno(flush_errno, "cannot write standard output");
	else if (!err && ferror(stdout))
		err = tcmd_error_create(TCMD_ERROR_OS, "cannot write standard output");
	if (!err)
		return CLI_EXIT_OK;

	enum cli_exit status = status_of(err);

	show_notice(NULL, TCMD_NOTICE_WARNING, tcmd_error_message(err));
	tcmd_error_destroy(err);
	return status;
}
