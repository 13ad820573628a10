/* SPDX-License-Identifier: MIT */
/*
 * The inside of <tracereel/file.h>: a file that replaces its destination only
 * once it is whole. Until then it has no name, where the file system allows, so
 * that not even a kill leaves it behind. A stream is written directly.
 */
#ifndef BASE_STAGED_H
#define BASE_STAGED_H

#include <tracereel/file.h>

#include "base/cleanup.h"
#include "base/output_file.h"

enum staged_content {
	STAGED_OTHER,
	STAGED_TRACE, /* its writer seeks, so a stream gets it at the commit, from a spool */
	STAGED_COPY, /* of the destination itself, which need not be kept */
};

struct tcmd_file {
	int fd; /* write here */
	struct output_target target;
	enum staged_content content;
	const struct tcmd_observer *observer;
	bool is_public;
	char *temporary; /* NULL while @fd has no name of its own */
	int stream_fd; /* the destination, if @fd is a spool for it; else -1 */
};

DEFINE_CLEANUP(struct tcmd_file *, tcmd_file_close)

struct tcmd_error *staged_create_trace(const char *path, struct output_inputs inputs,
				       const struct tcmd_observer *observer,
				       struct tcmd_file **ret);

/* For another form of the file @original_fd, with its mode and owner. @path is taken literally. */
struct tcmd_error *staged_create_copy(const char *path, int original_fd, struct tcmd_file **ret);

#endif
