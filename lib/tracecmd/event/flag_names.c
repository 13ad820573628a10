/* SPDX-License-Identifier: MIT */
#include "event/flag_names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"

/* clang-format off */
#define BIT(name) { #name, (uint32_t)(name), (uint32_t)(name) }
#define FIELD(name, mask) { #name, name, mask }
#define AT(name, bits) { #name, bits, bits }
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

/* The last four are those that differ between the architectures of event/arch.h. */
#define OPEN_NAMES(direct, largefile, directory, nofollow)                                      \
	FIELD(O_RDONLY, O_ACCMODE), FIELD(O_WRONLY, O_ACCMODE), FIELD(O_RDWR, O_ACCMODE),       \
		BIT(O_CREAT), BIT(O_EXCL), BIT(O_NOCTTY), BIT(O_TRUNC), BIT(O_APPEND),          \
		BIT(O_NONBLOCK), BIT(O_SYNC), BIT(O_DSYNC), BIT(O_ASYNC), AT(O_DIRECT, direct), \
		AT(O_LARGEFILE, largefile),                                                     \
		AT(O_TMPFILE, (O_TMPFILE & ~O_DIRECTORY) | (directory)),                        \
		AT(O_DIRECTORY, directory), AT(O_NOFOLLOW, nofollow), BIT(O_NOATIME),           \
		BIT(O_CLOEXEC), BIT(O_PATH)

/* To the C library of a 64-bit machine, O_LARGEFILE is 0. */
#define HOST_LARGEFILE (O_DIRECTORY != 040000 ? 0100000 : O_DIRECT == 0200000 ? 0400000 : 0200000)

static const struct flag_name open_names[] = {
	OPEN_NAMES(O_DIRECT, O_LARGEFILE ? O_LARGEFILE : HOST_LARGEFILE, O_DIRECTORY, O_NOFOLLOW),
};
static const struct flag_name generic_open_names[] = {
	OPEN_NAMES(040000, 0100000, 0200000, 0400000),
};
static const struct flag_name arm_open_names[] = {
	OPEN_NAMES(0200000, 0400000, 040000, 0100000),
};
static const struct flag_name powerpc_open_names[] = {
	OPEN_NAMES(0400000, 0200000, 040000, 0100000),
};

static const struct flag_name dirfd_names[] = {
	VALUE(AT_FDCWD),
};

static const struct flag_name prot_names[] = {
	VALUE(PROT_NONE), BIT(PROT_READ),      BIT(PROT_WRITE),
	BIT(PROT_EXEC),	  BIT(PROT_GROWSDOWN), BIT(PROT_GROWSUP),
};

#define MMAP_NAMES(locked, noreserve)                                                     \
	FIELD(MAP_SHARED, MAP_TYPE), FIELD(MAP_PRIVATE, MAP_TYPE),                        \
		FIELD(MAP_SHARED_VALIDATE, MAP_TYPE), BIT(MAP_FIXED), BIT(MAP_ANONYMOUS), \
		BIT(MAP_GROWSDOWN), BIT(MAP_DENYWRITE), BIT(MAP_EXECUTABLE),              \
		AT(MAP_LOCKED, locked), AT(MAP_NORESERVE, noreserve), BIT(MAP_POPULATE),  \
		BIT(MAP_NONBLOCK), BIT(MAP_STACK), BIT(MAP_HUGETLB), BIT(MAP_FIXED_NOREPLACE)

static const struct flag_name mmap_names[] = { MMAP_NAMES(MAP_LOCKED, MAP_NORESERVE) };
static const struct flag_name generic_mmap_names[] = { MMAP_NAMES(0x2000, 0x4000) };
static const struct flag_name powerpc_mmap_names[] = { MMAP_NAMES(0x80, 0x40) };

