// SPDX-License-Identifier: MIT
/*
 * A journal file is a row of NUL-terminated strings: the boot id, then for each
 * step its op and path as one string, and its text. Only a reboot can lose what
 * was written, and a reboot resets tracing too, so nothing is synced.
 */
#include "tracefs/journal.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/io.h"
#include "base/vec.h"
#include "tracefs/process.h"

#define MAX_JOURNAL_BYTES (64 * MIB)
#define JOURNAL_PREFIX "journal-"

struct mark {
	size_t offset;
	bool transient;
};

struct journal {
	struct buf text; /* the same bytes as the file */
	VEC(struct mark) steps;
	int dir_fd, fd; /* -1: the journal is in memory only */
	char name[64];
	pid_t guardian;
};

static int open_private_dir(const char *path, bool create)
{
	struct stat st;

	if (create)
		mkdir(path, 0700);

	cleanup_close int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &st) < 0 || st.st_uid != geteuid() || (st.st_mode & 077))
		return -1;
	return take_fd(fd);
}

static int open_journal_dir(bool create)
{
	static const char *const parents[] = { "/run", "/tmp", "/data/local/tmp" };

	for (size_t i = 0; i < ARRAY_SIZE(parents); i++) {
		char path[64];

		snprintf(path, sizeof(path), "%s/tracereel-%u", parents[i], geteuid());

		int fd = open_private_dir(path, create);

		if (fd >= 0)
			return fd;
	}
	return -1;
}

static void lock(int fd, int operation)
{
	while (flock(fd, operation) < 0 && errno == EINTR)
		;
}

static void add_boot_id(struct buf *text)
{
	tcmd_error_destroy(io_read_file("/proc/sys/kernel/random/boot_id", KIB, text));
	buf_add_char(text, '\0');
}

static struct undo_step step_at(const struct journal *journal, const struct mark *mark)
{
	const char *head = journal->text.data + mark->offset;

	return (struct undo_step){ (enum undo_op)head[0], head + 1, head + strlen(head) + 1,
				   mark->transient };
}

static struct tcmd_error *write_from(struct journal *journal, size_t offset)
{
	TRY(buf_error(&journal->text));
	if (journal->fd < 0)
		return NULL;
	return io_pwrite(journal->fd, journal->text.data + offset, journal->text.len - offset,
			 offset, "the undo journal");
}

struct tcmd_error *journal_add(struct journal *journal, const struct undo_step *step)
{
	if (!journal)
		return NULL;

	size_t offset = journal->text.len;

	if (!vec_push(&journal->steps, (struct mark){ offset, step->transient }))
		return error_nomem();
	buf_printf(&journal->text, "%c%s%c%s%c", step->op, step->path, 0, step->text, 0);

	struct tcmd_error *err = write_from(journal, offset);

	if (err)
		journal_cancel(journal);
	return err;
}

void journal_cancel(struct journal *journal)
{
	if (!journal)
		return;
	journal->text.len = journal->steps.items[--journal->steps.count].offset;
	if (journal->fd >= 0)
		TEMP_FAILURE_RETRY(ftruncate(journal->fd, (off_t)journal->text.len));
}

size_t journal_length(const struct journal *journal)
{
	return journal->steps.count;
}

struct tcmd_error *journal_undo(struct journal *journal, size_t kept)
{
	struct tcmd_error *err = NULL;

	while (journal->steps.count > kept) {
		struct undo_step step =
			step_at(journal, &journal->steps.items[journal->steps.count - 1]);

		err = error_first(err, undo_step_run(&step));
		journal_cancel(journal);
	}
	return error_wrap(err, "could not restore the kernel's tracing state");
}

struct tcmd_error *journal_commit(struct journal *journal)
{
	cleanup_buf struct buf kept = {};
	struct tcmd_error *err = NULL;

	vec_for_each(mark, &journal->steps) {
		struct undo_step step = step_at(journal, mark);

		if (step.transient)
			buf_printf(&kept, "%c%s%c%s%c", step.op, step.path, 0, step.text, 0);
	}
	TRY(buf_error(&kept));
	/* Back to the first step in one go: a half-dropped journal would half undo the set-up. */
	if (journal->steps.count) {
		journal->steps.count = 1;
		journal_cancel(journal);
	}
	for (size_t offset = 0; offset < kept.len && !err;) {
		const char *head = kept.data + offset, *text = head + strlen(head) + 1;

		err = journal_add(journal, &(struct undo_step){ (enum undo_op)head[0], head + 1,
								text, true });
		offset = (size_t)(text - kept.data) + strlen(text) + 1;
	}
	return err;
}

/* A step that was cut short had not been acted on. Those of an earlier boot mean nothing. */
static struct tcmd_error *load(struct journal *journal)
{
	cleanup_buf struct buf boot_id = {};
	const char *head, *text;

