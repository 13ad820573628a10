// SPDX-License-Identifier: MIT
#include "net/listen/reserve.h"

#include "base/resources.h"

#define DEFAULT_BYTES GIB
#define DEFAULT_SHARE 20

static struct tcmd_error *measure(const char *directory, struct statvfs *ret)
{
	if (statvfs(directory, ret))
		return error_from_errno(errno, "cannot tell the free space in %s", directory);
	return NULL;
}

struct tcmd_error *net_reserve_init(struct net_reserve *reserve, const char *directory,
				    uint64_t bytes)
{
	struct statvfs disk;

	TRY(measure(directory, &disk));
	*reserve = (struct net_reserve){
		.directory = directory,
		.bytes = bytes ?:
				 MIN(DEFAULT_BYTES,
				     (uint64_t)disk.f_blocks * disk.f_frsize / DEFAULT_SHARE),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	return NULL;
}

static struct tcmd_error *check(const struct net_reserve *reserve, uint64_t bytes)
{
	struct statvfs disk;

	TRY(measure(reserve->directory, &disk));

	uint64_t free_bytes = disk_free_bytes(&disk);

	if (free_bytes >= reserve->bytes &&
	    free_bytes - reserve->bytes >= reserve->granted_bytes + bytes)
		return NULL;
	return error_new(LIMIT,
			 "the listener leaves the last %llu bytes of its disk free (--min-free)",
			 (unsigned long long)reserve->bytes);
}

struct tcmd_error *net_reserve_grant(struct net_reserve *reserve, uint64_t bytes, uint64_t *granted)
{
	pthread_mutex_lock(&reserve->lock);
	reserve->granted_bytes -= *granted;

	struct tcmd_error *err = check(reserve, bytes);

	*granted = err ? 0 : bytes;
	reserve->granted_bytes += *granted;
	pthread_mutex_unlock(&reserve->lock);
	return err;
}

void net_reserve_release(struct net_reserve *reserve, uint64_t *granted)
{
	pthread_mutex_lock(&reserve->lock);
	reserve->granted_bytes -= *granted;
	*granted = 0;
	pthread_mutex_unlock(&reserve->lock);
}
