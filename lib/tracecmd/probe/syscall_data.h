/* SPDX-License-Identifier: MIT */
/*
 * A class of system calls, such as %file, is recorded by the kernel's own events, which are quick
 * to turn on and off but hold only pointers. A few more events hold what those point to.
 *
 * Paths and peers' addresses are taken from the kernel's copies, by one probe for all calls.
 * Unlike a probe at the entry, that also gets a path whose page the task has not yet touched.
 */
#ifndef PROBE_SYSCALL_DATA_H
#define PROBE_SYSCALL_DATA_H

#include "event/syscall_signatures.h"
#include "probe/fetch.h"

/* The kinds of parameters that the kernel function of a @data site serves, as bits. */
unsigned int syscall_data_kinds(enum site_data data);

/* The function that copies paths; @target is its symbol. Return: NULL if it cannot be probed. */
const char *syscall_data_find_path_function(struct ctypes *types, struct buf *target);

/* The function that hands a peer's address to a program, or NULL likewise. */
const char *syscall_data_find_peer_function(struct ctypes *types);

/* Adds what the event of a data site holds, which may be nothing. @lasting rules out captures. */
struct tcmd_error *syscall_data_add_fetches(struct fetches *fetches, bool lasting);

#endif
