/* SPDX-License-Identifier: MIT */
#include "probe/processes.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/io.h"
#include "base/map.h"
#include "tracefs/ftrace.h"
#include "tracefs/tasks.h"

/* Ids are used again, so answers are not kept for longer. */
#define MEMORY_NS NS_PER_S

struct processes {
	pthread_mutex_t lock;
	int saved_fd; /* the kernel's saved_tgids, opened while we have the rights */
	struct map by_thread;
	uint64_t expiry_ns;
};

struct tcmd_error *processes_create(struct processes **ret)
{
	cleanup_free struct processes *processes = calloc(1, sizeof(*processes));

	if (!processes)
		return error_nomem();
	TRY(ftrace_open("saved_tgids", O_RDONLY, &processes->saved_fd));
	pthread_mutex_init(&processes->lock, NULL);
	*ret = take_ptr(processes);
	return NULL;
}

void processes_destroy(struct processes *processes)
{
	if (!processes)
		return;
	close(processes->saved_fd);
	map_deinit(&processes->by_thread);
	pthread_mutex_destroy(&processes->lock);
	free(processes);
}

static void note(struct processes *processes, long thread, long process)
{
	struct map_entry *entry = map_put(&processes->by_thread, (uint64_t)thread);

	if (entry && !entry->value)
		entry->value = (uint64_t)process;
}

static bool learn_running(struct processes *processes, pid_t thread)
{
	pid_t process = tasks_process_of(thread);

	if (process)
		note(processes, thread, process);
	return process;
}

static void learn_ended(struct processes *processes)
{
	cleanup_buf struct buf text = {};

	lseek(processes->saved_fd, 0, SEEK_SET);
	tcmd_error_destroy(io_read_all(processes->saved_fd, GIB, "saved_tgids", &text));

	char *at = (char *)buf_str(&text);

	for (long thread; (thread = strtol(at, &at, 10)) > 0;)
		note(processes, thread, strtol(at, &at, 10));
}

pid_t processes_find(struct processes *processes, pid_t thread)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);

	if (thread <= 0)
		return thread;
	pthread_mutex_lock(&processes->lock);
	if (now_ns > processes->expiry_ns) {
		map_deinit(&processes->by_thread);
		processes->expiry_ns = now_ns + MEMORY_NS;
	}
	if (!map_find(&processes->by_thread, (uint64_t)thread) &&
	    !learn_running(processes, thread)) {
		learn_ended(processes);
		note(processes, thread, thread);
	}

	const struct map_entry *entry = map_find(&processes->by_thread, (uint64_t)thread);
	pid_t process = entry ? (pid_t)entry->value : thread;

	pthread_mutex_unlock(&processes->lock);
	return process;
}
