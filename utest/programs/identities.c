// SPDX-License-Identifier: MIT
/*
 * Tasks that say who they are. Each prints "LABEL NUMBER TGID PPID NS_PID CGROUP" and calls
 * getpgid(NUMBER), by which a trace can tell its event.
 *
 *	identities CGROUP_ROOT [serve]	waits for a line, if it is to serve, and then acts
 *	identities storm COUNT		starts that many threads, one after the other
 */
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int root_fd, *next_number;
static pthread_barrier_t step;

static void check(int ok, const char *what)
{
	if (ok)
		return;
	perror(what);
	exit(1);
}

static const char *line_of(const char *file, const char *label, char text[4096])
{
	int fd = open(file, O_RDONLY);
	ssize_t length = read(fd, text + 1, 4094);

	check(length > 0, file);
	close(fd);
	text[0] = '\n';
	text[length + 1] = '\0';

	char *line = strstr(text, label);

	check(!!line, label);
	line += strlen(label);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

/* /proc stays that of the outermost namespace, so it gives the kernel's pids. */
static void tell(const char *label)
{
	int number = __atomic_add_fetch(next_number, 1, __ATOMIC_RELAXED);
	char texts[3][4096];

	dprintf(STDOUT_FILENO, "%s %d %s %s %d %s\n", label, number,
		line_of("/proc/thread-self/status", "\nTgid:\t", texts[0]),
		line_of("/proc/thread-self/status", "\nPPid:\t", texts[1]), gettid(),
		line_of("/proc/thread-self/cgroup", "\n0::", texts[2]));
	getpgid(number);
}

static void *tell_in_thread(void *label)
{
	tell(label);
	return NULL;
}

static void run_thread(void *(*run)(void *), const char *label)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, run, (void *)label), "pthread_create");
	pthread_join(thread, NULL);
}

/* Return: as fork(), but the parent has waited. */
static long run_child(unsigned long long flags, const char *cgroup)
{
	struct clone_args args = { .flags = flags,
				   .exit_signal = flags & CLONE_PARENT ? 0 : SIGCHLD };

	args.cgroup = cgroup ? (unsigned int)openat(root_fd, cgroup, O_PATH) : 0;

	long pid = syscall(SYS_clone3, &args, sizeof(args));

	check(pid >= 0, "clone3");
	if (pid)
		waitpid((pid_t)pid, NULL, 0);
	return pid;
}

static void tell_in_child(const char *label, unsigned long long flags, const char *cgroup)
{
	if (run_child(flags, cgroup))
		return;
	tell(label);
	_exit(0);
}

static void write_file(const char *file, const char *text)
{
	int fd = openat(root_fd, file, O_WRONLY);

	check(write(fd, text, strlen(text)) > 0, file);
	close(fd);
}

static void *stay(void *unused)
{
	pthread_barrier_wait(&step);
	tell("old-thread");
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	tell("old-thread-moved");
	write_file("app/pool/one/cgroup.threads", "0");
	tell("old-thread-moved-alone");
	return NULL;
}

static void *exec_again(void *unused)
{
	execl("/proc/self/exe", "identities", "tell", "after-exec", NULL);
	return NULL;
}

static void act_in_namespace(void)
{
	tell("container-init");
	run_thread(tell_in_thread, "container-thread");
	tell_in_child("container-child", 0, NULL);
	_exit(0);
}

static void act(pthread_t old)
{
	tell("first");
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	run_thread(tell_in_thread, "brief-thread");
	tell_in_child("brief-child", 0, NULL);
	tell_in_child("born-elsewhere", CLONE_INTO_CGROUP, "other");
	check(!mkdirat(root_fd, "brief", 0755), "mkdir");
	tell_in_child("born-in-brief-cgroup", CLONE_INTO_CGROUP, "brief");
	unlinkat(root_fd, "brief", AT_REMOVEDIR);
	if (!run_child(0, NULL)) {
		tell_in_child("sibling", CLONE_PARENT, NULL);
		_exit(0);
	}
	wait(NULL);
	if (!run_child(0, NULL))
		run_thread(exec_again, NULL);
	if (!run_child(CLONE_NEWPID, NULL))
		act_in_namespace();
	if (!run_child(0, NULL)) {
		check(!unshare(CLONE_NEWPID), "unshare");
		tell_in_child("unshared-init", 0, NULL);
		_exit(0);
	}
	write_file("app/pool/cgroup.procs", "0");
	tell("moved");
	pthread_barrier_wait(&step);
	pthread_join(old, NULL);
	tell("not-moved-with-it");
	tell_in_child("child-after-move", 0, NULL);
}

static void *call(void *unused)
{
	getpgid(0);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t old;

	next_number =
		mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	*next_number = 5000000;
	if (argc == 3 && !strcmp(argv[1], "storm")) {
		for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
			run_thread(call, NULL);
		return 0;
	}
	if (argc == 3 && !strcmp(argv[1], "tell")) {
		*next_number += 1000 * (getpid() % 100000);
		tell(argv[2]);
		return 0;
	}
	check(argc > 1 && (root_fd = open(argv[1], O_PATH)) >= 0, "the cgroups' root");
	pthread_barrier_init(&step, NULL, 2);
	check(!pthread_create(&old, NULL, stay, NULL), "pthread_create");
	if (argc > 2) {
		dprintf(STDERR_FILENO, "ready\n");
		getchar();
	}
	act(old);
	return 0;
}
