/* SPDX-License-Identifier: MIT */
/* The program or library that a probe's description names. */
#ifndef PROBE_PROGRAM_H
#define PROBE_PROGRAM_H

#include "event/elf/file.h"
#include "probe/setuid.h"

/* All zero is closed. */
struct program {
	char *path; /* for the kernel */
	struct elf_file file;
};

/* @held is NULL if no probe will be set. Close *@ret on failure too. */
struct tcmd_error *program_open(const char *name, struct held_files *held, struct program *ret);
void program_close(struct program *program);
#define cleanup_program __attribute__((cleanup(program_close)))

#endif
