/* SPDX-License-Identifier: MIT */
/* What is known only when tracing is over: statistics, latency text and the command's exit status. */
#include <sys/wait.h>

#include "base/io.h"
#include "record/recorder.h"
#include "record/rights.h"
#include "trace-dat/meta/earlier_boot.h"
#include "trace-dat/meta/options.h"

static struct tcmd_error *capture_latency_text(struct tcmd_recorder *recorder, size_t index)
{
	const struct session_buffer *buffer = session_buffer(recorder->session, index);
	cleanup_buf struct buf path = {}, text = {};

	if (!buffer->latency)
		return NULL;
	if (session_lost_latency(recorder->session, index)) {
		struct dat_span stored;

		TRY(dat_meta_latency(recorder->meta, recorder_buffer(recorder, index), &stored));
		recorder->totals.text_bytes += stored.size;
		return NULL;
	}
	buf_printf(&path, "%s/trace", buffer->dir);
	TRY(io_read_file(buf_str(&path), DAT_MAX_SECTION_BYTES, &text));
	recorder->totals.text_bytes += text.len;
	return dat_meta_set_latency(recorder->meta, recorder_buffer(recorder, index),
				    buf_str(&text), text.len);
}

/* 0 if the kernel does not say. */
static uint64_t read_buffer_bytes(const struct session_buffer *buffer, unsigned int cpu)
{
	cleanup_buf struct buf path = {}, kib = {};

	buf_printf(&path, "%s/per_cpu/cpu%u/buffer_size_kb", buffer->dir, cpu);
	tcmd_error_destroy(io_read_file(buf_str(&path), KIB, &kib));
	return strtoull(buf_str(&kib), NULL, 10) * KIB;
}

/*
 * The lost events are taken to be as large as those that were kept, and may all have come
 * in one burst. The kernel wakes a reader when its buffer is half full, so they need their
 * room twice. 0 if that cannot be worked out.
 */
static uint64_t enough_buffer_bytes(const struct session_buffer *buffer,
				    const struct tcmd_cpu_totals *totals, uint64_t lost)
{
	uint64_t present_bytes = totals->events ? read_buffer_bytes(buffer, totals->cpu) : 0;

	if (!present_bytes)
		return 0;
	return present_bytes + 2 * lost * howmany(totals->page_bytes, totals->events);
}

static struct tcmd_error *count_source(struct tcmd_recorder *recorder, size_t index,
				       const struct pack_workers_source *source)
{
	struct session_cpu_stats stats = {};

	/* The statistics are the live buffer's, and say nothing of its snapshot. */
	if (recorder->opts.source != TCMD_SOURCE_SNAPSHOTS)
		TRY(session_cpu_stats(recorder->session, index, source->cpu, &stats));

	struct tcmd_cpu_totals totals = {
		.buffer = recorder->first_meta->buffers[source->buffer].name,
		.cpu = source->cpu,
		.events = source->events,
		.overrun = stats.overrun,
		.commit_overrun = stats.commit_overrun,
		.dropped = stats.dropped,
		.page_bytes = source->page_bytes,
	};

	if (!vec_push(&recorder->cpu_totals, totals))
		return error_nomem();
	recorder->totals.cpus = recorder->cpu_totals.items;
	recorder->totals.cpu_count = recorder->cpu_totals.count;
	recorder->totals.events += totals.events;

	uint64_t lost = totals.overrun + totals.commit_overrun + totals.dropped;
	uint64_t enough_bytes = lost ? enough_buffer_bytes(session_buffer(recorder->session, index),
							   &totals, lost) :
				       0;

	recorder->totals.lost += lost;
	recorder->totals.enough_buffer_bytes =
		MAX(recorder->totals.enough_buffer_bytes, enough_bytes);
	return NULL;
}

static struct tcmd_error *count_buffer(struct tcmd_recorder *recorder, size_t index)
{
	uint32_t buffer = recorder_buffer(recorder, index);

	vec_for_each(source, &recorder->sources) {
		if (source->buffer == buffer)
			TRY(count_source(recorder, index, source));
	}
	return NULL;
}

/* As a piece of the statistics, it survives every edit and every reader can show it. */
static struct tcmd_error *note_command(struct tcmd_recorder *recorder)
{
	cleanup_buf struct buf text = {};
	int status = recorder->totals.wait_status;

	if (!recorder->totals.command_ended)
		return NULL;
	buf_printf(&text, "\nCommand: %s\n", recorder->opts.command[0]);
	if (WIFSIGNALED(status))
		buf_printf(&text, "killed by signal: %d\n", WTERMSIG(status));
	else
		buf_printf(&text, "exit status: %d\n", WEXITSTATUS(status));
	TRY(buf_error(&text));
	return dat_meta_add_option_text(recorder->meta, DAT_OPT_CPUSTAT, buf_str(&text));
}

static struct tcmd_error *save_mappings(struct tcmd_recorder *recorder)
{
	struct user_stacks *stacks = recorder->user_stacks;
	cleanup_names struct names pids = {};
	bool changed = false;

	if (!stacks)
		return NULL;
	TRY(user_stacks_save(stacks, recorder->meta, &changed));
	if (!recorder->opts.proc_maps)
		return NULL;
	if (recorder->command_pid)
		TRY(user_stacks_add_proc_maps(stacks, recorder->command_pid, recorder->meta));
	TRY(session_chosen_processes(recorder->session, &pids));
	names_each(pid, &pids)
		TRY(user_stacks_add_proc_maps(stacks, (int)strtol(pid, NULL, 10), recorder->meta));
	return NULL;
}

static struct tcmd_error *capture_from_kernel(struct tcmd_recorder *recorder)
{
	WITH_ROOT_RIGHTS;

	struct tcmd_error *err = NULL;

	if (!dat_meta_is_of_earlier_boot(recorder->meta))
		err = session_capture_names(recorder->session, recorder->meta, NULL);
	err = error_first(err, session_capture_stats(recorder->session, recorder->meta));
	err = error_first(err, note_command(recorder));
	for (size_t i = 0; i < session_nr_buffers(recorder->session); i++) {
		err = error_first(err, capture_latency_text(recorder, i));
		err = error_first(err, count_buffer(recorder, i));
	}
	return err;
}

struct tcmd_error *recorder_capture_last(struct tcmd_recorder *recorder)
{
	struct tcmd_error *err = capture_from_kernel(recorder);

	err = error_first(err, task_follower_finish(recorder->tasks, recorder->meta));
	return error_first(err, save_mappings(recorder));
}
