// SPDX-License-Identifier: MIT
/* Gives two traces the options that an agent would have given a host and its guest. */
#include "base/io.h"
#include "base/map.h"
#include "base/opts.h"
#include "cursor/reader.h"
#include "edit/convert.h"
#include "edit/input.h"
#include "event/catalog.h"
#include "private/edit.h"

struct side {
	const char *path;
	struct tcmd_reader *reader;
	struct dat_meta *meta;
};

static void side_deinit(struct side *side)
{
	dat_meta_destroy(side->meta);
	tcmd_reader_close(side->reader);
}
#define cleanup_side __attribute__((cleanup(side_deinit)))

static struct tcmd_error *side_open(struct side *side, const struct tcmd_observer *observer)
{
	struct tcmd_reader_opts opts = { .size = sizeof(opts), .observer = observer };
	uint8_t id[DAT_ID_BYTES];
	struct dat_file *file;

	TRY(edit_open(side->path, observer, id, &file));
	TRY(reader_from_file(file, &opts, &side->reader));
	TRY(dat_file_check_changeable(file));
	TRY(dat_meta_copy(dat_file_meta(file), &side->meta));
	memcpy(side->meta->recording_id, id, DAT_ID_BYTES);
	if (dat_meta_trace_id(side->meta))
		return NULL;
	return dat_meta_set_trace_id(side->meta, load_u64(id, false) | 1);
}

static struct tcmd_error *side_save(const struct side *side, const struct tcmd_observer *observer)
{
	struct tcmd_output_opts opts = { .size = sizeof(opts), .observer = observer };
	const struct dat_file *file = reader_file(side->reader);
	struct edit_output output;

	TRY(edit_output_load(&opts, &dat_file_info(file)->storage, &output));
	output.original = file;
	return edit_rewrite(file, side->meta, side->path, &output);
}

static struct tcmd_error *check_pair(const struct side *host, const struct side *guest)
{
	if (!dat_meta_tsc2nsec(host->meta).mult &&
	    !str_equal(host->meta->buffers[0].clock, "x86-tsc"))
		return error_new(UNSUPPORTED, "%s needs the clock tsc2nsec, but has '%s'",
				 host->path, host->meta->buffers[0].clock);
	if (!str_equal(guest->meta->buffers[0].clock, "x86-tsc"))
		return error_new(UNSUPPORTED, "%s needs the clock x86-tsc, but has '%s'",
				 guest->path, guest->meta->buffers[0].clock);
	if (dat_meta_option(guest->meta, DAT_OPT_TIME_SHIFT))
		return error_new(INVALID, "%s is already attached to a host", guest->path);
	return NULL;
}

static bool is_candidate(const struct tcmd_attach_opts *opts, int32_t pid)
{
	for (size_t i = 0; i < opts->pid_count; i++)
		if (opts->pids[i] == pid)
			return true;
	return false;
}

static int compare_keys(const void *a, const void *b)
{
	const struct map_entry *first = a, *second = b;

	return (first->key > second->key) - (first->key < second->key);
}

/*
 * KVM names a CPU by its APIC id. The ids rise with the guest's own numbers, but have gaps where
 * the count of cores or threads is no power of two. Then only the full set tells which is which.
 */
static struct tcmd_error *number_vcpus(const struct map *threads, struct dat_guest *guest)
{
	cleanup_free struct map_entry *sorted = calloc(threads->count, sizeof(*sorted));
	size_t count = 0;

	if (!sorted)
		return error_nomem();
	for (const struct map_entry *each = NULL; (each = map_next(threads, each));)
		sorted[count++] = *each;
	qsort(sorted, count, sizeof(*sorted), compare_keys);
	memset(guest->pids, 0xff, guest->cpu_count * sizeof(*guest->pids));
	for (size_t i = 0; i < count; i++) {
		uint64_t cpu = count == guest->cpu_count && !sorted[0].key ? i : sorted[i].key;

		if (cpu >= guest->cpu_count)
			return error_new(INVALID,
					 "thread %d runs CPU %u of a guest that has only %u",
					 (int)sorted[i].value, (unsigned int)cpu, guest->cpu_count);
		guest->pids[cpu] = (int32_t)sorted[i].value;
	}
	return NULL;
}

