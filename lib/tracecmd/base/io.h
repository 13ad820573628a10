/* SPDX-License-Identifier: MIT */
/* Whole reads and writes, which outlast signals and short counts. @what names the file in errors. */
#ifndef BASE_IO_H
#define BASE_IO_H

#include "base/buf.h"

struct tcmd_error *io_write(int fd, const void *data, size_t bytes, const char *what);
struct tcmd_error *io_pwrite(int fd, const void *data, size_t bytes, uint64_t offset,
			     const char *what);

/* A file that ends first is TCMD_ERROR_CORRUPT. */
struct tcmd_error *io_pread(int fd, void *data, size_t bytes, uint64_t offset, const char *what);

/* Read @bytes, or as many as there are before the end. */
struct tcmd_error *io_read_some(int fd, void *data, size_t bytes, const char *what,
				size_t *ret_bytes);
struct tcmd_error *io_pread_some(int fd, void *data, size_t bytes, uint64_t offset,
				 const char *what, size_t *ret_bytes);

/* Append everything up to the end of the file. More than @max_bytes is TCMD_ERROR_LIMIT. */
struct tcmd_error *io_read_all(int fd, size_t max_bytes, const char *what, struct buf *out);
struct tcmd_error *io_read_file(const char *path, size_t max_bytes, struct buf *out);

/* Whether both paths lead to one existing file, by whatever links. */
bool io_same_file(const char *a, const char *b);

/* Whether @path, as an input, stands for standard input. */
bool io_is_stdin(const char *path);

/*
 * The environment @variable, or NULL if it is unset or empty. Unlike secure_getenv(), it serves a
 * setuid program for as long as that acts as its real user.
 */
const char *io_setting(const char *variable);

#endif
