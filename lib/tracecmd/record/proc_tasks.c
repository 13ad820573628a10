// SPDX-License-Identifier: MIT
#include "record/proc_tasks.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "tracefs/tasks.h"

#define FIRST_CGROUP_NS_INODE 0xeffffffbU /* the kernel's PROC_CGROUP_INIT_INO */
#define ROOT_CGROUP_ID 1
#define KERNFS_HANDLE_TYPE 0xfe /* its FILEID_KERNFS */
#define GONE_SUFFIX " (deleted)"

static bool is_gone(const char *path)
{
	size_t length = strlen(path);

	return length > strlen(GONE_SUFFIX) &&
	       str_equal(path + length - strlen(GONE_SUFFIX), GONE_SUFFIX);
}

/* The file of a task that has ended is empty. A newline is put before its first line. */
static char *read_file(int32_t pid, const char *file, struct buf *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
	text->len = 0;
	buf_add_char(text, '\n');
	tcmd_error_destroy(io_read_file(path, 64 * MIB, text));
	return (char *)buf_str(text);
}

static int32_t number_after(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	return line ? (int32_t)strtol(line + strlen(label), NULL, 10) : 0;
}

static bool is_first_cgroup_ns(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_ino == FIRST_CGROUP_NS_INODE;
}

void proc_tasks_init(struct proc_tasks *proc)
{
	cleanup_close int own_fd = open("/proc/self/ns/cgroup", O_RDONLY | O_CLOEXEC);

	*proc = (struct proc_tasks){ .first_ns_fd = -1, .own_ns_fd = -1, .root_fd = -1 };

	const char *cgroups = read_file(getpid(), "cgroup", &proc->cgroup);

	proc->has_cgroups = strstr(cgroups, "\n0::");
	proc->has_cgroup_ids = proc->has_cgroups && !strstr(cgroups, ":perf_event") &&
			       !strstr(cgroups, ",perf_event");
	if (own_fd < 0 || is_first_cgroup_ns(own_fd))
		return;
	proc->own_ns_fd = take_fd(own_fd);
	proc->first_ns_fd = open("/proc/1/ns/cgroup", O_RDONLY | O_CLOEXEC);
	proc->has_cgroups &= is_first_cgroup_ns(proc->first_ns_fd);
}

void proc_tasks_deinit(struct proc_tasks *proc)
{
	close_at_exit(&proc->first_ns_fd);
	close_at_exit(&proc->own_ns_fd);
	close_at_exit(&proc->root_fd);
	buf_deinit(&proc->status);
	buf_deinit(&proc->cgroup);
	buf_deinit(&proc->name);
}

/* /proc gives a path from the root of its reader's cgroup namespace, which is a thread's own. */
static const char *read_cgroup(struct proc_tasks *proc, int32_t pid)
{
	bool is_inside = proc->own_ns_fd >= 0;

	if (!proc->has_cgroups || (is_inside && setns(proc->first_ns_fd, CLONE_NEWCGROUP) < 0))
		return NULL;

	char *path = strstr(read_file(pid, "cgroup", &proc->cgroup), "\n0::");

	if (is_inside)
		setns(proc->own_ns_fd, CLONE_NEWCGROUP);
	if (!path)
		return NULL;
	path += strlen("\n0::");

	char *end = path + strcspn(path, "\n");

	*end = '\0';
	if (is_gone(path))
		*(end - strlen(GONE_SUFFIX)) = '\0';
	return path;
}

/* The line has a pid for each namespace, from the kernel's first inwards. */
static void take_ns_pid(const char *status, struct task_facts *facts)
{
	const char *line = strstr(status, "\nNSpid:");
	char *at = line ? (char *)line + strlen("\nNSpid:") : NULL;

	for (int level = 0; at && *at == '\t'; level++) {
		facts->ns_pid = (int32_t)strtol(at, &at, 10);
		facts->is_nested = level;
	}
}

