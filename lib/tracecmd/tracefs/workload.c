// SPDX-License-Identifier: MIT
#include "tracefs/workload.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/buf.h"
#include "base/cleanup.h"

#define EXIT_NOT_RUN 127

/* Everything that the child needs, prepared before the fork. */
struct launch {
	char *const *argv;
	const struct passwd *user; /* NULL: the real user */
};

static int take_identity(const struct passwd *user)
{
	uid_t uid = user ? user->pw_uid : getuid();
	gid_t gid = user ? user->pw_gid : getgid();

	if (user && uid != getuid() && initgroups(user->pw_name, gid) < 0)
		return errno;
	if (setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
		return errno;
	if (user && (setenv("HOME", user->pw_dir, 1) < 0 || setenv("USER", user->pw_name, 1) < 0 ||
		     setenv("LOGNAME", user->pw_name, 1) < 0))
		return errno;
	return 0;
}

static int check_executable(const char *path)
{
	struct stat st;

	if (stat(path, &st) < 0 || access(path, X_OK) < 0)
		return errno;
	return S_ISREG(st.st_mode) ? 0 : EACCES;
}

/* Searching PATH now, as execvp() would later, keeps the failed tries out of the trace. */
static int find_program(const char *name, struct buf *path)
{
	const char *dirs = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";
	int verdict = ENOENT;

	if (strchr(name, '/')) {
		buf_add_str(path, name);
		return check_executable(name);
	}
	for (const char *end; *name; dirs = end + 1) {
		end = strchrnul(dirs, ':');
		path->len = 0;
		buf_printf(path, "%.*s%s/%s", (int)(end - dirs), dirs, end == dirs ? "." : "",
			   name);

		int errnum = check_executable(buf_str(path));

		if (!errnum)
			return 0;
		if (errnum == EACCES && access(buf_str(path), F_OK) == 0)
			verdict = EACCES;
		if (!*end)
			break;
	}
	return verdict;
}

/* Signals that were ignored on entry, as under nohup, stay so; these two are the program's doing. */
static void reset_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigaction(number, NULL, &action) == 0 &&
		    (action.sa_handler != SIG_IGN || number == SIGPIPE || number == SIGXFSZ))
			signal(number, SIG_DFL);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Reports an errno through @gate twice: when ready, and if exec fails. */
static _Noreturn void run_child(const struct launch *launch, int gate)
{
	struct buf path = {};
	int errnum = take_identity(launch->user) ?: find_program(launch->argv[0], &path);
	char go;

	reset_signals();
	send(gate, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	if (errnum || TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(EXIT_NOT_RUN);
	execvp(buf_str(&path), launch->argv);
	errnum = errno;
	send(gate, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(EXIT_NOT_RUN);
}

/* The child's next errno, or @at_end if it has closed its side. */
static int receive_errno(int gate, int at_end)
{
	int errnum;

	return TEMP_FAILURE_RETRY(read(gate, &errnum, sizeof(errnum))) == sizeof(errnum) ? errnum :
											   at_end;
}

static struct tcmd_error *fork_held(const struct launch *launch, struct workload *ret)
{
	int gates[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gates) < 0)
		return error_from_errno(errno, "cannot run '%s'", launch->argv[0]);

	pid_t pid = fork();
	int errnum = errno;

	if (pid == 0) {
		close(gates[0]);
		run_child(launch, gates[1]);
	}
	close(gates[1]);
	if (pid < 0) {
		close(gates[0]);
		return error_from_errno(errnum, "cannot run '%s'", launch->argv[0]);
	}
	*ret = (struct workload){ .pid = pid, .gate = gates[0] };
	errnum = receive_errno(ret->gate, ECHILD);
	if (!errnum)
		return NULL;
	workload_abandon(ret);
	return error_from_errno(errnum, "cannot run '%s'", launch->argv[0]);
}

struct tcmd_error *workload_spawn(char *const *argv, const char *user, struct workload *ret)
{
	struct passwd entry, *found = NULL;
	char strings[4096];

	*ret = (struct workload){ .gate = -1 };
	if (user) {
		getpwnam_r(user, &entry, strings, sizeof(strings), &found);
		if (!found)
			return error_new(NOT_FOUND, "no such user '%s'", user);
		if (getuid() != 0 && found->pw_uid != getuid())
			return error_new(PERMISSION, "only root may run a command as '%s'", user);
	}
	return fork_held(&(struct launch){ argv, found }, ret);
}

struct tcmd_error *workload_release(struct workload *workload)
{
	cleanup_close int gate = take_fd(workload->gate);
	int errnum = send(gate, "", 1, MSG_NOSIGNAL) == 1 ? receive_errno(gate, 0) : errno;
	int status;

	if (!errnum)
		return NULL;
	return error_first(error_from_errno(errnum, "cannot run the command"),
			   workload_wait(workload, &status));
}

struct tcmd_error *workload_wait(struct workload *workload, int *status)
{
	if (TEMP_FAILURE_RETRY(waitpid(workload->pid, status, 0)) < 0)
		return error_from_errno(errno, "wait for the command");
	workload->pid = 0;
	return NULL;
}

void workload_abandon(struct workload *workload)
{
	int status;

	if (!workload->pid || workload->gate < 0)
		return;
	/* Closing would not be heard if another child had inherited the gate. */
	shutdown(workload->gate, SHUT_RDWR);
	close(take_fd(workload->gate));
	tcmd_error_destroy(workload_wait(workload, &status));
}
