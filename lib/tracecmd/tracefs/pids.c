// SPDX-License-Identifier: MIT
/*
 * Waiting for a task fires sched_process_wait with the kernel's pid for it, even if the task is
 * no child, and with WNOWAIT does nothing else. A marker tells which of these events are ours.
 */
#include "tracefs/pids.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/io.h"
#include "tracefs/change.h"

#define FIRST_NAMESPACE_INODE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */
#define WAIT_EVENT "sched:sched_process_wait"

bool pids_need_translation(void)
{
	struct stat status;

	/* Without the link there are no namespaces, unless /proc is of one that we are not in. */
	if (stat("/proc/self/ns/pid", &status) < 0)
		return access("/proc/self/stat", F_OK) < 0;
	return status.st_ino != FIRST_NAMESPACE_INODE;
}

/* A new buffer has the options of the top one, and these decide how a line looks. */
static struct tcmd_error *choose_plain_lines(const char *instance)
{
	cleanup_names struct names options = {};

	TRY(names_split(&options,
			"raw hex bin fields latency-format record-tgid printk-msg-only "
			"stacktrace userstacktrace",
			" "));
	names_each(option, &options)
		TRY(change_optional(NULL, instance_path(instance, "options/%s", option), "0"));
	TRY(change_optional(NULL, instance_path(instance, "options/markers"), "1"));
	return change_optional(NULL, instance_path(instance, "options/context-info"), "1");
}

/* Takes the buffer's one event, and the number after the last @label that precedes any last @end. */
static struct tcmd_error *take_number(int pipe_fd, const char *label, const char *end, long *ret)
{
	char line[1024];
	ssize_t length = read(pipe_fd, line, sizeof(line) - 1);
	const char *limit = line + MAX(length, 0), *found = NULL;

	line[MAX(length, 0)] = '\0';
	for (const char *at = line; end && (at = strstr(at, end)); at++)
		limit = at;
	for (const char *at = line; (at = strstr(at, label)) && at < limit; at++)
		found = at + strlen(label);
	if (!found)
		return error_new(UNSUPPORTED, "the kernel did not trace a test event");
	*ret = strtol(found, NULL, 10);
	return NULL;
}

static struct tcmd_error *trace_own_waits(const char *instance, int pipe_fd)
{
	char filter[48];
	long own = 0;

	/* "COMM-PID [CPU] FLAGS TIME: tracing_mark_write: pid" */
	TRY(ftrace_append(instance_path(instance, "trace_marker"), "pid"));
	TRY(take_number(pipe_fd, "-", " [", &own));
	snprintf(filter, sizeof(filter), "common_pid == %ld", own);
	TRY(ftrace_write(event_path(instance, WAIT_EVENT, "filter"), filter));
	return ftrace_write(event_path(instance, WAIT_EVENT, "enable"), "1");
}

enum if_ended {
	ENDED_FAILS,
	ENDED_IS_LEFT_OUT,
	ENDED_IS_ZERO,
};

static struct tcmd_error *ask_kernel(const char *instance, const struct names *pids,
				     enum if_ended if_ended, struct names *out)
{
	cleanup_close int pipe_fd = -1;

	TRY(choose_plain_lines(instance));
	TRY(ftrace_open(instance_path(instance, "trace_pipe"), O_RDONLY | O_NONBLOCK, &pipe_fd));
	TRY(trace_own_waits(instance, pipe_fd));
	names_each(word, pids) {
		long pid = strtol(word, NULL, 10), global = 0;
		siginfo_t unused;

		/* 0, the idle task, is the same everywhere. */
		if (pid) {
			waitid(P_PID, (id_t)pid, &unused, WEXITED | WNOHANG | WNOWAIT);
			TRY(take_number(pipe_fd, " pid=", NULL, &global));
		}
		if (!pid || global || if_ended == ENDED_IS_ZERO)
			TRY(names_addf(out, "%ld", global));
		else if (if_ended == ENDED_FAILS)
			return error_new(NOT_FOUND, "no task in it has the pid %ld", pid);
	}
	return NULL;
}

static struct tcmd_error *translate(struct journal *journal, const struct names *pids,
				    enum if_ended if_ended, struct names *out)
{
	size_t before = journal_length(journal);
	char instance[64];

	if (!pids->count || !pids_need_translation())
		return names_add_all(out, pids);
	ftrace_name_scratch(instance, sizeof(instance), "pids");

	struct tcmd_error *err = change_create_instance(journal, instance) ?:
					 ask_kernel(instance, pids, if_ended, out);

	return error_wrap(error_first(err, journal_undo(journal, before)),
			  "cannot translate the pids of this pid namespace to the kernel's");
}

struct tcmd_error *pids_translate(struct journal *journal, const struct names *pids,
				  struct names *out)
{
	return translate(journal, pids, ENDED_FAILS, out);
}

struct tcmd_error *pids_translate_running(struct journal *journal, const struct names *pids,
					  struct names *out)
{
	return translate(journal, pids, ENDED_IS_LEFT_OUT, out);
}

struct tcmd_error *pids_translate_each(struct journal *journal, const struct names *pids,
				       struct names *out)
{
	return translate(journal, pids, ENDED_IS_ZERO, out);
}

struct tcmd_error *pids_translate_chosen(struct journal *journal,
					 const struct tcmd_observer *observer,
					 const struct names *pids, struct names *out)
{
	TRY(pids_translate(journal, pids, out));
	if (!pids->count || !pids_need_translation())
		return NULL;

	cleanup_free char *ours = names_join(pids, ","), *kernels = names_join(out, ",");

	if (!ours || !kernels)
		return error_nomem();
	notice_info(observer, "pid %s of this pid namespace is %s in the trace", ours, kernels);
	return NULL;
}

pid_t pids_own_thread(pid_t listed)
{
	cleanup_buf struct buf status = {};
	char path[48];

	if (!pids_need_translation())
		return listed;
	snprintf(path, sizeof(path), "/proc/self/task/%d/status", listed);
	tcmd_error_destroy(io_read_file(path, MIB, &status));

	/* It has a number for each namespace, from that of /proc inwards. */
	char *at = strstr(buf_str(&status), "\nNSpid:");

	for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
		listed = (pid_t)strtol(at, &at, 10);
	return listed;
}