static const struct flag_name signal_names[] = {
	VALUE(SIGHUP),	VALUE(SIGINT),	 VALUE(SIGQUIT), VALUE(SIGILL),	 VALUE(SIGTRAP),
	VALUE(SIGABRT), VALUE(SIGBUS),	 VALUE(SIGFPE),	 VALUE(SIGKILL), VALUE(SIGUSR1),
	VALUE(SIGSEGV), VALUE(SIGUSR2),	 VALUE(SIGPIPE), VALUE(SIGALRM), VALUE(SIGTERM),
	VALUE(SIGCHLD), VALUE(SIGCONT),	 VALUE(SIGSTOP), VALUE(SIGTSTP), VALUE(SIGTTIN),
	VALUE(SIGTTOU), VALUE(SIGURG),	 VALUE(SIGXCPU), VALUE(SIGXFSZ), VALUE(SIGVTALRM),
	VALUE(SIGPROF), VALUE(SIGWINCH), VALUE(SIGIO),	 VALUE(SIGPWR),	 VALUE(SIGSYS),
};

static const struct flag_name descriptor_names[] = {
	BIT(O_NONBLOCK),
	BIT(O_CLOEXEC),
};

static const struct flag_name access_names[] = {
	VALUE(F_OK),
	BIT(R_OK),
	BIT(W_OK),
	BIT(X_OK),
};

static const struct flag_name at_names[] = {
	BIT(AT_SYMLINK_NOFOLLOW), BIT(AT_SYMLINK_FOLLOW),  BIT(AT_NO_AUTOMOUNT), BIT(AT_EMPTY_PATH),
	BIT(AT_STATX_FORCE_SYNC), BIT(AT_STATX_DONT_SYNC), BIT(AT_RECURSIVE),
};

static const struct flag_name access_at_names[] = {
	BIT(AT_SYMLINK_NOFOLLOW),
	BIT(AT_EACCESS),
	BIT(AT_EMPTY_PATH),
};

static const struct flag_name unlink_at_names[] = {
	BIT(AT_REMOVEDIR),
};

static const struct flag_name rename_names[] = {
	BIT(RENAME_NOREPLACE),
	BIT(RENAME_EXCHANGE),
	BIT(RENAME_WHITEOUT),
};

static const struct flag_name seek_names[] = {
	VALUE(SEEK_SET), VALUE(SEEK_CUR), VALUE(SEEK_END), VALUE(SEEK_DATA), VALUE(SEEK_HOLE),
};

/* The C library's numbers for the last three depend on its width of offsets. */
static const struct flag_name fcntl_names[] = {
	VALUE(F_DUPFD),
	VALUE(F_GETFD),
	VALUE(F_SETFD),
	VALUE(F_GETFL),
	VALUE(F_SETFL),
	VALUE(F_SETOWN),
	VALUE(F_GETOWN),
	VALUE(F_OFD_GETLK),
	VALUE(F_OFD_SETLK),
	VALUE(F_OFD_SETLKW),
	VALUE(F_SETLEASE),
	VALUE(F_GETLEASE),
	VALUE(F_NOTIFY),
	VALUE(F_DUPFD_CLOEXEC),
	VALUE(F_SETPIPE_SZ),
	VALUE(F_GETPIPE_SZ),
	VALUE(F_ADD_SEALS),
	VALUE(F_GET_SEALS),
	{ "F_GETLK", 5, UINT64_MAX },
	{ "F_SETLK", 6, UINT64_MAX },
	{ "F_SETLKW", 7, UINT64_MAX },
};

static const struct flag_name flock_names[] = {
	BIT(LOCK_SH),
	BIT(LOCK_EX),
	BIT(LOCK_NB),
	BIT(LOCK_UN),
};

static const struct flag_name mount_names[] = {
	BIT(MS_RDONLY),	     BIT(MS_NOSUID),	 BIT(MS_NODEV),	      BIT(MS_NOEXEC),
	BIT(MS_SYNCHRONOUS), BIT(MS_REMOUNT),	 BIT(MS_DIRSYNC),     BIT(MS_NOATIME),
	BIT(MS_NODIRATIME),  BIT(MS_BIND),	 BIT(MS_MOVE),	      BIT(MS_REC),
	BIT(MS_SILENT),	     BIT(MS_UNBINDABLE), BIT(MS_PRIVATE),     BIT(MS_SLAVE),
	BIT(MS_SHARED),	     BIT(MS_RELATIME),	 BIT(MS_STRICTATIME), BIT(MS_LAZYTIME),
};

