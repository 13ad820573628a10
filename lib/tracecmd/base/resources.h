/* SPDX-License-Identifier: MIT */
/* Descriptors and disk space. Inline only, so cmd/ may use it too. */
#ifndef BASE_RESOURCES_H
#define BASE_RESOURCES_H

#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/util.h"

#define SPARE_DESCRIPTORS 256
#define ALL_DESCRIPTORS INT32_MAX

/* Raises the soft limit if need be. A failure shows when the descriptors run out. */
static inline void allow_descriptors(size_t count)
{
	rlim_t needed = (rlim_t)count + MAX(count, SPARE_DESCRIPTORS);
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= needed)
		return;
	limit.rlim_cur = MIN(needed, limit.rlim_max);
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Some file systems, in memory or on a network, state no size: that gives UINT64_MAX. */
static inline uint64_t disk_free_bytes(const struct statvfs *disk)
{
	return disk->f_blocks ? (uint64_t)disk->f_bavail * disk->f_frsize : UINT64_MAX;
}

#endif
