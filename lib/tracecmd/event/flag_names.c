/* SPDX-License-Identifier: MIT */
#include "event/flag_names.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/util.h"

/* clang-format off */
#define BIT(name) { #name, (uint32_t)(name), (uint32_t)(name) }
#define FIELD(name, mask) { #name, name, mask }
#define VALUE(name) { #name, (uint64_t)(name), UINT64_MAX }
#define TABLE(name, exclusive) { #name, name##_names, ARRAY_SIZE(name##_names), exclusive }
/* clang-format on */

static const struct flag_name poll_names[] = {
	BIT(POLLIN),	 BIT(POLLPRI),	  BIT(POLLOUT),	   BIT(POLLERR),
	BIT(POLLHUP),	 BIT(POLLNVAL),	  BIT(POLLRDNORM), BIT(POLLRDBAND),
	BIT(POLLWRNORM), BIT(POLLWRBAND), BIT(POLLMSG),	   BIT(POLLRDHUP),
};

static const struct flag_name epoll_names[] = {
	BIT(EPOLLIN),	  BIT(EPOLLPRI),       BIT(EPOLLOUT),	 BIT(EPOLLERR),	    BIT(EPOLLHUP),
	BIT(EPOLLRDNORM), BIT(EPOLLRDBAND),    BIT(EPOLLWRNORM), BIT(EPOLLWRBAND),  BIT(EPOLLMSG),
	BIT(EPOLLRDHUP),  BIT(EPOLLEXCLUSIVE), BIT(EPOLLWAKEUP), BIT(EPOLLONESHOT), BIT(EPOLLET),
};

static const struct flag_name epoll_ctl_names[] = {
	VALUE(EPOLL_CTL_ADD),
	VALUE(EPOLL_CTL_DEL),
	VALUE(EPOLL_CTL_MOD),
};

static const struct flag_name open_names[] = {
	FIELD(O_RDONLY, O_ACCMODE),
	FIELD(O_WRONLY, O_ACCMODE),
	FIELD(O_RDWR, O_ACCMODE),
	BIT(O_CREAT),
	BIT(O_EXCL),
	BIT(O_NOCTTY),
	BIT(O_TRUNC),
	BIT(O_APPEND),
	BIT(O_NONBLOCK),
	BIT(O_SYNC),
	BIT(O_DSYNC),
	BIT(O_ASYNC),
	BIT(O_DIRECT),
	BIT(O_TMPFILE),
	BIT(O_DIRECTORY),
	BIT(O_NOFOLLOW),
	BIT(O_NOATIME),
	BIT(O_CLOEXEC),
	BIT(O_PATH),
};

static const struct flag_name dirfd_names[] = {
	VALUE(AT_FDCWD),
};

static const struct flag_name prot_names[] = {
	VALUE(PROT_NONE), BIT(PROT_READ),      BIT(PROT_WRITE),
	BIT(PROT_EXEC),	  BIT(PROT_GROWSDOWN), BIT(PROT_GROWSUP),
};

static const struct flag_name mmap_names[] = {
	FIELD(MAP_SHARED, MAP_TYPE),
	FIELD(MAP_PRIVATE, MAP_TYPE),
	FIELD(MAP_SHARED_VALIDATE, MAP_TYPE),
	BIT(MAP_FIXED),
	BIT(MAP_ANONYMOUS),
	BIT(MAP_GROWSDOWN),
	BIT(MAP_DENYWRITE),
	BIT(MAP_EXECUTABLE),
	BIT(MAP_LOCKED),
	BIT(MAP_NORESERVE),
	BIT(MAP_POPULATE),
	BIT(MAP_NONBLOCK),
	BIT(MAP_STACK),
	BIT(MAP_HUGETLB),
	BIT(MAP_FIXED_NOREPLACE),
};

static const struct flag_name signal_names[] = {
	VALUE(SIGHUP),	VALUE(SIGINT),	 VALUE(SIGQUIT), VALUE(SIGILL),	 VALUE(SIGTRAP),
	VALUE(SIGABRT), VALUE(SIGBUS),	 VALUE(SIGFPE),	 VALUE(SIGKILL), VALUE(SIGUSR1),
	VALUE(SIGSEGV), VALUE(SIGUSR2),	 VALUE(SIGPIPE), VALUE(SIGALRM), VALUE(SIGTERM),
	VALUE(SIGCHLD), VALUE(SIGCONT),	 VALUE(SIGSTOP), VALUE(SIGTSTP), VALUE(SIGTTIN),
	VALUE(SIGTTOU), VALUE(SIGURG),	 VALUE(SIGXCPU), VALUE(SIGXFSZ), VALUE(SIGVTALRM),
	VALUE(SIGPROF), VALUE(SIGWINCH), VALUE(SIGIO),	 VALUE(SIGPWR),	 VALUE(SIGSYS),
};

static const struct flag_table tables[] = {
	TABLE(poll, false), TABLE(epoll, false), TABLE(epoll_ctl, true), TABLE(open, false),
	TABLE(dirfd, true), TABLE(prot, false),	 TABLE(mmap, false),	 TABLE(signal, true),
};

const struct flag_table *flag_names_at(size_t index)
{
	return index < ARRAY_SIZE(tables) ? &tables[index] : NULL;
}

const struct flag_table *flag_names_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (str_equal(tables[i].name, name))
			return &tables[i];
	}
	return NULL;
}

/* These never reach a program, but a probe sees them. */
#define FIRST_KERNEL_ERRNO 512
static const char *const kernel_errnos[] = {
	"ERESTARTSYS",		 "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD",
	"ERESTART_RESTARTBLOCK", "EPROBE_DEFER",   "EOPENSTALE",     "ENOPARAM",
};

const char *flag_names_errno(uint64_t number)
{
	if (number < FIRST_KERNEL_ERRNO)
		return number ? strerrorname_np((int)number) : NULL;
	number -= FIRST_KERNEL_ERRNO;
	return number < ARRAY_SIZE(kernel_errnos) ? kernel_errnos[number] : NULL;
}
