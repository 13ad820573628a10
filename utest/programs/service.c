// SPDX-License-Identifier: MIT
/*
 * A client, a server that marks each request, and a busy bystander.
 *
 *	service REQUESTS [compute|write|sleep|hog|tail]
 *
 * The second word plants one regression. The bystander is the same in all.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *planted = "";
static int requests[2], replies[2], marker;
static char block[1 << 20];

static int is_planted(const char *name)
{
	return strcmp(planted, name) == 0;
}

static void put(int fd, const void *data, size_t size)
{
	if (write(fd, data, size) < 0)
		exit(1);
}

/* Each has a loop of its own, so that samples tell them apart. */
#define BUSY_FUNCTION(name)                                        \
	__attribute__((noinline)) static void name(int turns)      \
	{                                                          \
		for (volatile int i = 0; i < turns;)               \
			i += 1 + (sizeof(#name) == (size_t)turns); \
	}

BUSY_FUNCTION(parse)
BUSY_FUNCTION(checksum)
BUSY_FUNCTION(look_busy)
BUSY_FUNCTION(spin)

static void *serve(void *unused)
{
	FILE *log = tmpfile();
	char byte;

	pthread_setname_np(pthread_self(), "server");
	for (int count = 0; log && read(requests[0], &byte, 1) == 1; count++) {
		put(marker, "B|1|request", 11);
		parse(is_planted("tail") && count % 20 == 0 ? 2000000 : 40000);
		checksum(is_planted("compute") ? 400000 : 10000);
		if (pwrite(fileno(log), block, is_planted("write") ? sizeof(block) : 4096, 0) < 0)
			exit(1);
		if (is_planted("sleep"))
			usleep(6000);
		put(marker, "E|1", 3);
		put(replies[1], &byte, 1);
	}
	return NULL;
}

static void *stand_by(void *unused)
{
	pthread_setname_np(pthread_self(), "bystander");
	for (;; usleep(5000))
		look_busy(100000);
	return NULL;
}

static void *hog(void *unused)
{
	pthread_setname_np(pthread_self(), "hog");
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 50 });
	for (;; usleep(3000))
		spin(1000000);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char byte = 0;

	planted = argc > 2 ? argv[2] : "";
	marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY);
	if (argc < 2 || marker < 0 || pipe(requests) || pipe(replies) ||
	    pthread_create(&thread, NULL, serve, NULL) ||
	    pthread_create(&thread, NULL, stand_by, NULL) ||
	    (is_planted("hog") && pthread_create(&thread, NULL, hog, NULL)))
		return 1;
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		put(requests[1], &byte, 1);
		if (read(replies[0], &byte, 1) != 1)
			return 1;
		usleep(2000);
	}
	return 0;
}
