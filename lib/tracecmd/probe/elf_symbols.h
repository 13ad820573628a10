/* SPDX-License-Identifier: MIT */
/* The functions of a program or library, by where they lie in its file. */
#ifndef PROBE_ELF_SYMBOLS_H
#define PROBE_ELF_SYMBOLS_H

#include "base/error.h"
#include "base/vec.h"

struct elf_function {
	uint64_t offset, bytes;
	char *name;
	unsigned int rank; /* among names for one place, the lowest is the best known */
	bool indirect; /* it only chooses the code that does the work */
};

struct elf_symbols {
	VEC(struct elf_function) functions; /* by offset, then rank */
};

/* Reads the ordinary and the dynamic table, and that of a debug file found by build id. */
struct tcmd_error *elf_symbols_load(const char *path, struct elf_symbols *ret);
void elf_symbols_deinit(struct elf_symbols *symbols);
#define cleanup_elf_symbols __attribute__((cleanup(elf_symbols_deinit)))

/* Return: the function that covers @offset, or NULL. */
const struct elf_function *elf_symbols_find(const struct elf_symbols *symbols, uint64_t offset);

#endif
