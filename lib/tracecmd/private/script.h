/* SPDX-License-Identifier: MIT */
/*
 * Lua 5.4 scripts over any cursor. trace-cmd-script(1) describes what they see.
 *
 * A script is a program with the caller's rights, and prints to the process's
 * standard output. It is refused in a setuid or setgid process.
 *
 * Threads: a script belongs to one thread at a time.
 */
#ifndef PRIVATE_SCRIPT_H
#define PRIVATE_SCRIPT_H

#include <tracereel/base.h>

struct tcmd_cursor;
struct tcmd_script;

struct tcmd_script_opts {
	size_t size;
	const struct tcmd_observer *observer; /* kept */
	const char *const *args; /* the script's arguments, ending with NULL; may be NULL */
	const char *code; /* if not NULL, the script itself, which the path then only names */
};

/* One call of trace.on(). Later releases may add members at the end. */
struct tcmd_script_request {
	const char *name; /* an event, a system, a glob or a probe */
	bool is_probe;
	bool kernel_stack;
	bool user_stack;
};

/**
 * tcmd_script_load - run the body of the script @path, which registers its handlers
 * @given: may be NULL
 */
struct tcmd_error *tcmd_script_load(const char *path, const struct tcmd_script_opts *given,
				    struct tcmd_script **ret);

/** tcmd_script_destroy - free @script, which may be NULL, before the reader that it ran on */
void tcmd_script_destroy(struct tcmd_script *script);

/** tcmd_script_request - what a live run has to trace; NULL past the last */
const struct tcmd_script_request *tcmd_script_request(const struct tcmd_script *script,
						      size_t index);

/**
 * tcmd_script_run - feed the rest of @cursor to the handlers, once
 *
 * Open the cursor with gaps, so that the script hears of losses.
 *
 * Return: the script's error with its file and line, or else tcmd_cursor_error().
 */
struct tcmd_error *tcmd_script_run(struct tcmd_script *script, struct tcmd_cursor *cursor);

/** tcmd_script_exited - whether the script has called trace.exit(), and with what @status */
bool tcmd_script_exited(const struct tcmd_script *script, int *status);

/**
 * tcmd_script_interrupt - make the running handler fail, even if it loops for ever
 *
 * Safe in a signal handler and from any thread.
 */
void tcmd_script_interrupt(struct tcmd_script *script);

#endif