static struct tcmd_error *find_vcpus(const struct side *host, const struct tcmd_attach_opts *opts,
				     struct dat_guest *guest)
{
	const struct tcmd_event *entry =
		catalog_event_by_name(reader_catalog(host->reader), "kvm", "kvm_entry");
	const struct tcmd_field *vcpu = entry ? tcmd_event_find_field(entry, "vcpu_id") : NULL;
	cleanup_with(tcmd_cursor_close) struct tcmd_cursor *cursor = NULL;
	cleanup_map struct map threads = {}; /* by vcpu_id */
	const struct tcmd_record *record;

	if (!vcpu)
		return error_new(NOT_FOUND, "%s lacks the event kvm_entry", host->path);
	TRY(tcmd_cursor_open(host->reader, NULL, &cursor));
	while ((record = tcmd_cursor_next(cursor))) {
		if (record->event_id != entry->id || !is_candidate(opts, record->pid))
			continue;

		struct map_entry *thread = map_put(
			&threads, (uint32_t)field_unsigned(vcpu, record->data, record->size));

		if (!thread)
			return error_nomem();
		thread->value = record->pid;
	}
	TRY(tcmd_cursor_error(cursor));
	if (!threads.count)
		return error_new(NOT_FOUND, "none of the threads enters a guest in %s", host->path);
	TRY(number_vcpus(&threads, guest));
	if (threads.count < guest->cpu_count)
		notice_warning(opts->observer,
			       "only %zu of the guest's %u CPUs have a thread in %s", threads.count,
			       guest->cpu_count, host->path);
	return NULL;
}

static struct tcmd_error *shift_guest(const struct side *host, struct side *guest, uint32_t cpus,
				      const struct tcmd_attach_opts *opts)
{
	cleanup_free struct dat_shift_sample *samples = calloc(2 * (size_t)cpus, sizeof(*samples));
	cleanup_free struct dat_shift_cpu *by_cpu = calloc(cpus, sizeof(*by_cpu));
	struct dat_time_shift shift = { dat_meta_trace_id(host->meta), false, cpus, by_cpu };
	struct dat_tsc2nsec tsc = dat_meta_tsc2nsec(host->meta);

	if (!samples || !by_cpu)
		return error_nomem();
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		struct tcmd_tsc_shift given = {};
		struct dat_shift_sample *pair = &samples[2 * cpu];

		if (opts->shift_count)
			given = opts->shifts[MIN(cpu, opts->shift_count - 1)];
		pair[0] = pair[1] = (struct dat_shift_sample){ (int64_t)given.since, given.offset,
							       (int64_t)(given.scale ?: 1),
							       (int64_t)given.fraction_bits };
		pair[1].time = (int64_t)(given.since + 1);
		/* KVM states a ratio of one as 2^48 / 2^48, which would overflow. */
		bool unscaled = given.fraction_bits < 64 &&
				(given.scale ?: 1) == UINT64_C(1) << given.fraction_bits;

		/* The scale of a lone sample is not applied. */
		by_cpu[cpu] = (struct dat_shift_cpu){ pair, unscaled ? 1 : 2 };
	}
	TRY(dat_meta_set_time_shift(guest->meta, &shift));
	return tsc.mult ? dat_meta_set_tsc2nsec(guest->meta, &tsc) : NULL;
}

struct tcmd_error *tcmd_attach(const char *host_path, const char *guest_path,
			       const struct tcmd_attach_opts *given)
{
	cleanup_side struct side host = { host_path }, guest = { guest_path };
	struct tcmd_attach_opts opts;

	TRY(OPTS_LOAD(&opts, given));
	if (opts.cpu_count > DAT_MAX_CPUS)
		return error_new(LIMIT, "%u CPUs are past the limit of %u", opts.cpu_count,
				 DAT_MAX_CPUS);
	if (io_same_file(host_path, guest_path))
		return error_new(INVALID, "%s and %s are the same file", host_path, guest_path);
	TRY(side_open(&host, opts.observer));
	TRY(side_open(&guest, opts.observer));
	TRY(check_pair(&host, &guest));

	uint32_t cpus = opts.cpu_count ?: guest.meta->cpu_count;
	cleanup_free int32_t *pids = calloc(cpus, sizeof(*pids));
	struct dat_guest option = { basename(guest_path), dat_meta_trace_id(guest.meta), cpus,
				    pids };

	if (!pids)
		return error_nomem();
	TRY(find_vcpus(&host, &opts, &option));
	TRY(dat_meta_add_guest(host.meta, &option));
	TRY(shift_guest(&host, &guest, cpus, &opts));
	return side_save(&host, opts.observer) ?: side_save(&guest, opts.observer);
}
