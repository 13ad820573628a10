/* SPDX-License-Identifier: MIT */
/* The QEMU guests that run on this machine, as /proc and KVM's debugfs show them. */
#ifndef NET_VM_MACHINE_H
#define NET_VM_MACHINE_H

#include <sys/types.h>

#include "base/error.h"
#include "trace-dat/meta/options.h"

#define NET_VM_NAME_BYTES 256

struct net_vm {
	pid_t pid; /* 0: none was found */
	uint32_t cid;
	char name[NET_VM_NAME_BYTES]; /* may be empty */
};

/* Finds a guest with a vsock device by its @name or, if that is NULL, by its @cid. */
struct net_vm net_vm_find(const char *name, uint32_t cid);

/* Adds the GUEST option for a guest with @cpus, with the threads of @vm that can be found. */
struct tcmd_error *net_vm_describe(const struct net_vm *vm, const char *label, uint64_t trace_id,
				   uint32_t cpus, struct dat_meta *meta);

/* How KVM turns the guest's cycle count on @cpu into the host's. Leaves the sample's time alone. */
bool net_vm_read_tsc(const struct net_vm *vm, uint32_t cpu, struct dat_shift_sample *sample);

#endif
