// SPDX-License-Identifier: MIT
#include "net/vm/fifos.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/opts.h"
#include "net/address.h"
#include "private/net.h"
#include "trace-dat/meta/bounds.h"

#define STATE_DIR "/var/lib/trace-cmd"
#define GUESTS_DIR STATE_DIR "/virt"
#define CHANNEL "trace-pipe-cpu%u"
#define DEFAULT_MODE 0660
#define DIRECTORY_MODE 0750
#define MAX_OUTPUT_BYTES (64 * KIB)
#define MAX_STALE_READS 4096

int net_fifo_open_in_guest(uint32_t cpu)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/dev/virtio-ports/" CHANNEL, cpu);
	return open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
}

int net_fifo_open_on_host(const char *guest, uint32_t cpu)
{
	char path[PATH_MAX], stale[PIPE_BUF];

	snprintf(path, sizeof(path), GUESTS_DIR "/%s/" CHANNEL ".out", guest, cpu);

	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	for (int i = 0; fd >= 0 && i < MAX_STALE_READS && read(fd, stale, sizeof(stale)) > 0; i++)
		;
	return fd;
}

/* Runs virsh with @input, which fits a pipe, and gathers what it prints. */
static struct tcmd_error *run_virsh(const char *const *argv, const char *input, struct buf *output)
{
	posix_spawn_file_actions_t actions;
	int in[2], out[2], status = 0;
	pid_t pid;

	if (pipe2(in, O_CLOEXEC))
		return error_from_errno(errno, "cannot create a pipe");

	cleanup_close int child_in = in[0];
	struct tcmd_error *err = io_write(in[1], input, strlen(input), "virsh's input");

	close(in[1]);
	TRY(err);
	if (pipe2(out, O_CLOEXEC))
		return error_from_errno(errno, "cannot create a pipe");

	cleanup_close int from_child = out[0];

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, child_in, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out[1], STDERR_FILENO);

	int code = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(out[1]);
	if (code)
		return error_from_errno(code, "cannot run virsh");
	err = io_read_all(from_child, MAX_OUTPUT_BYTES, "virsh's output", output);
	close(take_fd(from_child));
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (!err && status)
		err = error_new(OTHER, "virsh %s failed: %.*s", argv[1],
				(int)strcspn(buf_str(output), "\n"), buf_str(output));
	return err;
}

static struct tcmd_error *ask_for_cpus(const char *guest, unsigned int *ret)
{
	const char *const argv[] = { "virsh", "vcpucount", "--maximum", "--config", guest, NULL };
	cleanup_buf struct buf output = {};

	TRY(error_wrap(run_virsh(argv, "", &output), "the number of CPUs (-c) is not given"));
	*ret = strtoul(buf_str(&output), NULL, 10);
	return NULL;
}

static struct tcmd_error *attach_channel(const char *guest, unsigned int cpu)
{
	const char *const argv[] = {
		"virsh", "attach-device", "--config", guest, "/dev/stdin", NULL
	};
	cleanup_buf struct buf device = {};
	cleanup_buf struct buf output = {};

	buf_printf(&device,
		   "<channel type='pipe'>\n"
		   "  <source path='" GUESTS_DIR "/%s/" CHANNEL "'/>\n"
		   "  <target type='virtio' name='" CHANNEL "'/>\n"
		   "</channel>\n",
		   guest, cpu, cpu);
	return run_virsh(argv, buf_str(&device), &output);
}

static struct tcmd_error *make_directory(const char *path, gid_t group)
{
	if ((mkdir(path, DIRECTORY_MODE) && errno != EEXIST) || chown(path, (uid_t)-1, group))
		return error_from_errno(errno, "cannot create %s", path);
	return NULL;
}

static struct tcmd_error *make_fifo(const char *path, mode_t mode, gid_t group)
{
	struct stat status;

	if ((mkfifo(path, 0) && errno != EEXIST) || lstat(path, &status))
		return error_from_errno(errno, "cannot create %s", path);
	if (!S_ISFIFO(status.st_mode))
		return error_new(OTHER, "%s exists and is not a FIFO", path);
	if (chown(path, (uid_t)-1, group) || chmod(path, mode))
		return error_from_errno(errno, "cannot set the rights of %s", path);
	return NULL;
}

static struct tcmd_error *make_fifos(const char *guest, const struct tcmd_guest_fifos_opts *opts,
				     gid_t group)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), GUESTS_DIR "/%s", guest);
	TRY(make_directory(STATE_DIR, group));
	TRY(make_directory(GUESTS_DIR, group));
	TRY(make_directory(path, group));
	for (unsigned int i = 0; i < 2 * opts->cpus; i++) {
		snprintf(path, sizeof(path), GUESTS_DIR "/%s/" CHANNEL ".%s", guest, i / 2,
			 i % 2 ? "out" : "in");
		TRY(make_fifo(path, opts->mode ?: DEFAULT_MODE, group));
	}
	return NULL;
}

struct tcmd_error *tcmd_guest_fifos_create(const char *name,
					   const struct tcmd_guest_fifos_opts *given)
{
	struct tcmd_guest_fifos_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	if (!*name || strchr(".-", *name) || strpbrk(name, "/'<>&") || strlen(name) > NAME_MAX)
		return error_new(INVALID, "'%s' cannot be the name of a guest", name);

	const struct group *group = opts.group ? getgrnam(opts.group) : NULL;
	gid_t group_id = group ? group->gr_gid : (gid_t)-1;

	if (opts.group && !group)
		return error_new(NOT_FOUND, "there is no group '%s'", opts.group);
	if (!opts.cpus)
		TRY(ask_for_cpus(name, &opts.cpus));
	if (!opts.cpus || opts.cpus > DAT_MAX_CPUS)
		return error_new(INVALID, "a guest has 1 to %u CPUs, not %u", DAT_MAX_CPUS,
				 opts.cpus);

	TRY(make_fifos(name, &opts, group_id));
	notice_info(opts.observer, "the FIFOs for %u CPUs are in " GUESTS_DIR "/%s", opts.cpus,
		    name);
	for (unsigned int cpu = 0; opts.attach && cpu < opts.cpus; cpu++)
		TRY(attach_channel(name, cpu));
	return NULL;
}
