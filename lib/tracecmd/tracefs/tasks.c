// SPDX-License-Identifier: MIT
#include "tracefs/tasks.h"

#include <dirent.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/io.h"

#define COMM_LENGTH 15
#define MAX_LIST_BYTES (64 * MIB)

DEFINE_CLEANUP(DIR *, closedir)

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

static struct tcmd_error *list_ids(const char *path, struct names *ids)
{
	cleanup_with(closedir) DIR *dir = opendir(path);

	if (!dir)
		return error_from_errno(errno, "list %s", path);
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (is_number(entry->d_name))
			TRY(names_add(ids, entry->d_name));
	}
	return NULL;
}

/* The file of a task that has ended is empty. */
static const char *read_proc(pid_t id, const char *file, struct buf *text)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/%s", id, file);
	tcmd_error_destroy(io_read_file(path, MAX_LIST_BYTES, text));
	return buf_str(text);
}

bool tasks_proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

struct tcmd_error *tasks_of_process(pid_t id, struct names *threads)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", id);

	cleanup_error struct tcmd_error *err = list_ids(path, threads);

	if (err && (tcmd_error_errno(err) == ENOENT || tcmd_error_errno(err) == ESRCH))
		return error_new(NOT_FOUND, "there is no process %d", id);
	return take_ptr(err);
}

struct tcmd_error *tasks_list_processes(struct names *processes)
{
	return list_ids("/proc", processes);
}