	TRY(io_read_all(journal->fd, MAX_JOURNAL_BYTES, "the undo journal", &journal->text));
	add_boot_id(&boot_id);

	struct bytes in = bytes_over(journal->text.data, journal->text.len, false, "journal");

	if (!bytes_cstr(&in, &head) || !str_equal(head, buf_str(&boot_id)))
		return NULL;
	while (bytes_cstr(&in, &head) && *head && bytes_cstr(&in, &text))
		if (!vec_push(&journal->steps,
			      (struct mark){ (size_t)(head - journal->text.data) }))
			return error_nomem();
	return NULL;
}

/* Undoes the journal @name if its owner is dead. The caller holds the directory's lock. */
static void recover_one(int dir_fd, const char *name, const struct tcmd_observer *observer)
{
	cleanup_close int fd = openat(dir_fd, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	struct journal journal = { .fd = fd };

	if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) < 0)
		return;

	cleanup_error struct tcmd_error *err = load(&journal);

	if (journal.steps.count)
		notice_warning(observer,
			       "undoing the tracing set-up left by process %ld, which was killed",
			       strtol(name + strlen(JOURNAL_PREFIX), NULL, 10));
	err = error_first(err, journal_undo(&journal, 0));
	if (err)
		notice_warning(observer, "%s", tcmd_error_message(err));
	unlinkat(dir_fd, name, 0);
	buf_deinit(&journal.text);
	vec_deinit(&journal.steps);
}

void journal_recover(const struct tcmd_observer *observer)
{
	int dir_fd = open_journal_dir(false);
	DIR *dir = dir_fd < 0 ? NULL : fdopendir(dir_fd);

	if (!dir) {
		close_at_exit(&dir_fd);
		return;
	}
	lock(dir_fd, LOCK_EX);
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (str_has_prefix(entry->d_name, JOURNAL_PREFIX))
			recover_one(dir_fd, entry->d_name, observer);
	closedir(dir);
}

static _Noreturn void guard(const struct journal *journal)
{
	sigset_t all;

	/* Survive signals sent to the owner's group, terminal, name or user. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "tracereel-guard");
	if (setresuid(geteuid(), geteuid(), geteuid()) < 0)
		_exit(1);

	/* A descriptor of its own, since an inherited one would share the owner's lock. */
	int fd = openat(journal->dir_fd, journal->name, O_RDONLY | O_NOFOLLOW);

	process_close_all_but(fd);
	lock(fd, LOCK_SH);
	journal_recover(NULL);
	_exit(0);
}

static struct tcmd_error *create_file(struct journal *journal)
{
	snprintf(journal->name, sizeof(journal->name), JOURNAL_PREFIX "%d-%llu", getpid(),
		 (unsigned long long)clock_ns(CLOCK_MONOTONIC));
	/* Between creation and locking it would look abandoned. */
	lock(journal->dir_fd, LOCK_EX);
	journal->fd = openat(journal->dir_fd, journal->name,
			     O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);

	int errnum = errno;

	if (journal->fd >= 0)
		lock(journal->fd, LOCK_EX);
	lock(journal->dir_fd, LOCK_UN);
	if (journal->fd < 0)
		return error_from_errno(errnum, "create the undo journal");
	TRY(write_from(journal, 0));

	journal->guardian = fork();
	if (journal->guardian == 0)
		guard(journal);
	return journal->guardian < 0 ? error_from_errno(errno, "start the guardian") : NULL;
}

static void remove_file(struct journal *journal)
{
	if (journal->fd >= 0) {
		unlinkat(journal->dir_fd, journal->name, 0);
		/* A forked copy of the descriptor would otherwise keep the guardian waiting. */
		lock(journal->fd, LOCK_UN);
		close(take_fd(journal->fd));
	}
	if (journal->guardian > 0)
		TEMP_FAILURE_RETRY(waitpid(journal->guardian, NULL, 0));
	journal->guardian = 0;
}

struct tcmd_error *journal_open(const struct tcmd_observer *observer, struct journal **ret)
{
	struct journal *journal = calloc(1, sizeof(*journal));

	if (!journal)
		return error_nomem();
	add_boot_id(&journal->text);
	journal->fd = -1;
	journal->dir_fd = open_journal_dir(true);

	cleanup_error struct tcmd_error *err =
		journal->dir_fd < 0 ? error_new(OS, "no private directory in /run or /tmp") :
				      create_file(journal);

	if (err) {
		notice_warning(observer, "%s; if this process is killed, run `trace-cmd reset`",
			       tcmd_error_message(err));
		remove_file(journal);
	}
	*ret = journal;
	return NULL;
}

struct tcmd_error *journal_close(struct journal *journal)
{
	if (!journal)
		return NULL;

	struct tcmd_error *err = journal_undo(journal, 0);

	remove_file(journal);
	close_at_exit(&journal->dir_fd);
	buf_deinit(&journal->text);
	vec_deinit(&journal->steps);
	free(journal);
	return err;
}
