// SPDX-License-Identifier: MIT
#include "record/code_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <xxhash.h>

#include "base/cleanup.h"

#define HOLD_NS (10 * NS_PER_S)
#define RETRY_NS NS_PER_S
#define DELETED_MARK " (deleted)"

static void let_go(struct code_file *file)
{
	close_at_exit(&file->fd);
	close_at_exit(&file->root_fd);
	file->fd = file->root_fd = -1;
}

static void destroy(struct code_file *file)
{
	let_go(file);
	unwind_table_destroy(file->table);
	elf_file_close(&file->elf);
	elf_functions_deinit(&file->functions);
	free((void *)file->identity.path);
	free(file->name);
	free(file);
}

void code_files_deinit(struct code_files *files)
{
	for (struct code_file *file = files->first, *next; file; file = next) {
		next = file->next;
		destroy(file);
	}
	map_deinit(&files->latest);
}

static char *make_name(const char *path)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	const char *end = strstr(name, DELETED_MARK) ?: name + strlen(name);

	return *name ? strndup(name, MIN(strcspn(name, "\n"), (size_t)(end - name))) :
		       strdup("[anon]");
}

static struct code_file *find(struct code_files *files, const struct code_identity *identity,
			      bool anew)
{
	struct map_entry *entry = map_put(
		&files->latest, XXH3_64bits_withSeed(identity->path, strlen(identity->path),
						     key_mix(identity->device, identity->inode)));

	if (!entry || (entry->ptr && !anew))
		return entry ? entry->ptr : NULL;

	struct code_file *file = malloc(sizeof(*file));

	if (!file)
		return NULL;
	*file = (struct code_file){
		.identity = { strdup(identity->path), identity->device, identity->inode },
		.name = make_name(identity->path),
		.next = files->first,
		.fd = -1,
		.root_fd = -1,
	};
	if (file->identity.path && file->name)
		return entry->ptr = files->first = file;
	destroy(file);
	return NULL;
}

struct code_file *code_files_find(struct code_files *files, const struct code_identity *identity)
{
	return find(files, identity, false);
}

/* Two file systems give stat() a device other than the one that a mapping shows. */
static bool is_same_file(const struct code_identity *identity, int fd)
{
	struct statfs system;
	struct stat status;

	if (fstat(fd, &status) || status.st_ino != identity->inode)
		return false;
	return status.st_dev == identity->device ||
	       (!fstatfs(fd, &system) && ((uint32_t)system.f_type == OVERLAYFS_SUPER_MAGIC ||
					  (uint32_t)system.f_type == BTRFS_SUPER_MAGIC));
}

static int open_if_same(const struct code_file *file, int dir_fd, const char *path)
{
	cleanup_close int fd = elf_open_as_user(dir_fd, path);

	return fd >= 0 && is_same_file(&file->identity, fd) ? take_fd(fd) : -1;
}

static int open_root(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/root", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool open_below_root_of(struct code_file *file, uint32_t pid)
{
	cleanup_close int root_fd = open_root(pid);

	file->fd = root_fd < 0 ? -1 : open_if_same(file, root_fd, file->identity.path + 1);
	if (file->fd >= 0)
		file->root_fd = take_fd(root_fd);
	return file->fd >= 0;
}

static bool open_file(struct code_file *file, const struct code_view *view)
{
	char path[80];

	if (file->fd >= 0 || *file->identity.path != '/')
		return file->fd >= 0;
	for (size_t i = 0; i < MAX_VIEWERS && view->pids[i]; i++) {
		if (open_below_root_of(file, view->pids[i]))
			return true;
	}
	file->fd = open_if_same(file, AT_FDCWD, file->identity.path);
	/* This leads even to a deleted file, but takes a privilege. */
	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, view->pids[0],
		 view->start, view->end);
	if (file->fd < 0)
		file->fd = open_if_same(file, AT_FDCWD, path);
	/* /proc shows a chrooted process's paths from outside, yet its debug files lie within. */
	if (file->fd >= 0)
		file->root_fd = open_root(view->pids[0]);
	return file->fd >= 0;
}

/* @file is open. The first call notes how it looks. */
static bool has_changed(struct code_file *file)
{
	const struct stat *first = &file->first_seen;
	struct stat now;

	if (fstat(file->fd, &now))
		return true;
	if (!first->st_mode)
		file->first_seen = now;
	return now.st_size != first->st_size || now.st_mtim.tv_sec != first->st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != first->st_mtim.tv_nsec;
}

