/* SPDX-License-Identifier: MIT */
/*
 * Which file's code lay where in each process, and when. Stacks are looked at after the
 * fact, when the process may have called exec or ended. News may arrive in any order.
 * Pids are those of our own namespace, and times are on CLOCK_MONOTONIC. Not thread-safe.
 */
#ifndef RECORD_MAPPINGS_H
#define RECORD_MAPPINGS_H

#include "record/code_files.h"

#define PROCESS_NAME_BYTES 16

struct mapping {
	uint64_t start, end, offset;
	uint64_t time_ns; /* from when it is known to have been there */
	struct code_file *file;
};

/* A fork or an exec, at which a pid's earlier mappings end. */
struct process_start {
	uint64_t time_ns;
	uint32_t parent; /* whose mappings it began with; 0 for an exec */
};

struct process {
	uint64_t read_ns; /* when /proc was last asked */
	char name[PROCESS_NAME_BYTES];
	VEC(struct process_start) starts;
	VEC(struct mapping) mappings;
};

/* All zero is empty. Running out of memory only loses names, so nothing here fails. */
struct mappings {
	struct map processes; /* by pid */
	struct code_files files;
	bool proc_is_foreign; /* /proc is of another pid namespace, and so of no use */
};

/* A process at a moment. */
struct address_space {
	uint32_t pid;
	uint64_t time_ns;
};

void mappings_deinit(struct mappings *mappings);

/* Return: the process, made if it is new, or NULL. */
struct process *mappings_process(struct mappings *mappings, uint32_t pid);

/* The kernel's news. @mapping's file is ignored. See code_files.h for the rights. */
void mappings_add(struct mappings *mappings, uint32_t pid, struct mapping mapping,
		  struct code_identity identity);
void mappings_fork(struct mappings *mappings, uint32_t pid, uint32_t parent, uint64_t time_ns);
void mappings_exec(struct mappings *mappings, uint32_t pid, const char *name, uint64_t time_ns);

/* Add what /proc shows now, of one process or of all. They open none of the mapped files. */
void mappings_read_process(struct mappings *mappings, uint32_t pid);
void mappings_read_all(struct mappings *mappings);

/* Holds the files that only their processes can lead to. */
void mappings_hold_foreign(struct mappings *mappings);

/*
 * The space in which @pid was at @instruction, at @time_ns or as near to that as is needed:
 * times are not exact, and within an exec a task's registers are still the old program's.
 */
struct address_space mappings_settle(struct mappings *mappings, uint32_t pid, uint64_t time_ns,
				     uint64_t instruction);

/* Return: the mapping that covers @address, valid until the next change, or NULL. */
const struct mapping *mappings_find(const struct mappings *mappings, struct address_space space,
				    uint64_t address);

/* Where to look for the file of @mapping, which is one of @space. */
struct code_view mappings_view(const struct mappings *mappings, struct address_space space,
			       const struct mapping *mapping);

/* Return: the latest start at or before @time_ns; all zero if none is known. */
struct process_start process_start_before(const struct process *process, uint64_t time_ns);

#endif
