/* SPDX-License-Identifier: MIT */
#include "record/threads.h"

#include <dirent.h>

#include "base/cleanup.h"

DEFINE_CLEANUP(DIR *, closedir)

void thread_list_deinit(struct thread_list *list)
{
	vec_deinit(&list->ids);
}

static bool is_listed(const struct thread_list *list, pid_t id)
{
	for (size_t i = 0; i < list->ids.count; i++) {
		if (list->ids.items[i] == id)
			return true;
	}
	return false;
}

struct tcmd_error *thread_list_read(const struct thread_list *except, struct thread_list *out)
{
	cleanup_with(closedir) DIR *dir = opendir("/proc/self/task");

	if (!dir)
		return error_from_errno(errno, "list the recorder's threads in /proc");
	for (const struct dirent *entry; (entry = readdir(dir));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0 && !(except && is_listed(except, id)) && !vec_push(&out->ids, id))
			return error_nomem();
	}
	return NULL;
}
