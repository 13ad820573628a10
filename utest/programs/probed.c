/* SPDX-License-Identifier: MIT */
/* probed MODE: makes calls whose arguments and results are known, for probes to see. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

#define SLEEPERS 64
#define SURPLUS 0x5ec2e7 /* lies beyond every array, and must never reach a file */

static int ready[2], idle[2];

/* Some architectures have only ppoll, which the C library would use in silence. */
static void call_poll(struct pollfd *fds, unsigned int count, int timeout_ms)
{
#ifdef SYS_poll
	syscall(SYS_poll, fds, count, timeout_ms);
#else
	poll(fds, count, timeout_ms);
#endif
}

static void polls(void)
{
	static struct pollfd fds[400];
	size_t page = (size_t)getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct pollfd *last = (struct pollfd *)(pages + page) - 1;

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = (struct pollfd){ .fd = SURPLUS, .events = POLLIN };
	fds[0].fd = ready[0];
	fds[1].fd = idle[0];
	fds[2] = (struct pollfd){ .fd = idle[1], .events = POLLOUT | POLLPRI };
	call_poll(fds, 3, 0);

	for (int i = 0; i < 300; i++)
		fds[i] = (struct pollfd){ .fd = -1 - i, .events = POLLIN };
	call_poll(fds, 256, 0);
	call_poll(fds, 300, 0);

	munmap(pages + page, page);
	*last = (struct pollfd){ .fd = ready[0], .events = POLLIN };
	call_poll(last, 1, 0);
	call_poll(last, 2, 0);
	call_poll(last + 1, 4, 0);
	call_poll(NULL, 0, 0);
}

static void *sleep_in_poll(void *unused)
{
	call_poll(&(struct pollfd){ .fd = idle[0], .events = POLLIN }, 1, -1);
	return NULL;
}

static int count_sleepers(void)
{
	int count = 0;

	for (int id = getpid() + 1; id < getpid() + 4 * SLEEPERS; id++) {
		char path[64], place[64] = "";

		snprintf(path, sizeof(path), "/proc/self/task/%d/wchan", id);

		int fd = open(path, O_RDONLY);

		count += read(fd, place, sizeof(place) - 1) > 0 && strstr(place, "poll");
		close(fd);
	}
	return count;
}

static void sleepers(void)
{
	pthread_t threads[SLEEPERS];

	for (int i = 0; i < SLEEPERS; i++)
		pthread_create(&threads[i], NULL, sleep_in_poll, NULL);
	while (count_sleepers() < SLEEPERS)
		usleep(50000);
	if (write(idle[1], "", 1) != 1)
		exit(1);
	for (int i = 0; i < SLEEPERS; i++)
		pthread_join(threads[i], NULL);
}

static void calls(void)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.u64 = 77 }, seen[4];
	char missing[] = "/no/such/file", present[] = "/dev/null", text[6000];
	int epoll = epoll_create1(0);

	open(missing, O_RDONLY | O_CLOEXEC);
	open(present, O_WRONLY | O_CREAT, 0640);
	open(strchr(present, '\0'), O_RDONLY);
	syscall(SYS_openat, AT_FDCWD, 1L, O_RDONLY, 0);
	memset(text, 'x', sizeof(text));
	if (write(idle[1], text, sizeof(text)) < 0)
		exit(1);
	epoll_ctl(epoll, EPOLL_CTL_ADD, ready[0], &event);
	epoll_pwait(epoll, seen, ARRAY_SIZE(seen), 0, NULL);
	nanosleep(&(struct timespec){ .tv_nsec = 1234 }, NULL);
	fstatat(AT_FDCWD, present, &(struct stat){}, 0);
	kill(getpid(), SIGCONT);
}

static void *sync_nothing(void *descriptor)
{
	fsync((int)(intptr_t)descriptor);
	return NULL;
}

/* On SIGUSR1, fsync(-1) from this thread, fsync(-2) from a new one, fsync(-3) from a child. */
static void late_thread(void)
{
	pthread_t thread;
	sigset_t set;
	int number;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	puts("waiting");
	fflush(stdout);
	sigwait(&set, &number);
	fsync(-1);
	pthread_create(&thread, NULL, sync_nothing, (void *)-2);
	pthread_join(thread, NULL);
	if (!fork())
		_exit(fsync(-3));
	wait(NULL);
}

/* Visible, so that the compiler neither clones them nor changes their arguments. */
long probed_sum(long count, const char *text);
void probed_spin(void);

__attribute__((noinline)) long probed_sum(long count, const char *text)
{
	return count + (long)strlen(text);
}

__attribute__((noinline)) void probed_spin(void)
{
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < NS_PER_S) {
		for (volatile int i = 0; i < 1000000; i++)
			continue;
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (pipe(ready) || pipe(idle) || write(ready[1], "", 1) != 1)
		return 1;
	if (str_equal(mode, "polls"))
		polls();
	else if (str_equal(mode, "sleepers"))
		sleepers();
	else if (str_equal(mode, "calls"))
		calls();
	else if (str_equal(mode, "late-thread"))
		late_thread();
	else if (str_equal(mode, "spin"))
		probed_spin();
	else
		return probed_sum(40, mode) < 0;
	return 0;
}