static const struct flag_name futex_names[] = {
	FIELD(FUTEX_WAIT, 0x7f),
	FIELD(FUTEX_WAKE, 0x7f),
	FIELD(FUTEX_REQUEUE, 0x7f),
	FIELD(FUTEX_CMP_REQUEUE, 0x7f),
	FIELD(FUTEX_WAKE_OP, 0x7f),
	FIELD(FUTEX_LOCK_PI, 0x7f),
	FIELD(FUTEX_UNLOCK_PI, 0x7f),
	FIELD(FUTEX_TRYLOCK_PI, 0x7f),
	FIELD(FUTEX_WAIT_BITSET, 0x7f),
	FIELD(FUTEX_WAKE_BITSET, 0x7f),
	FIELD(FUTEX_WAIT_REQUEUE_PI, 0x7f),
	FIELD(FUTEX_CMP_REQUEUE_PI, 0x7f),
	BIT(FUTEX_PRIVATE_FLAG),
	BIT(FUTEX_CLOCK_REALTIME),
};

static const struct flag_name clock_names[] = {
	VALUE(CLOCK_REALTIME),		VALUE(CLOCK_MONOTONIC),	    VALUE(CLOCK_PROCESS_CPUTIME_ID),
	VALUE(CLOCK_THREAD_CPUTIME_ID), VALUE(CLOCK_MONOTONIC_RAW), VALUE(CLOCK_REALTIME_COARSE),
	VALUE(CLOCK_MONOTONIC_COARSE),	VALUE(CLOCK_BOOTTIME),	    VALUE(CLOCK_TAI),
};

static const struct flag_name family_names[] = {
	VALUE(AF_UNSPEC),    VALUE(AF_UNIX),   VALUE(AF_INET),	VALUE(AF_INET6),
	VALUE(AF_NETLINK),   VALUE(AF_PACKET), VALUE(AF_CAN),	VALUE(AF_TIPC),
	VALUE(AF_BLUETOOTH), VALUE(AF_ALG),    VALUE(AF_VSOCK), VALUE(AF_XDP),
};

static const struct flag_name socket_names[] = {
	FIELD(SOCK_STREAM, 0xf), FIELD(SOCK_DGRAM, 0xf),     FIELD(SOCK_RAW, 0xf),
	FIELD(SOCK_RDM, 0xf),	 FIELD(SOCK_SEQPACKET, 0xf), FIELD(SOCK_PACKET, 0xf),
	BIT(SOCK_CLOEXEC),	 BIT(SOCK_NONBLOCK),
};

static const struct flag_name accept_names[] = {
	BIT(SOCK_CLOEXEC),
	BIT(SOCK_NONBLOCK),
};

static const struct flag_name level_names[] = {
	VALUE(SOL_IP),	 VALUE(SOL_SOCKET), VALUE(SOL_TCP),	VALUE(SOL_UDP),
	VALUE(SOL_IPV6), VALUE(SOL_PACKET), VALUE(SOL_NETLINK), VALUE(SOL_TLS),
};

static const struct flag_name shutdown_names[] = {
	VALUE(SHUT_RD),
	VALUE(SHUT_WR),
	VALUE(SHUT_RDWR),
};

static const struct flag_name message_names[] = {
	BIT(MSG_OOB),	     BIT(MSG_PEEK),	BIT(MSG_DONTROUTE), BIT(MSG_CTRUNC),
	BIT(MSG_TRUNC),	     BIT(MSG_DONTWAIT), BIT(MSG_EOR),	    BIT(MSG_WAITALL),
	BIT(MSG_CONFIRM),    BIT(MSG_ERRQUEUE), BIT(MSG_NOSIGNAL),  BIT(MSG_MORE),
	BIT(MSG_WAITFORONE), BIT(MSG_ZEROCOPY), BIT(MSG_FASTOPEN),  BIT(MSG_CMSG_CLOEXEC),
};

