/* SPDX-License-Identifier: MIT */
/*
 * Changes to what a kernel's records mean, or to how it prints them, that no format states.
 * Each is inferred from formats that only later kernels have, and else from the file's uname.
 * Not cheap: ask once.
 */
#ifndef EVENT_KERNEL_TRAITS_H
#define EVENT_KERNEL_TRAITS_H

#include "event/catalog.h"

/* Bit 0x02 of common_flags is a lazy request to reschedule, not "interrupt state unknown". */
bool kernel_has_lazy_flag(const struct tcmd_catalog *catalog);

/* A trace_printk() record gives four bytes to a %h or %hh number. */
bool kernel_widens_printk_numbers(const struct tcmd_catalog *catalog);

/* The kernel prints a system call's arguments with "0x", and those under ten in decimal. */
bool kernel_prefixes_syscall_numbers(const struct tcmd_catalog *catalog);

#endif
