/* SPDX-License-Identifier: MIT */
/*
 * Which file's code lies where in each process. Stacks are looked at after the
 * fact, when the process may have called exec or ended, so a mapping is kept
 * until its pid is reused. News may arrive in any order. Not thread-safe.
 */
#ifndef RECORD_MAPPINGS_H
#define RECORD_MAPPINGS_H

#include "base/map.h"
#include "probe/elf_symbols.h"

#define PROCESS_NAME_BYTES 16

/* Shared by all that map it. */
struct code_file {
	char *path;
	uint64_t inode;
	bool loaded;
	struct elf_symbols symbols;
};

struct mapping {
	uint64_t start, end, offset;
	uint64_t time_ns; /* when it was made or last seen, on CLOCK_MONOTONIC */
	struct code_file *file;
};

struct process {
	uint32_t parent; /* whose mappings it began with; 0 if unknown */
	uint64_t exec_ns;
	uint64_t read_ns; /* when /proc was last asked */
	char name[PROCESS_NAME_BYTES];
	VEC(struct mapping) mappings;
};

/* All zero is empty. Running out of memory only loses names, so nothing here fails. */
struct mappings {
	struct map processes; /* by pid */
	struct map files; /* by a hash of path and inode */
};

void mappings_deinit(struct mappings *mappings);

/* Return: the process, made if it is new, or NULL. */
struct process *mappings_process(struct mappings *mappings, uint32_t pid);

/* @mapping's file is ignored. */
void mappings_add(struct mappings *mappings, uint32_t pid, struct mapping mapping, const char *path,
		  uint64_t inode);
void mappings_fork(struct mappings *mappings, uint32_t pid, uint32_t parent, uint64_t time_ns);
void mappings_exec(struct mappings *mappings, uint32_t pid, const char *name, uint64_t time_ns);

/* Add what /proc shows now, of one process or of all. */
void mappings_read_process(struct mappings *mappings, uint32_t pid);
void mappings_read_all(struct mappings *mappings);

/* Return: the newest mapping that covers @address, valid until the next change, or NULL. */
const struct mapping *mappings_find(const struct mappings *mappings, uint32_t pid,
				    uint64_t address);

/* Return: the functions of a file that @pid maps; none if the file is gone or was replaced. */
const struct elf_symbols *code_file_symbols(struct code_file *file, uint32_t pid);

#endif
