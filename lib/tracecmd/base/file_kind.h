/* SPDX-License-Identifier: MIT */
/* Telling from a file's first bytes what it holds. */
#ifndef BASE_FILE_KIND_H
#define BASE_FILE_KIND_H

#include <stddef.h>

/* As much of a file's start as is looked at. */
#define FILE_KIND_BYTES 512

enum file_kind {
	FILE_UNKNOWN,
	FILE_TRACE_DAT,
	FILE_GZIP,
	FILE_ZSTD,
	FILE_OTHER_PACKING, /* compressed or archived in a way that is not read */
	FILE_OTHER_TRACE,
};

struct file_identity {
	enum file_kind kind;
	const char *description; /* follows "it is"; NULL for FILE_UNKNOWN */
};

struct file_identity file_identify(const void *start, size_t bytes);

/* Reads the start of the seekable @fd. What cannot be read is FILE_UNKNOWN. */
struct file_identity file_identify_fd(int fd);

#endif
