// SPDX-License-Identifier: MIT
/*
 * Makes system calls of many kinds in the current folder, so that many events occur. Results do
 * not matter. With the argument "copies" it makes only those whose user memory tests look at.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/landlock.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-result"

#define COPIES_FD 77
#define BAD_ADDRESS 8L

static void pass_user_memory(void)
{
	static const char binary[] = { 0, 1, 2, 'b', 'i', 'n', (char)0xff };
	char long_name[201] = "/";
	int fd = open("cold", O_RDWR | O_CREAT, 0644);

	memset(long_name + 1, 'n', sizeof(long_name) - 2);
	dup2(fd, COPIES_FD);
	write(fd, "/not/paged/in", 14);
	write(COPIES_FD, binary, sizeof(binary));
	write(COPIES_FD, long_name, 200);
	write(COPIES_FD, "", 0);
	syscall(SYS_write, COPIES_FD, BAD_ADDRESS, 3);
	pwrite(COPIES_FD, "\1\2", 2, 100);
	syscall(SYS_openat, AT_FDCWD, mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0), O_RDONLY, 0);
	syscall(SYS_openat, AT_FDCWD, long_name, O_RDONLY, 0);
	syscall(SYS_openat, AT_FDCWD, BAD_ADDRESS, O_RDONLY | O_CLOEXEC, 0);
	close(open(".", O_TMPFILE | O_RDWR, 0600));
	close(open(".", O_PATH | O_DIRECTORY));
	close(open("cold", O_WRONLY | O_SYNC | O_APPEND));
	close(fd);
}

static void use_files(void)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd = open("file", O_RDWR | O_CREAT, 0600), watcher = inotify_init1(0);
	char text[64];

	inotify_add_watch(watcher, ".", IN_ALL_EVENTS);
	fallocate(fd, 0, 0, 1 << 16);
	memset(mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), 1, 1 << 14);
	fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 4096, 4096);
	fsync(fd);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	pread(fd, text, sizeof(text), 1 << 15);
	fcntl(fd, F_SETLK, &lock);
	flock(fd, LOCK_EX);
	fcntl(fd, F_SETLEASE, F_WRLCK);
	fcntl(fd, F_SETLEASE, F_UNLCK);
	setxattr("file", "user.a", "b", 1, 0);
	getxattr("file", "user.a", text, sizeof(text));
	listxattr("file", text, sizeof(text));
	removexattr("file", "user.a");
	symlink("file", "link");
	(void)readlink("link", text, sizeof(text));
	renameat(AT_FDCWD, "link", AT_FDCWD, "moved");
	unlink("moved");
	truncate("file", 100);
	chmod("file", 0644);
	mount(NULL, "missing", "tmpfs", 0, NULL);
	close(memfd_create("memory", 0));
	close(watcher);
	close(fd);
}

static void use_memory(void)
{
	size_t size = 4 << 20;
	char *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(area, size, MADV_HUGEPAGE);
	area[size / 2] = 1;
	mlock(area, 4096);
	munlock(area, 4096);
	mprotect(area, 4096, PROT_READ);
	madvise(area + size / 2, 4096, MADV_PAGEOUT);
	munmap(mremap(area + 4096, 4096, 8192, MREMAP_MAYMOVE), 8192);
	munmap(area, size);
}

static void *use_timers(void *unused)
{
	struct itimerspec soon = { .it_value.tv_nsec = 1000 };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0), poller = epoll_create1(0);
	struct epoll_event event = { EPOLLIN };

	prctl(PR_SET_NAME, "timers");
	timerfd_settime(timer, 0, &soon, NULL);
	epoll_ctl(poller, EPOLL_CTL_ADD, timer, &event);
	epoll_wait(poller, &event, 1, -1);
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
	return unused;
}

static void use_sockets(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t length = sizeof(address);
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	char text[8];

	(void)bind(server, (struct sockaddr *)&address, length);
	getsockname(server, (struct sockaddr *)&address, &length);
	listen(server, 1);
	if (connect(client, (struct sockaddr *)&address, length) == 0) {
		int peer = accept(server, NULL, NULL);

		send(client, "hello", 5, 0);
		recv(peer, text, sizeof(text), 0);
		close(peer);
	}
	close(client);
	close(server);
}

static void use_queues(void)
{
	struct io_uring_params ring = {};
	long queue = syscall(SYS_mq_open, "queue", O_RDWR | O_CREAT, 0600, NULL);
	char host[64] = "";

	syscall(SYS_mq_timedsend, queue, "\0m", 2, 0, NULL);
	syscall(SYS_mq_unlink, "queue");
	close((int)syscall(SYS_io_uring_setup, 4, &ring));
	close(eventfd(0, 0));
	gethostname(host, sizeof(host) - 1);
	sethostname(host, strlen(host));
}

/* Two nested Landlock domains, in which one file may be read and another may not. */
static void use_sandbox(void)
{
	static const char odd_name[] = "odd =\"'\\\t\xc3\xa9";
	struct landlock_ruleset_attr rules = { LANDLOCK_ACCESS_FS_READ_FILE |
					       LANDLOCK_ACCESS_FS_WRITE_FILE };

	close(open(odd_name, O_WRONLY | O_CREAT, 0600));
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	for (int layer = 0; layer < 2; layer++) {
		struct landlock_path_beneath_attr rule = { rules.handled_access_fs,
							   open(odd_name, O_PATH) };
		long ruleset = syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0);

		syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
		syscall(SYS_landlock_restrict_self, ruleset, 0);
	}
	open(odd_name, O_RDWR);
	open("file", O_RDONLY);
	ptrace(PTRACE_SEIZE, getppid(), 0, 0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	pass_user_memory();
	if (argc > 1 && strcmp(argv[1], "copies") == 0)
		return 0;
	use_files();
	use_memory();
	if (pthread_create(&thread, NULL, use_timers, NULL) == 0)
		pthread_join(thread, NULL);
	use_sockets();
	use_queues();
	if (fork() == 0) {
		use_sandbox();
		_exit(0);
	}
	wait(NULL);
	return 0;
}
