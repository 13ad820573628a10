// SPDX-License-Identifier: MIT
/*
 * known_calls SCENE
 *
 * opens  1,000 opens, of which the 301st and the 701st fail
 * udp    a send that fails, then one over loopback that is received
 * poll   one poll of a readable pipe's two ends, as descriptors 10 and 11
 * epoll  adds descriptor 10 to an epoll set, and waits once
 * spin   a second of CPU time in burn()
 * hog    "rt-hog" holds CPU 1 for 300 ms under SCHED_FIFO, and meanwhile "victim" is woken there
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

#define READ_END 10
#define WRITE_END 11

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void opens(void)
{
	for (int i = 0; i < 1000; i++) {
		int fd = open(i == 300 || i == 700 ? "/no-such-file" : "/", O_RDONLY);

		if (fd >= 0)
			close(fd);
	}
}

static void udp(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t length = sizeof(address);
	int fd = (int)must(socket(AF_INET, SOCK_DGRAM, 0), "socket");
	char text[] = "hello";

	must(bind(fd, (struct sockaddr *)&address, length), "bind");
	if (sendto(fd, text, sizeof(text), 0, (struct sockaddr *)&address, length) >= 0)
		errx(1, "a send to port 0 worked");
	must(getsockname(fd, (struct sockaddr *)&address, &length), "getsockname");
	must(sendto(fd, text, sizeof(text), 0, (struct sockaddr *)&address, length), "sendto");
	must(recv(fd, text, sizeof(text), 0), "recv");
}

static void open_pipe(void)
{
	int ends[2];

	must(pipe(ends), "pipe");
	must(dup2(ends[0], READ_END), "dup2");
	must(dup2(ends[1], WRITE_END), "dup2");
}

static void make_readable(void)
{
	must(write(WRITE_END, "", 1), "write");
}

static void poll_once(void)
{
	struct pollfd fds[] = { { READ_END, POLLIN | POLLPRI }, { WRITE_END, POLLIN } };

	make_readable();
	must(poll(fds, ARRAY_SIZE(fds), -1), "poll");
}

static void epoll_once(void)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int set = (int)must(epoll_create1(0), "epoll_create1");

	make_readable();
	must(epoll_ctl(set, EPOLL_CTL_ADD, READ_END, &event), "epoll_ctl");
	must(epoll_wait(set, &event, 1, -1), "epoll_wait");
}

static __attribute__((noinline)) void burn(uint64_t ns)
{
	for (uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;) {
		for (volatile int i = 0; i < 100000; i++)
			;
	}
}

static void spin(void)
{
	burn(NS_PER_S);
}

static void become(const char *name, int priority)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(1, &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	must(prctl(PR_SET_NAME, name), "prctl");
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }),
	     "sched_setscheduler");
}

/* The child inherits the CPU and the priority, so it runs only once the victim sleeps. */
static void hog(void)
{
	char byte;

	become("victim", 1);
	if (must(fork(), "fork")) {
		must(read(READ_END, &byte, 1), "read");
		wait(NULL);
		return;
	}
	become("rt-hog", 50);
	make_readable();
	burn(300 * NS_PER_MS);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*act)(void);
	} scenes[] = { { "opens", opens },	{ "udp", udp },	  { "poll", poll_once },
		       { "epoll", epoll_once }, { "spin", spin }, { "hog", hog } };

	open_pipe();
	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(scenes); i++) {
		if (str_equal(argv[1], scenes[i].name)) {
			scenes[i].act();
			return 0;
		}
	}
	errx(2, "name a scene");
}
