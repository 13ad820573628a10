/* SPDX-License-Identifier: MIT */
#include "record/pace.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/output_file.h"
#include "base/util.h"

/* The kernel gives idle time in hundredths of a second. */
#define SAMPLE_NS (250 * NS_PER_MS)
#define SPARE_PERCENT 25 /* of one CPU */

#define COMMIT_GRACE_NS (250 * NS_PER_MS)
#define SLOW_DISK_NS (60 * NS_PER_S)

#define MAX_STAT_BYTES (16 * MIB)

/* Drafts take a quarter of the free space at most, so that they cost a long recording little. */
static uint64_t room_for_drafts(const struct pace_opts *opts)
{
	cleanup_output_target struct output_target target = {};
	cleanup_error struct tcmd_error *err = output_resolve(opts->output, &target);
	struct statvfs disk;

	if (err || statvfs(opts->temp_dir ?: dirname(target.path), &disk))
		return 0;
	return (uint64_t)disk.f_bavail * disk.f_frsize / 4;
}

void pace_init(struct pace *pace, const struct pace_opts *opts)
{
	*pace = (struct pace){ .drafts = opts->drafts,
			       .commit_ns = MAX(opts->commit_ms * NS_PER_MS, NS_PER_S) };
	if (pace->drafts != PACE_DRAFTS_NEVER)
		pace->room_bytes = room_for_drafts(opts);
	if (!cpus_of_thread(0, &pace->cpus))
		pace->drafts = MIN(pace->drafts, PACE_DRAFTS_WHEN_BEHIND);
}

/* Return: false if the kernel does not say. */
static bool read_idle_ns(const struct cpus *cpus, uint64_t *ret)
{
	cleanup_buf struct buf text = {};
	cleanup_error struct tcmd_error *err = io_read_file("/proc/stat", MAX_STAT_BYTES, &text);
	unsigned long long ticks = 0, idle, iowait;
	unsigned int cpu;

	if (err)
		return false;
	for (const char *at = buf_str(&text); (at = strstr(at, "\ncpu")); at++) {
		if (sscanf(at, "\ncpu%u %*u %*u %*u %llu %llu", &cpu, &idle, &iowait) == 3 &&
		    cpus_has(cpus, cpu))
			ticks += idle + iowait;
	}
	*ret = ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
	return true;
}

/* Until the first sample the machine counts as busy: so few drafts are soon packed. */
void pace_start(struct pace *pace, uint64_t now_ns)
{
	uint64_t idle_ns = 0;

	pace->busy = pace->drafts == PACE_DRAFTS_WHEN_BUSY && read_idle_ns(&pace->cpus, &idle_ns);
	pace->idle_ns = idle_ns;
	pace->sampled_ns = now_ns;
	pace_note_commit(pace, now_ns);
}

void pace_note_commit(struct pace *pace, uint64_t now_ns)
{
	pace->commit_due_ns = now_ns + pace->commit_ns + COMMIT_GRACE_NS;
}

void pace_stop(struct pace *pace)
{
	pace->stopped = true;
}

static bool is_busy(struct pace *pace, uint64_t now_ns)
{
	uint64_t then_ns = pace->sampled_ns, idle_ns;

	if (now_ns >= then_ns + SAMPLE_NS &&
	    atomic_compare_exchange_strong(&pace->sampled_ns, &then_ns, now_ns) &&
	    read_idle_ns(&pace->cpus, &idle_ns))
		pace->busy = idle_ns < atomic_exchange(&pace->idle_ns, idle_ns) +
					       (now_ns - then_ns) * SPARE_PERCENT / 100;
	return pace->busy;
}

/* Drafts are several times larger, so they would set a disk that is behind further back. */
static bool disk_is_slow(struct pace *pace, uint64_t now_ns)
{
	if (now_ns > pace->commit_due_ns)
		pace->slow_disk_until_ns = now_ns + SLOW_DISK_NS;
	return now_ns < pace->slow_disk_until_ns;
}

bool pace_wants_draft(struct pace *pace, size_t bytes, bool behind, uint64_t now_ns)
{
	if (pace->drafts == PACE_DRAFTS_NEVER || pace->stopped || disk_is_slow(pace, now_ns))
		return false;
	if (!behind && (pace->drafts != PACE_DRAFTS_WHEN_BUSY || !is_busy(pace, now_ns)))
		return false;
	return atomic_fetch_add(&pace->draft_bytes, bytes) + bytes <= pace->room_bytes;
}
