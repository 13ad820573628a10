// SPDX-License-Identifier: MIT
/* Makes known calls on files, sockets and processes, in the current folder. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PORT 4567

static int files(void)
{
	struct open_how how = { .flags = O_RDONLY | O_NOFOLLOW, .resolve = RESOLVE_BENEATH };
	char first[201] = {}, second[201] = {};
	int fd = open("names", O_RDWR | O_CREAT | O_TRUNC, 0640);

	if (fd < 0 || write(fd, "untouched", sizeof("untouched")) < 0)
		return -1;

	/* Nothing reads this page before the kernel does. */
	const char *untouched = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

	(void)!access(untouched, R_OK | W_OK);
	(void)!access("tab\t\"quote\"\n", F_OK);
	syscall(SYS_openat2, AT_FDCWD, "names", &how, sizeof(how));
	getxattr("names", strcpy(first, "user.colour"), NULL, 0);
	/* They differ only past what Linux 7 copies into its own events. */
	memset(first, 'a', sizeof(first) - 1);
	memset(second, 'a', sizeof(second) - 2);
	mkdir(first, 0700);
	rename(first, second);
	return unlinkat(AT_FDCWD, second, AT_REMOVEDIR);
}

static int sockets(void)
{
	struct sockaddr_in server = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in client = { AF_INET, htons(PORT + 1), server.sin_addr }, peer;
	struct sockaddr_in6 six = { AF_INET6, htons(PORT), .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	struct sockaddr_un local = { AF_UNIX, "/no/socket" };
	struct msghdr message = { &six, sizeof(six) };
	socklen_t length = sizeof(peer);
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int caller = socket(AF_INET, SOCK_STREAM, 0);
	struct linger at_once = { 1, 0 };

	if (bind(listener, (void *)&server, sizeof(server)) || listen(listener, 1) ||
	    setsockopt(caller, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)) ||
	    bind(caller, (void *)&client, sizeof(client)) ||
	    connect(caller, (void *)&server, sizeof(server)) ||
	    accept4(listener, (void *)&peer, &length, SOCK_NONBLOCK) < 0 ||
	    send(caller, "hi", 2, MSG_NOSIGNAL) < 0 || close(caller))
		return -1;
	sendmsg(socket(AF_INET6, SOCK_DGRAM, 0), &message, 0);
	return !connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&local, sizeof(local));
}

/* As on a new process's stack, the environment comes straight after the arguments. */
static int run(size_t count)
{
	char *words[64], texts[64][16];
	pid_t child = fork();

	if (child)
		return waitpid(child, NULL, 0) != child;
	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++) {
		snprintf(texts[i], sizeof(*texts), i < count ? "w%zu" : "SECRET=%zu", i);
		words[i] = texts[i];
	}
	words[count] = words[63] = NULL;
	execve("/bin/true", words, words + count + 1);
	_exit(1);
}

int main(void)
{
	return files() || sockets() || run(2) || run(8) || run(20) || run(60) ||
	       kill(getpid(), SIGCONT);
}
