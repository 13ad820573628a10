/* SPDX-License-Identifier: MIT */
/* The functions of a program or library. */
#ifndef EVENT_ELF_FUNCTIONS_H
#define EVENT_ELF_FUNCTIONS_H

#include "event/elf/file.h"

struct elf_function {
	uint64_t address, bytes;
	char *name; /* as the linker knows it */
	unsigned int rank; /* among names for one place, the lowest is the best known */
	bool indirect; /* it only chooses the code that does the work */
};

/* All zero is empty. */
struct elf_functions {
	VEC(struct elf_function) list; /* by address, then rank */
};

void elf_functions_deinit(struct elf_functions *functions);
#define cleanup_elf_functions __attribute__((cleanup(elf_functions_deinit)))

/* Adds those of @file's ordinary and dynamic tables. */
struct tcmd_error *elf_functions_add(struct elf_functions *functions, const struct elf_file *file);

/*
 * The same, and those of the debug file that is installed under its build id. That is looked
 * for below @root_fd, unless that is -1, and then below our own root.
 */
struct tcmd_error *elf_functions_load(struct elf_functions *functions, const struct elf_file *file,
				      int root_fd);

/* Return: the function that covers @address, or NULL. */
const struct elf_function *elf_functions_find(const struct elf_functions *functions,
					      uint64_t address);

/* Return: whether @file defines exactly one variable called @name. */
bool elf_find_variable(const struct elf_file *file, const char *name, uint64_t *ret_address);

#endif