static const struct flag_name clone_names[] = {
	BIT(CLONE_VM),
	BIT(CLONE_FS),
	BIT(CLONE_FILES),
	BIT(CLONE_SIGHAND),
	BIT(CLONE_PIDFD),
	BIT(CLONE_PTRACE),
	BIT(CLONE_VFORK),
	BIT(CLONE_PARENT),
	BIT(CLONE_THREAD),
	BIT(CLONE_NEWNS),
	BIT(CLONE_SYSVSEM),
	BIT(CLONE_SETTLS),
	BIT(CLONE_PARENT_SETTID),
	BIT(CLONE_CHILD_CLEARTID),
	BIT(CLONE_UNTRACED),
	BIT(CLONE_CHILD_SETTID),
	BIT(CLONE_NEWCGROUP),
	BIT(CLONE_NEWUTS),
	BIT(CLONE_NEWIPC),
	BIT(CLONE_NEWUSER),
	BIT(CLONE_NEWPID),
	BIT(CLONE_NEWNET),
	BIT(CLONE_IO),
	FIELD(SIGCHLD, CSIGNAL),
};

static const struct flag_name wait_names[] = {
	BIT(WNOHANG), BIT(WSTOPPED),	BIT(WEXITED), BIT(WCONTINUED),
	BIT(WNOWAIT), BIT(__WNOTHREAD), BIT(__WALL),  BIT(__WCLONE),
};

static const struct flag_name sigmask_names[] = {
	VALUE(SIG_BLOCK),
	VALUE(SIG_UNBLOCK),
	VALUE(SIG_SETMASK),
};

static const struct flag_table tables[] = {
	TABLE(poll, false),	 TABLE(epoll, false),	TABLE(epoll_ctl, true),
	TABLE(open, false),	 TABLE(dirfd, true),	TABLE(prot, false),
	TABLE(mmap, false),	 TABLE(signal, true),	TABLE(descriptor, false),
	TABLE(access, false),	 TABLE(at, false),	TABLE(access_at, false),
	TABLE(unlink_at, false), TABLE(rename, false),	TABLE(seek, true),
	TABLE(fcntl, true),	 TABLE(flock, false),	TABLE(mount, false),
	TABLE(futex, false),	 TABLE(clock, true),	TABLE(family, true),
	TABLE(socket, false),	 TABLE(accept, false),	TABLE(level, true),
	TABLE(shutdown, true),	 TABLE(message, false), TABLE(clone, false),
	TABLE(wait, false),	 TABLE(sigmask, true),
};

/* The others are the same on all the architectures that are known. */
static const struct flag_table open_tables[] = { TABLE(generic_open, false), TABLE(arm_open, false),
						 TABLE(powerpc_open, false) };
static const struct flag_table mmap_tables[] = { TABLE(generic_mmap, false),
						 TABLE(powerpc_mmap, false) };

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

const struct flag_table *flag_names_on(enum arch arch, const char *name)
{
	if (arch == ARCH_UNKNOWN)
		return NULL;
	if (str_equal(name, "open"))
		return &open_tables[arch == ARCH_ARM ? 1 : arch == ARCH_POWERPC ? 2 : 0];
	if (str_equal(name, "mmap"))
		return &mmap_tables[arch == ARCH_POWERPC];
	return flag_names_find(name);
}

bool flag_names_print(const struct flag_name *names, size_t count, uint64_t number,
		      unsigned int bits, struct buf *out)
{
	uint64_t all = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX, named = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t mask = names[i].mask & all;

		if (!mask || (mask & named) || (number & mask) != (names[i].value & mask))
			continue;
		if (named)
			buf_add_char(out, '|');
		buf_add_str(out, names[i].name);
		named |= mask;
	}
	if (named && (number & all & ~named))
		buf_printf(out, "|0x%" PRIx64, number & all & ~named);
	return named;
}

static const char *const kernel_errnos[] = {
	"ERESTARTSYS",		 "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD",
	"ERESTART_RESTARTBLOCK", "EPROBE_DEFER",   "EOPENSTALE",     "ENOPARAM",
};

const char *flag_names_errno(uint64_t number)
{
	if (number < FLAG_NAMES_FIRST_KERNEL_ERRNO)
		return number ? strerrorname_np((int)number) : NULL;
	number -= FLAG_NAMES_FIRST_KERNEL_ERRNO;
	return number < ARRAY_SIZE(kernel_errnos) ? kernel_errnos[number] : NULL;
}
