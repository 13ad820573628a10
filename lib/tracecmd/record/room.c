// SPDX-License-Identifier: MIT
#include "record/room.h"

#include <libgen.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/output_file.h"
#include "record/rights.h"

/* For the statistics and task names that end the file. */
#define CLOSING_BYTES (256 * KIB)

/* The number after @label in one of a CPU's files, or 0 if there is none. */
static uint64_t read_number(const char *dir, unsigned int cpu, const char *file, const char *label)
{
	cleanup_buf struct buf path = {}, text = {};

	buf_printf(&path, "%s/per_cpu/cpu%u/%s", dir, cpu, file);
	tcmd_error_destroy(io_read_file(buf_str(&path), 4 * KIB, &text));

	const char *found = strstr(buf_str(&text), label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static uint64_t held_bytes(const struct session *session, bool snapshots)
{
	uint64_t bytes = 0;

	WITH_ROOT_RIGHTS;

	for (size_t i = 0; i < session_nr_buffers(session); i++) {
		const char *dir = session_buffer(session, i)->dir;

		for (unsigned int cpu = 0; cpu < session_nr_cpus(session); cpu++) {
			uint64_t size = KIB * read_number(dir, cpu, "buffer_size_kb", "");

			/* The kernel has no count for a snapshot, which is as large as its buffer. */
			bytes += snapshots ? size :
					     MIN(size, read_number(dir, cpu, "stats", "\nbytes:"));
		}
	}
	return bytes;
}

struct tcmd_error *room_check(const struct session *session, const struct tcmd_recorder_opts *opts)
{
	cleanup_output_target struct output_target target = {};
	struct statvfs disk;

	TRY(output_resolve(opts->output, &target));

	const char *dir = opts->temp_dir ?: dirname(target.path);
	uint64_t needed =
		held_bytes(session, opts->source == TCMD_SOURCE_SNAPSHOTS) + CLOSING_BYTES;

	if (statvfs(dir, &disk))
		return error_from_errno(errno, "cannot tell the free space in %s", dir);

	/* Root may use the blocks that a file system holds back. Some give no size at all. */
	uint64_t free_bytes = (uint64_t)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize;

	if (!disk.f_blocks || free_bytes >= needed)
		return NULL;
	return error_from_errno(
		ENOSPC, "the events stay in the kernel: they may take %llu KiB, and %s has %llu",
		(unsigned long long)howmany(needed, KIB), dir,
		(unsigned long long)(free_bytes / KIB));
}