static bool is_foreign(const struct code_file *file)
{
	cleanup_close int fd = open_if_same(file, AT_FDCWD, file->identity.path);

	return fd < 0;
}

/* @file has just been opened. The one that was held longest makes room for it. */
static void hold(struct code_files *files, struct code_file *file)
{
	struct code_file **slot = &files->held[files->next_held++ % MAX_HELD_FILES];

	if (*slot && *slot != file)
		let_go(*slot);
	*slot = file;
	file->retry_ns = 0;
	file->expiry_ns = is_foreign(file) ? UINT64_MAX : clock_ns(CLOCK_MONOTONIC) + HOLD_NS;
}

struct code_file *code_files_find_mapped(struct code_files *files,
					 const struct code_identity *identity,
					 const struct code_view *view)
{
	struct code_file *file = find(files, identity, false);

	if (file && file->fd < 0 && open_file(file, view))
		hold(files, file);
	if (!file || file->fd < 0 || !has_changed(file))
		return file;
	let_go(file);
	file = find(files, identity, true);
	if (file && open_file(file, view) && !has_changed(file))
		hold(files, file);
	return file;
}

void code_files_hold_if_foreign(struct code_files *files, struct code_file *file,
				const struct code_view *view)
{
	struct stat status;

	if (file->first_seen.st_mode || *file->identity.path != '/')
		return;
	if (!stat(file->identity.path, &status) && status.st_ino == file->identity.inode &&
	    status.st_dev == file->identity.device)
		file->first_seen = status;
	else if (open_file(file, view) && !has_changed(file))
		hold(files, file);
}

void code_files_expire(struct code_files *files)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	for (size_t i = 0; i < MAX_HELD_FILES; i++) {
		if (files->held[i] && files->held[i]->expiry_ns < now_ns)
			let_go(take_ptr(files->held[i]));
	}
}

/* @ret_root_fd may be NULL. Return: whether *@ret is open. */
static bool open_elf(struct code_file *file, const struct code_view *view, struct elf_file *ret,
		     int *ret_root_fd)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool was_held = file->fd >= 0;

	if (now_ns < file->retry_ns)
		return false;
	/* A 32-bit process has another, which lies lower. */
	if (str_equal(file->identity.path, "[vdso]") &&
	    (sizeof(long) == sizeof(uint32_t) || view->start > UINT32_MAX))
		tcmd_error_destroy(elf_file_open_vdso(ret));
	else if (open_file(file, view) && !has_changed(file))
		tcmd_error_destroy(elf_file_adopt(fcntl(file->fd, F_DUPFD_CLOEXEC, 0),
						  file->identity.path, ret));
	if (ret_root_fd && file->root_fd >= 0)
		*ret_root_fd = fcntl(file->root_fd, F_DUPFD_CLOEXEC, 0);
	if (!was_held)
		let_go(file);
	if (!ret->elf)
		file->retry_ns = now_ns + RETRY_NS;
	return ret->elf;
}

static void keep_headers(const struct elf_file *from, struct elf_file *to)
{
	memcpy(to->build_id, from->build_id, sizeof(to->build_id));
	vec_for_each(segment, &from->segments)
		(void)vec_push(&to->segments, *segment);
}

const struct elf_functions *code_file_functions(struct code_file *file,
						const struct code_view *view, pthread_mutex_t *lock)
{
	if (file->has_functions)
		return &file->functions;

	cleanup_elf_file struct elf_file elf = {};
	cleanup_close int root_fd = -1;

	file->has_functions = open_elf(file, view, &elf, &root_fd);
	if (!file->has_functions)
		return &file->functions;
	if (!file->has_table)
		keep_headers(&elf, &file->elf);
	pthread_mutex_unlock(lock);
	tcmd_error_destroy(elf_functions_load(&file->functions, &elf, root_fd));
	pthread_mutex_lock(lock);
	return &file->functions;
}

struct unwind_table *code_file_unwind_table(struct code_file *file, const struct code_view *view)
{
	if (file->has_table)
		return file->table;

	struct elf_file elf = {};

	file->has_table = open_elf(file, view, &elf, NULL);
	if (!file->has_table)
		return NULL;
	file->table = unwind_table_create(&elf);
	elf_file_stop_reading(&elf);
	elf_file_close(&file->elf);
	file->elf = elf;
	return file->table;
}