bool proc_tasks_read(struct proc_tasks *proc, int32_t pid, struct task_facts *ret)
{
	const char *status = read_file(pid, "status", &proc->status);

	*ret = (struct task_facts){ pid, number_after(status, "\nTgid:"),
				    number_after(status, "\nPPid:") };
	if (ret->tgid <= 0)
		return false;
	take_ns_pid(status, ret);
	ret->cgroup = read_cgroup(proc, pid);
	if (ret->tgid == pid && read_file(pid, "comm", &proc->name) && proc->name.len > 2) {
		proc->name.data[proc->name.len - 1] = '\0';
		ret->name = proc->name.data + 1;
	}
	return true;
}

/* They are most of the tasks on many machines, and differ in nothing but their cgroup. */
static void meet_kernel_threads(struct proc_tasks *proc, struct task_log *log, uint64_t ts)
{
	char *at = read_file(KTHREADD_PID, "task/2/children", &proc->status);

	for (int32_t pid; (pid = (int32_t)strtol(at, &at, 10)) > 0;) {
		struct task_facts facts = { pid, pid, KTHREADD_PID, pid,
					    .cgroup = read_cgroup(proc, pid) };

		task_log_meet(log, &facts, ts);
	}
}

static void meet_process(struct proc_tasks *proc, struct task_log *log, int32_t tgid, uint64_t ts)
{
	cleanup_names struct names threads = {};
	struct task_facts first;

	if (!proc_tasks_read(proc, tgid, &first))
		return;
	task_log_meet(log, &first, ts);
	if (number_after(buf_str(&proc->status), "\nThreads:") > 1)
		tcmd_error_destroy(tasks_of_process(tgid, &threads));
	names_each(word, &threads) {
		int32_t pid = (int32_t)strtol(word, NULL, 10);
		struct task_facts facts = { pid, tgid, first.ppid, pid };

		if (task_log_find(log, pid))
			continue;
		if (!first.is_nested)
			facts.cgroup = read_cgroup(proc, pid);
		if (!first.is_nested || proc_tasks_read(proc, pid, &facts))
			task_log_meet(log, &facts, ts);
	}
}

void proc_tasks_meet_all(struct proc_tasks *proc, struct task_log *log, uint64_t ts)
{
	cleanup_names struct names processes = {};

	tcmd_error_destroy(tasks_list_processes(&processes));
	meet_kernel_threads(proc, log, ts);
	names_each(word, &processes) {
		int32_t pid = (int32_t)strtol(word, NULL, 10);
		const struct dat_identity *known = task_log_find(log, pid);

		if (!known || known->ppid != KTHREADD_PID)
			meet_process(proc, log, pid, ts);
	}
}

static void seek_root(struct proc_tasks *proc)
{
	cleanup_free char *dir = NULL;
	cleanup_error struct tcmd_error *err = tasks_find_cgroup("/", &dir);
	cleanup_close int fd = err ? -1 : open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	proc->has_sought_root = true;
	/* A container may have only a part of the hierarchy mounted. */
	if (fd >= 0 && !fstat(fd, &status) && status.st_ino == ROOT_CGROUP_ID)
		proc->root_fd = take_fd(fd);
}

static size_t path_of(int fd, char path[PATH_MAX])
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return (size_t)MAX(readlink(link, path, PATH_MAX), 0);
}

const char *proc_tasks_cgroup_path(struct proc_tasks *proc, uint64_t id)
{
	union {
		struct file_handle head;
		char room[sizeof(struct file_handle) + sizeof(id)];
	} handle = { { sizeof(id), KERNFS_HANDLE_TYPE } };
	char path[PATH_MAX];

	/* Until some controller is enabled, perf takes every task to be in the root. */
	if (id == ROOT_CGROUP_ID)
		return NULL;
	if (!proc->has_sought_root)
		seek_root(proc);
	memcpy(handle.room + sizeof(handle.head), &id, sizeof(id));

	cleanup_close int fd = proc->root_fd < 0 ? -1 :
						   open_by_handle_at(proc->root_fd, &handle.head,
								     O_PATH | O_CLOEXEC);
	size_t root_length = fd < 0 ? 0 : path_of(proc->root_fd, path);
	size_t length = root_length ? path_of(fd, path) : 0;

	if (length <= root_length)
		return NULL;
	proc->cgroup.len = 0;
	buf_add(&proc->cgroup, path + root_length, length - root_length);
	return is_gone(buf_str(&proc->cgroup)) ? NULL : buf_str(&proc->cgroup);
}
