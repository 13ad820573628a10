// SPDX-License-Identifier: MIT
/*
 * A marked request that is slow for a known reason, beside busy bystanders that are not to blame.
 *
 *	stall mutex|pipe|socket|flock|child|hog
 *	stall disk DEVICE	reads a slow disk
 *	stall throttle FILE	joins the cgroup whose cgroup.procs that is
 *
 * The task "victim" makes the span "request". Where a task is to blame, that is "culprit".
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

#define DELAY_MS 300
#define SECTOR_BYTES 4096

static struct {
	pthread_mutex_t outer, inner;
	_Atomic int ready;
	_Atomic bool has_begun;
} * shared;
static int marker, ends[2];
static const char *argument;

static void check(bool is_well, const char *what)
{
	if (!is_well) {
		perror(what);
		exit(1);
	}
}

static void become(const char *name, int cpu, int policy)
{
	struct sched_param param = { policy == SCHED_FIFO ? 50 : 0 };
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &cpus);
	check(!prctl(PR_SET_NAME, name) && !sched_setaffinity(0, sizeof(cpus), &cpus) &&
		      !sched_setscheduler(0, policy, &param),
	      name);
}

static void spin(clockid_t clock, uint64_t ms)
{
	for (uint64_t end_ns = clock_ns(clock) + ms * NS_PER_MS; clock_ns(clock) < end_ns;) {
		for (volatile int i = 0; i < 100000;)
			i += 1;
	}
}

/* Runs @job in a new process, and returns once that has called be_ready(). */
static pid_t start(const char *name, int cpu, int policy, void (*job)(void))
{
	int before = shared->ready;
	pid_t pid = fork();

	check(pid >= 0, "fork");
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		become(name, cpu, policy);
		job();
		_exit(0);
	}
	while (shared->ready == before)
		usleep(1000);
	return pid;
}

static void be_ready(void)
{
	shared->ready++;
}

static void work(void)
{
	be_ready();
	while (!shared->has_begun)
		spin(CLOCK_MONOTONIC, 1);
	spin(CLOCK_MONOTONIC, DELAY_MS);
}

static void stand_by(void)
{
	be_ready();
	spin(CLOCK_MONOTONIC, 600000);
}

static void begin_request(void)
{
	dprintf(marker, "B|%d|request", getpid());
	shared->has_begun = true;
}

static void hold_inner(void)
{
	pthread_mutex_lock(&shared->inner);
	work();
	pthread_mutex_unlock(&shared->inner);
}

static void hold_outer(void)
{
	pthread_mutex_lock(&shared->outer);
	be_ready();
	pthread_mutex_lock(&shared->inner);
	pthread_mutex_unlock(&shared->outer);
}

static void plant_mutex(void)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&shared->outer, &attributes);
	pthread_mutex_init(&shared->inner, &attributes);
	start("culprit", 1, SCHED_OTHER, hold_inner);
	start("holder", 1, SCHED_OTHER, hold_outer);
	begin_request();
	pthread_mutex_lock(&shared->outer);
}

static void reply(void)
{
	work();
	check(write(ends[1], "", 1) == 1, "write");
}

static void await_reply(void)
{
	char byte;

	start("culprit", 1, SCHED_OTHER, reply);
	begin_request();
	check(read(ends[0], &byte, 1) == 1, "read");
}

static void plant_pipe(void)
{
	check(!pipe(ends), "pipe");
	await_reply();
}

static void plant_socket(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	check(listener >= 0 && ends[0] >= 0 && !bind(listener, (void *)&address, size) &&
		      !listen(listener, 1) && !getsockname(listener, (void *)&address, &size) &&
		      !connect(ends[0], (void *)&address, size) &&
		      (ends[1] = accept(listener, NULL, NULL)) >= 0,
	      "connect");
	await_reply();
}

static void lock_file(void)
{
	int fd = open("/tmp", O_RDONLY);

	check(fd >= 0 && !flock(fd, LOCK_EX), "flock");
}

static void hold_file(void)
{
	lock_file();
	work();
}

static void plant_flock(void)
{
	start("culprit", 1, SCHED_OTHER, hold_file);
	begin_request();
	lock_file();
}

static void plant_child(void)
{
	pid_t child = start("culprit", 1, SCHED_OTHER, work);

	begin_request();
	waitpid(child, NULL, 0);
}

static void plant_disk(void)
{
	static _Alignas(SECTOR_BYTES) char sector[SECTOR_BYTES];
	int fd = open(argument, O_RDONLY | O_DIRECT);

	begin_request();
	check(fd >= 0 && read(fd, sector, sizeof(sector)) > 0, argument);
}

static void hog(void)
{
	be_ready();
	while (!shared->has_begun)
		usleep(1000);
	spin(CLOCK_MONOTONIC, DELAY_MS);
}

static void plant_hog(void)
{
	start("culprit", 1, SCHED_FIFO, hog);
	begin_request();
	spin(CLOCK_MONOTONIC, DELAY_MS / 2);
}

static void plant_throttle(void)
{
	int fd = open(argument, O_WRONLY);

	check(fd >= 0 && write(fd, "0", 1) == 1, argument);
	begin_request();
	spin(CLOCK_THREAD_CPUTIME_ID, DELAY_MS / 10);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*plant)(void);
	} causes[] = {
		{ "mutex", plant_mutex },   { "pipe", plant_pipe },
		{ "socket", plant_socket }, { "flock", plant_flock },
		{ "child", plant_child },   { "disk", plant_disk },
		{ "hog", plant_hog },	    { "throttle", plant_throttle },
	};

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY);
	check(shared != MAP_FAILED && marker >= 0, "trace_marker");
	argument = argc > 2 ? argv[2] : "";
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(causes); i++) {
		if (!str_equal(argv[1], causes[i].name))
			continue;
		/* The second has the victim's CPU whenever nobody else wants it, and takes its interrupts. */
		start("bystander", 0, SCHED_OTHER, stand_by);
		start("bystander", 1, SCHED_IDLE, stand_by);
		become("victim", 1, SCHED_OTHER);
		causes[i].plant();
		dprintf(marker, "E|%d", getpid());
		return 0;
	}
	return 2;
}
