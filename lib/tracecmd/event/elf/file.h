/* SPDX-License-Identifier: MIT */
/* An open program, library or debug file. Its contents are read on demand, and never mapped. */
#ifndef EVENT_ELF_FILE_H
#define EVENT_ELF_FILE_H

#include "base/error.h"
#include "base/vec.h"

#define BUILD_ID_MAX_DIGITS 128

struct elf_segment {
	uint64_t address, offset, bytes;
};

/* All zero is closed. An address is one that the linker gave, as nm and addr2line know it. */
struct elf_file {
	struct Elf *elf;
	int fd;
	char build_id[BUILD_ID_MAX_DIGITS + 1]; /* in hex; "" if it has none */
	VEC(struct elf_segment) segments; /* those that are loaded */
};

/*
 * Opens a file for reading with the real user's rights, since they must not learn what is in
 * files that only root may read. The path may be a traced process's choice, so nothing but a
 * regular file is opened. Return: a descriptor, or -1 with errno.
 */
int elf_open_as_user(int dir_fd, const char *path);

struct tcmd_error *elf_file_open(int dir_fd, const char *path, struct elf_file *ret);

/* Takes @fd, on failure too. @path is for messages. */
struct tcmd_error *elf_file_adopt(int fd, const char *path, struct elf_file *ret);

/* The code that the kernel maps into every process of our own word size. */
struct tcmd_error *elf_file_open_vdso(struct elf_file *ret);

/* Closes the descriptor. What has been read so far stays usable. */
void elf_file_stop_reading(struct elf_file *file);

void elf_file_close(struct elf_file *file);
#define cleanup_elf_file __attribute__((cleanup(elf_file_close)))

/* Between addresses and offsets in the file. Return: false outside what is loaded. */
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *ret);
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *ret);

#endif
