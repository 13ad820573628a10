/* SPDX-License-Identifier: MIT */
/*
 * workers [CGROUP_DIR]
 *
 * A server with three threads called "early". It prints its pid and waits for a line of input.
 * Then those, and three new threads called "late", each call getpgid() ten times. With a
 * directory, all this happens in a child that is started in that cgroup.
 */
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 3
#define CALLS 10

static pthread_barrier_t gate;

static void *work(void *name)
{
	prctl(PR_SET_NAME, name);
	pthread_barrier_wait(&gate);
	for (int i = 0; i < CALLS; i++) {
		getpgid(0);
		usleep(1000);
	}
	return NULL;
}

static int run_in(const char *dir, char *program)
{
	struct clone_args args = { .flags = CLONE_INTO_CGROUP,
				   .exit_signal = SIGCHLD,
				   .cgroup = (__u64)open(dir, O_RDONLY | O_CLOEXEC) };
	long child = syscall(SYS_clone3, &args, sizeof(args));
	int status;

	if (!child)
		execlp(program, program, NULL);
	return child <= 0 || wait(&status) < 0 || status;
}

int main(int argc, char **argv)
{
	pthread_t threads[2 * THREADS];

	if (argc > 1)
		return run_in(argv[1], argv[0]);
	pthread_barrier_init(&gate, NULL, 2 * THREADS);
	for (int i = 0; i < 2 * THREADS; i++) {
		if (i == THREADS) {
			dprintf(STDOUT_FILENO, "%d\n", getpid());
			getchar();
		}
		pthread_create(&threads[i], NULL, work, i < THREADS ? "early" : "late");
	}
	for (int i = 0; i < 2 * THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
