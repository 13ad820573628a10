/* SPDX-License-Identifier: MIT */
/*
 * Persistent buffers: instances in memory that a reboot leaves alone. The kernel
 * empties one, and forgets which boot it was of, as soon as it is set up anew.
 */
#ifndef TRACEFS_PERSISTENT_H
#define TRACEFS_PERSISTENT_H

#include "base/buf.h"

bool persistent_buffer(const char *instance);

/* Whether the instance holds unread events of an earlier boot. */
bool persistent_trace_waits(const char *instance);

/* A BUSY error if it does, for whatever would destroy them or add to them. */
struct tcmd_error *persistent_check_saved(const char *instance);

/*
 * Appends where that boot had its kernel and modules, as trace-dat/meta/earlier_boot.h
 * describes. Older kernels tell only the distance to the present @kernel_base.
 */
struct tcmd_error *persistent_boot_info(const char *instance, uint64_t kernel_base,
					struct buf *out);

/* Appends a paragraph on the waiting trace of @instance, or for "" of every instance. */
struct tcmd_error *persistent_describe(const char *instance, struct buf *out);

#endif
