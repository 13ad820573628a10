// SPDX-License-Identifier: MIT
#include "net/listen/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/cleanup.h"
#include "base/io.h"

/* Creating or copying a file takes several times its metadata in memory. */
#define PLACES_AT_A_GATE 4

DEFINE_CLEANUP(DIR *, closedir)

static const char *prefix_of(const struct net_folder *folder)
{
	return folder->stem + strlen(folder->directory) + 1;
}

static uint64_t measure(const struct net_folder *folder)
{
	cleanup_with(closedir) DIR *directory = opendir(folder->directory);
	const char *prefix = prefix_of(folder);
	uint64_t bytes = 0;

	for (struct dirent *entry; directory && (entry = readdir(directory));) {
		struct stat status;

		if (str_has_prefix(entry->d_name, prefix) && entry->d_name[strlen(prefix)] == '.' &&
		    !fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
			bytes += status.st_size;
	}
	return bytes;
}

static struct tcmd_error *charge(void *context, uint64_t bytes)
{
	struct net_folder *folder = context;

	pthread_mutex_lock(&folder->lock);
	/* Files may have been taken away since they were counted. */
	if (folder->used_bytes + bytes > folder->max_bytes)
		folder->used_bytes = measure(folder);

	bool fits = folder->used_bytes + bytes <= folder->max_bytes;

	if (fits)
		folder->used_bytes += bytes;
	pthread_mutex_unlock(&folder->lock);
	if (fits)
		return NULL;
	return error_new(LIMIT,
			 "the listener's files have reached the limit of %llu bytes (--max-disk)",
			 (unsigned long long)folder->max_bytes);
}

struct tcmd_error *net_folder_open(struct net_folder *folder, const struct tcmd_listener_opts *opts)
{
	const char *prefix = opts->prefix ?: "trace";
	const char *slash = strrchr(prefix, '/');
	cleanup_free char *directory = NULL;

	*folder =
		(struct net_folder){ .numeric = opts->numeric, .max_bytes = opts->max_disk_bytes };
	pthread_mutex_init(&folder->lock, NULL);
	sem_init(&folder->meta_gate, 0, PLACES_AT_A_GATE);
	sem_init(&folder->store_gate, 0, PLACES_AT_A_GATE);

	TRY(net_output_check_settings());

	/* As in stock, the prefix may lead to another directory. */
	TRY(net_format(&directory, "%s%s%.*s",
		       *prefix == '/'  ? "" :
		       opts->directory ?:
					 ".",
		       slash ? "/" : "", slash ? (int)(slash - prefix) : 0, prefix));
	folder->directory = realpath(directory, NULL);
	if (!folder->directory)
		return error_from_errno(errno, "cannot write files in %s", directory);
	TRY(net_format(&folder->stem, "%s/.", folder->directory));
	if (access(folder->stem, W_OK | X_OK))
		return error_from_errno(errno, "cannot write files in %s", directory);
	free(take_ptr(folder->stem));
	TRY(net_format(&folder->stem, "%s/%s", folder->directory, slash ? slash + 1 : prefix));
	folder->used_bytes = folder->max_bytes ? measure(folder) : 0;
	return NULL;
}

void net_folder_close(struct net_folder *folder)
{
	pthread_mutex_destroy(&folder->lock);
	sem_destroy(&folder->meta_gate);
	sem_destroy(&folder->store_gate);
	free(folder->stem);
	free(folder->directory);
}

static void adopt(struct net_folder *folder, struct net_output *output)
{
	output->charge = folder->max_bytes ? charge : NULL;
	output->context = folder;
	output->lean = true;
	output->meta_gate = &folder->meta_gate;
	output->store_gate = &folder->store_gate;
}

/* Should another take the name before the file is created, creating fails: nothing is replaced. */
struct tcmd_error *net_folder_name(struct net_folder *folder, const struct net_address *peer,
				   struct net_output *output)
{
	char name[NET_NAME_BYTES];
	struct stat status;

	adopt(folder, output);
	net_address_name(peer, folder->numeric, name);
	TRY(net_format(&output->path, "%s.%s.dat", folder->stem, name));
	for (unsigned int copy = 2; !lstat(output->path, &status); copy++) {
		free(take_ptr(output->path));
		TRY(net_format(&output->path, "%s.%s-%u.dat", folder->stem, name, copy));
	}
	return NULL;
}

/* The token is hashed, so that listing the directory does not reveal it. */
static struct tcmd_error *bookmark_path(const struct net_folder *folder,
					const struct net_hello *hello, char **ret)
{
	XXH128_hash_t hash = XXH3_128bits(hello->token, sizeof(hello->token));

	return net_format(ret, "%s/.resume-%016llx%016llx", folder->directory,
			  (unsigned long long)hash.high64, (unsigned long long)hash.low64);
}

static struct tcmd_error *write_bookmark(const char *bookmark, const char *path)
{
	const char *name = strrchr(path, '/') + 1;

	unlink(bookmark);

	cleanup_close int fd = open(bookmark, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_from_errno(errno, "cannot create %s", bookmark);
	TRY(io_write(fd, name, strlen(name), bookmark));
	return fdatasync(fd) ? error_from_errno(errno, "cannot write %s", bookmark) : NULL;
}

static struct tcmd_error *reopen(struct net_folder *folder, const char *bookmark,
				 struct net_output *output, bool *finished)
{
	cleanup_dat_file struct dat_file *file = NULL;
	cleanup_buf struct buf name = {};

	adopt(folder, output);
	TRY(io_read_file(bookmark, NAME_MAX, &name));

	NET_PASS(output->meta_gate);

	if (strchr(buf_str(&name), '/'))
		return error_new(CORRUPT, "%s does not name a file", bookmark);
	TRY(net_format(&output->path, "%s/%s", folder->directory, buf_str(&name)));
	TRY(dat_file_open(output->path, NULL, &file));
	if (dat_file_damage(file, 0))
		return error_new(CORRUPT, "%s", dat_file_damage(file, 0));
	*finished = !dat_file_info(file)->cut_short;
	dat_file_close(take_ptr(file));
	return *finished ? NULL : net_output_resume(output);
}

struct tcmd_error *net_folder_find(struct net_folder *folder, const struct net_address *peer,
				   const struct net_hello *hello, struct net_output *output,
				   bool *finished)
{
	cleanup_free char *bookmark = NULL;

	TRY(bookmark_path(folder, hello, &bookmark));

	struct tcmd_error *err = reopen(folder, bookmark, output, finished);

	if (!err || hello->has_file)
		return error_wrap(err, "cannot resume the recording");
	tcmd_error_destroy(err);
	net_output_close(output);
	TRY(net_folder_name(folder, peer, output));
	return write_bookmark(bookmark, output->path);
}

void net_folder_forget(struct net_folder *folder, const struct net_hello *hello)
{
	cleanup_free char *bookmark = NULL;
	cleanup_error struct tcmd_error *err = bookmark_path(folder, hello, &bookmark);

	if (!err)
		unlink(bookmark);
}
