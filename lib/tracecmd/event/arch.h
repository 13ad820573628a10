/* SPDX-License-Identifier: MIT */
/* The processor family of a traced kernel. The catalog's long_bytes gives its width. */
#ifndef EVENT_ARCH_H
#define EVENT_ARCH_H

#include "event/catalog.h"

enum arch {
	ARCH_UNKNOWN = 1, /* another one, or the trace does not show it */
	ARCH_X86,
	ARCH_ARM,
	ARCH_POWERPC,
	ARCH_S390,
	ARCH_RISCV,
};

/* By the file's uname; without one, by its event formats, or else its symbols. Found once. */
enum arch catalog_arch(const struct tcmd_catalog *catalog);

/* Where the timer's interrupt comes in: what follows on a stack is what it interrupted. */
#define TIMER_INTERRUPT_ENTRIES 4
extern const char *const timer_interrupt_entries[TIMER_INTERRUPT_ENTRIES];

#endif
