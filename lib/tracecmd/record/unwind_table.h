/* SPDX-License-Identifier: MIT */
/* From one frame's registers to its caller's, by a file's .eh_frame. Not thread-safe. */
#ifndef RECORD_UNWIND_TABLE_H
#define RECORD_UNWIND_TABLE_H

#include "event/elf/file.h"

/* Registers go by their numbers in DWARF. The masks and the list are in perf's numbers. */
#if defined(__x86_64__)
#define UNWIND_REGISTERS 17
#define UNWIND_FP 6
#define UNWIND_SP 7
#define UNWIND_PC 16
#define UNWIND_PERF_MASK 0xff01ffULL
#define UNWIND_PERF_ORDER                                                \
	{                                                                \
		0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 \
	}
#define UNWIND_ADDRESS_MASK UINT64_MAX
#else /* arm64; other machines are not unwound */
#define UNWIND_REGISTERS 33
#define UNWIND_FP 29
#define UNWIND_SP 31
#define UNWIND_PC 32
#define UNWIND_PERF_MASK 0x1ffffffffULL
#define UNWIND_PERF_ORDER                                                                         \
	{                                                                                         \
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, \
			23, 24, 25, 26, 27, 28, 29, 30, 31, 32                                    \
	}
#define UNWIND_ADDRESS_MASK ((1ULL << 48) - 1) /* a return address may be signed above that */
#endif

#if defined(HAVE_LIBDW) && (defined(__x86_64__) || defined(__aarch64__))
#define CAN_UNWIND true
#else
#define CAN_UNWIND false
#endif

struct unwind_frame {
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t unknown; /* a bit for each register */
};

/* A copy of a stack's newest part. */
struct unwind_stack {
	uint64_t start;
	const char *data;
	size_t bytes;
};

enum unwind_step {
	UNWIND_CALLER, /* the frame is now the caller's */
	UNWIND_INTERRUPTED, /* it was a signal's, and is now that of the code which that stopped */
	UNWIND_OUTERMOST,
	UNWIND_FAILED,
};

struct unwind_table;

/* Reads all that it needs of @file, which must stay open. Return: NULL if it has no sound table. */
struct unwind_table *unwind_table_create(const struct elf_file *file);
void unwind_table_destroy(struct unwind_table *table);

/*
 * @address is the frame's instruction, as the linker knows it. Where @table, which may be NULL,
 * says nothing of it, the frame pointer is followed.
 */
enum unwind_step unwind_table_step(struct unwind_table *table, uint64_t address,
				   const struct unwind_stack *stack, struct unwind_frame *frame);

#endif