pid_t tasks_process_of(pid_t thread)
{
	cleanup_buf struct buf status = {};
	const char *line = strstr(read_proc(thread, "status", &status), "\nTgid:");

	return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

/* The kernel cuts a name short, so the rest of a long one is looked for in the command line. */
static bool is_called(pid_t process, const char *name)
{
	cleanup_buf struct buf comm = {}, words = {};
	size_t length = MIN(strlen(name), COMM_LENGTH);

	if (!strncmp(read_proc(process, "comm", &comm), name, strlen(name)) &&
	    comm.len == strlen(name) + 1)
		return true;
	if (comm.len != length + 1 || memcmp(comm.data, name, length))
		return false;
	read_proc(process, "cmdline", &words);
	for (size_t at = 0; at < words.len; at += strlen(words.data + at) + 1) {
		if (str_equal(basename(words.data + at), name))
			return true;
	}
	return false;
}

struct tcmd_error *tasks_find_processes(const char *wanted, struct names *processes)
{
	cleanup_names struct names all = {};
	size_t before = processes->count;

	if (!tasks_proc_is_ours())
		return error_new(UNSUPPORTED, "--process needs the /proc of this pid namespace");
	if (is_number(wanted)) {
		pid_t process = tasks_process_of((pid_t)MIN(strtoull(wanted, NULL, 10), INT32_MAX));

		return process ? names_addf(processes, "%d", process) :
				 error_new(NOT_FOUND, "there is no process %s", wanted);
	}
	TRY(tasks_list_processes(&all));
	names_each(word, &all) {
		pid_t process = (pid_t)strtol(word, NULL, 10);

		if (process != getpid() && is_called(process, wanted))
			TRY(names_add(processes, word));
	}
	if (processes->count == before)
		return error_new(NOT_FOUND, "no running process is called '%s'", wanted);
	return NULL;
}

static bool is_cgroup(const char *dir)
{
	cleanup_with(closedir) DIR *opened = opendir(dir);
	struct statfs system;

	return opened && !fstatfs(dirfd(opened), &system) &&
	       (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

static bool add_cgroup_root(struct buf *out)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char line[2 * PATH_MAX];
	struct mntent mount;

	while (mounts && !out->len && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (str_equal(mount.mnt_type, "cgroup2") && is_cgroup(mount.mnt_dir))
			buf_add_str(out, mount.mnt_dir);
	}
	if (mounts)
		endmntent(mounts);
	return out->len;
}

struct tcmd_error *tasks_find_cgroup(const char *path, char **ret_dir)
{
	cleanup_buf struct buf dir = {};

	if (*path == '/' && is_cgroup(path))
		buf_add_str(&dir, path);
	else if (add_cgroup_root(&dir))
		buf_printf(&dir, "/%s", path + strspn(path, "/"));
	else
		return error_new(NOT_FOUND,
				 "'%s' is not a cgroup's directory, and cgroup2 is not mounted",
				 path);
	TRY(buf_error(&dir));
	if (!is_cgroup(buf_str(&dir)))
		return error_new(NOT_FOUND, "there is no cgroup '%s' (%s)", path, buf_str(&dir));
	*ret_dir = realpath(buf_str(&dir), NULL);
	return *ret_dir ? NULL : error_from_errno(errno, "find the cgroup %s", path);
}

/* Version 1 has no cgroup.threads, and version 2 no file called tasks. */
static bool lists_threads(const char *file)
{
	return str_equal(file, "cgroup.threads") || str_equal(file, "tasks");
}

static struct tcmd_error *read_threads(const char *path, struct names *threads)
{
	cleanup_buf struct buf text = {};
	cleanup_names struct names listed = {};
	cleanup_error struct tcmd_error *err = io_read_file(path, MAX_LIST_BYTES, &text);

	if (err && tcmd_error_errno(err) != ENOENT && tcmd_error_errno(err) != ENODEV)
		return take_ptr(err);
	TRY(names_split(&listed, buf_str(&text), "\n"));
	/* 0 stands for a task outside our pid namespace. */
	names_each(thread, &listed)
		if (!str_equal(thread, "0"))
			TRY(names_add(threads, thread));
	return NULL;
}

static struct tcmd_error *read_cgroup(const char *path, int notes_fd, struct names *threads,
				      struct names *children)
{
	if (notes_fd >= 0)
		inotify_add_watch(notes_fd, path, IN_CREATE | IN_MODIFY);

	cleanup_with(closedir) DIR *dir = opendir(path);

	if (!dir)
		return errno == ENOENT || errno == ENODEV ?
			       NULL :
			       error_from_errno(errno, "list the cgroup %s", path);
	for (const struct dirent *entry; (entry = readdir(dir));) {
		cleanup_buf struct buf file = {};

		if (str_equal(entry->d_name, ".") || str_equal(entry->d_name, ".."))
			continue;
		if (entry->d_type == DT_DIR) {
			TRY(names_addf(children, "%s/%s", path, entry->d_name));
		} else if (lists_threads(entry->d_name)) {
			buf_printf(&file, "%s/%s", path, entry->d_name);
			TRY(buf_error(&file) ?: read_threads(buf_str(&file), threads));
		}
	}
	return NULL;
}

struct tcmd_error *tasks_of_cgroup(const char *dir, int notes_fd, struct names *threads)
{
	cleanup_names struct names dirs = {};
	cleanup_free char *parent = strndup(dir, (size_t)(strrchr(dir, '/') - dir));

	/* A service that restarts has its cgroup made anew. */
	if (parent && notes_fd >= 0)
		inotify_add_watch(notes_fd, parent, IN_CREATE | IN_MASK_ADD);
	TRY(names_add(&dirs, dir));
	for (size_t i = 0; i < dirs.count; i++)
		TRY(read_cgroup(dirs.at[i], notes_fd, threads, &dirs));
	return NULL;
}

/* cgroup.events changes when a cgroup gets its first task, by whatever means. */
static bool may_tell_of_entry(const struct inotify_event *note)
{
	return note->mask & (IN_CREATE | IN_Q_OVERFLOW) ||
	       (note->len && (lists_threads(note->name) || str_equal(note->name, "cgroup.procs") ||
			      str_equal(note->name, "cgroup.events")));
}

bool tasks_read_cgroup_notes(int notes_fd)
{
	char notes[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	bool entered = false;

	for (ssize_t length; (length = read(notes_fd, notes, sizeof(notes))) > 0;) {
		for (const char *at = notes; at < notes + length;) {
			const struct inotify_event *note = (const void *)at;

			entered |= may_tell_of_entry(note);
			at += sizeof(*note) + note->len;
		}
	}
	return entered;
}
