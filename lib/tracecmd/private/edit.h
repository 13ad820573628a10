/* SPDX-License-Identifier: MIT */
/* The work of `restore`, `attach` and `dump`. The rules of <tracereel/edit.h> apply. */
#ifndef PRIVATE_EDIT_H
#define PRIVATE_EDIT_H

#include <tracereel/edit.h>

struct tcmd_restore_opts {
	size_t size;
	const struct tcmd_output_opts *output;
	/* The formats and symbols come from this trace or partial trace, or else from a kernel. */
	const char *metadata;
	const char *tracing_dir; /* a copy of tracefs, instead of the running kernel's */
	const char *kallsyms; /* a copy of /proc/kallsyms */
};

/**
 * tcmd_restore - build a trace from the raw pages that a crashed upstream recorder left
 * @cpu_files: a name that ends in ".cpuN" is CPU N's; others count by their position
 * @count: with 0, the output has no events and serves as a later call's metadata
 */
struct tcmd_error *tcmd_restore(const char *const *cpu_files, size_t count, const char *path,
				const struct tcmd_restore_opts *given);

/* Turns a guest's TSC into its host's, from @since on: (tsc * scale >> fraction_bits) + offset. */
struct tcmd_tsc_shift {
	int64_t offset;
	uint64_t scale;
	uint64_t fraction_bits;
	uint64_t since;
};

struct tcmd_attach_opts {
	size_t size;
	const struct tcmd_observer *observer;
	const int32_t *pids; /* the host's threads that may be virtual CPUs */
	size_t pid_count;
	const struct tcmd_tsc_shift *shifts; /* one for each CPU; the last serves the rest */
	size_t shift_count;
	unsigned int cpu_count; /* the guest's; 0: as its file says */
};

/** tcmd_attach - rewrite two traces so that they know each other as host and guest */
struct tcmd_error *tcmd_attach(const char *host_path, const char *guest_path,
			       const struct tcmd_attach_opts *given);

enum tcmd_dump_part {
	TCMD_DUMP_SUMMARY = 1 << 0,
	TCMD_DUMP_HEAD_PAGE = 1 << 1,
	TCMD_DUMP_HEAD_EVENT = 1 << 2,
	TCMD_DUMP_FTRACE_EVENTS = 1 << 3,
	TCMD_DUMP_SYSTEMS = 1 << 4,
	TCMD_DUMP_EVENTS = 1 << 5,
	TCMD_DUMP_KALLSYMS = 1 << 6,
	TCMD_DUMP_PRINTK = 1 << 7,
	TCMD_DUMP_CMDLINES = 1 << 8,
	TCMD_DUMP_OPTIONS = 1 << 9,
	TCMD_DUMP_FLYRECORD = 1 << 10,
	TCMD_DUMP_CLOCK = 1 << 11,
	TCMD_DUMP_SECTIONS = 1 << 12,
	TCMD_DUMP_STRINGS = 1 << 13,
	TCMD_DUMP_MODULES = 1 << 14,
	TCMD_DUMP_CHUNKS = 1 << 15,
};

/**
 * tcmd_dump - write the structure of the file @path to @fd, as text for people
 * @parts: any of enum tcmd_dump_part
 *
 * Return: TCMD_ERROR_CORRUPT, after showing what there is, if opening found damage.
 */
struct tcmd_error *tcmd_dump(const char *path, unsigned int parts, int fd,
			     const struct tcmd_observer *observer);

#endif
