// SPDX-License-Identifier: MIT
/* Which buffers are one machine's, and the gaps that their files tell of beforehand. */
#include "base/buf.h"
#include "cursor/cursor.h"
#include "model/private.h"
#include "private/cursor.h"
#include "trace-dat/meta/options.h"
#include "trace-dat/meta/coverage.h"
#include "trace-dat/meta/late_pids.h"

/* One CPU's records in one piece of a recording. */
struct stretch {
	struct source *source;
	const struct dat_stream *stream;
	uint64_t first_ordinal, end_ordinal;
	bool is_filtered;
};

static bool is_same_machine(const struct machine_state *machine, const struct tcmd_buffer *buffer)
{
	static const uint8_t no_id[DAT_ID_BYTES];
	const uint8_t *id = buffer->catalog->meta->recording_id;
	const struct tcmd_catalog *catalog = machine->machine.catalog;

	if (*machine->clock && *buffer->clock && !str_equal(machine->clock, buffer->clock))
		return false;
	return catalog == buffer->catalog ||
	       (memcmp(id, no_id, DAT_ID_BYTES) != 0 &&
		memcmp(id, catalog->meta->recording_id, DAT_ID_BYTES) == 0 &&
		machine->machine.reader->opts.ts_offset == buffer->reader->opts.ts_offset);
}

static const char *host_of(struct model *model, const struct tcmd_buffer *buffer)
{
	const struct dat_option *uname = dat_meta_option(buffer->catalog->meta, DAT_OPT_UNAME);
	const char *host = uname ? strchr(uname->data.data, ' ') : NULL;

	return host ? model_intern(model, host + 1, strcspn(host + 1, " ")) : NULL;
}

/* The host's name, or else the file's, with a number if another machine has it too. */
static const char *name_machine(struct model *model, const struct tcmd_buffer *buffer)
{
	const char *name =
		host_of(model, buffer) ?:
			model_intern(model, basename(tcmd_reader_path(buffer->reader)), SIZE_MAX);
	struct map_entry *uses =
		model_checked(model, map_put(&model->machine_names, (uintptr_t)name));
	cleanup_buf struct buf numbered = {};

	if (!uses || !uses->value++)
		return name;
	buf_printf(&numbered, "%s#%u", name, (unsigned int)uses->value);
	return model_intern(model, buf_str(&numbered), SIZE_MAX);
}

static struct machine_state *find_machine(struct model *model, const struct tcmd_buffer *buffer)
{
	vec_for_each(machine, &model->machines) {
		if (is_same_machine(*machine, buffer))
			return *machine;
	}

	struct machine_state *machine = arena_alloc(&model->arena, sizeof(*machine));

	if (!machine || !vec_push(&model->machines, machine))
		return NULL;
	machine->machine = (struct machine){ .index = (uint32_t)model->machines.count - 1,
					     .name = name_machine(model, buffer),
					     .host = host_of(model, buffer),
					     .reader = buffer->reader,
					     .catalog = buffer->catalog };
	machine->model = model;
	machine->clock = buffer->clock;
	return machine;
}

static struct tcmd_error *add_source(struct model *model, const struct tcmd_buffer *buffer)
{
	struct source *source = arena_alloc(&model->arena, sizeof(*source));
	struct map_entry *rules = map_put(&model->rules, (uintptr_t)buffer->catalog);
	struct map_entry *entry = map_put(&model->sources, (uintptr_t)buffer);

	if (rules && !rules->ptr)
		rules->ptr = arena_alloc(&model->arena,
					 (buffer->catalog->id_limit + 1) * sizeof(struct rule *));
	if (!source || !entry || !rules || !rules->ptr)
		return error_nomem();
	entry->ptr = source;
	*source = (struct source){ buffer, find_machine(model, buffer), .rules = rules->ptr };
	if (!source->machine || !vec_push(&source->machine->sources, source))
		return error_nomem();

	struct machine *machine = &source->machine->machine;

	machine->cpu_count = MAX(machine->cpu_count, buffer->reader->meta->cpu_count);
	return NULL;
}

static struct machine_buffer *find_buffer(struct model *model, struct machine_state *machine,
					  const char *name)
{
	vec_for_each(buffer, &machine->buffers) {
		if (str_equal((*buffer)->name, name))
			return *buffer;
	}

	struct machine_buffer *buffer =
		arena_alloc(&model->arena, sizeof(*buffer) + machine->machine.cpu_count *
								     sizeof(struct cpu_stream));

	if (!buffer || !vec_push(&machine->buffers, buffer))
		return NULL;
	buffer->name = name;
	return buffer;
}

static struct tcmd_error *plan_gap(const struct source *source, enum gap_kind kind, uint32_t cpu,
				   uint64_t from_ts, uint64_t to_ts)
{
	struct machine_state *machine = source->machine;
	struct gap_edge edge = { from_ts,
				 true,
				 source->machine_buffer,
				 { kind, &machine->machine, source->buffer->name, cpu, from_ts,
				   MAX(from_ts, to_ts), TCMD_LOST_UNKNOWN } };

	if (!vec_push(&machine->edges, edge))
		return error_nomem();
	/* An edge is passed once time is beyond it, and the event at the end is known again. */
	edge.ts = to_ts > from_ts ? to_ts - 1 : from_ts;
	edge.begins = false;
	return vec_push(&machine->edges, edge) ? NULL : error_nomem();
}

static struct tcmd_error *plan_changes(const struct source *source)
{
	const struct tcmd_buffer *buffer = source->buffer;
	struct dat_change change;

	for (size_t at = 0; dat_meta_next_change(buffer->reader->meta, &at, &change);) {
		if (!dat_change_hides_events(&change) || !str_equal(change.buffer, buffer->name))
			continue;
		TRY(plan_gap(source, GAP_TRACING_CHANGED, UNKNOWN_CPU,
			     reader_correct_ts(buffer, 0, change.from_ts),
			     change.until_ts == DAT_TO_THE_END ?
				     UINT64_MAX :
				     reader_correct_ts(buffer, 0, change.until_ts)));
	}
	return NULL;
}

static int compare_stretches(const void *a, const void *b)
{
	const struct stretch *x = a, *y = b;

	if (x->stream->cpu != y->stream->cpu)
		return x->stream->cpu < y->stream->cpu ? -1 : 1;
	return (x->first_ordinal > y->first_ordinal) - (x->first_ordinal < y->first_ordinal);
}

static bool measure(struct source *source, const struct dat_stream *stream, struct stretch *ret)
{
	*ret = (struct stretch){ source, stream };
	for (size_t i = 0; i < stream->chunk_count; i++) {
		const struct dat_summary *summary = dat_stream_summary(stream, i);

		if (!summary)
			return false;
		ret->is_filtered |=
			summary->gaps.size || (i && summary->ordinal != ret->end_ordinal);
		ret->first_ordinal = i ? ret->first_ordinal : summary->ordinal;
		ret->end_ordinal = summary->ordinal + summary->records;
	}
	return true;
}

static uint64_t time_of(const struct stretch *stretch, enum reader_edge edge)
{
	const struct dat_stream *stream = stretch->stream;

	return reader_correct_ts(stretch->source->buffer, stream->cpu,
				 edge == READER_FIRST ?
					 stream->chunks[0].summary->min_ts :
					 stream->chunks[stream->chunk_count - 1].summary->max_ts);
}

static uint64_t latest_time_of(const struct stretch *stretch)
{
	uint64_t raw_ts = 0;

	for (size_t i = 0; i < stretch->stream->chunk_count; i++)
		raw_ts = MAX(raw_ts, dat_stream_summary(stretch->stream, i)->max_ts);
	return reader_correct_ts(stretch->source->buffer, stretch->stream->cpu, raw_ts);
}

/* @later starts no earlier than @earlier, on the same CPU. */
static struct tcmd_error *join(struct model *model, const struct stretch *earlier,
			       const struct stretch *later)
{
	struct source *source = later->source;
	uint64_t from_ts, to_ts;

	if (later->first_ordinal < earlier->end_ordinal && !earlier->is_filtered &&
	    !later->is_filtered) {
		size_t bytes = source->machine->machine.cpu_count * sizeof(uint64_t);

		if (!source->repeated && !(source->repeated = arena_alloc(&model->arena, bytes)))
			return error_nomem();
		source->repeated[later->stream->cpu] = earlier->end_ordinal - later->first_ordinal;
	}
	if (later->first_ordinal < earlier->end_ordinal) {
		source->machine->has_overlaps |= earlier->is_filtered || later->is_filtered;
		return NULL;
	}
	/* The cursor would put the later piece first. */
	if (time_of(later, READER_FIRST) + CLOCK_STEP_NS <= latest_time_of(earlier))
		return error_new(UNSUPPORTED,
				 "the clock steps back between %s and %s; 'trace-cmd merge' joins "
				 "the pieces in order",
				 tcmd_reader_path(earlier->source->buffer->reader),
				 tcmd_reader_path(source->buffer->reader));
	if (later->first_ordinal == earlier->end_ordinal)
		return NULL;
	TRY(plan_gap(source, GAP_MISSING_PIECE, later->stream->cpu, time_of(earlier, READER_LAST),
		     time_of(later, READER_FIRST)));

	/* The missing piece may hold records of CPUs that these two lack. */
	TRY(readers_edge(&earlier->source->buffer->reader, 1, READER_LAST, &from_ts));
	TRY(readers_edge(&source->buffer->reader, 1, READER_FIRST, &to_ts));
	return from_ts < to_ts ? plan_gap(source, GAP_MISSING_PIECE, UNKNOWN_CPU, from_ts, to_ts) :
				 NULL;
}

/* By their ordinals, the pieces of a recording show what lies between them or in two of them. */
static struct tcmd_error *join_pieces(struct model *model, const struct machine_state *machine,
				      const struct machine_buffer *buffer)
{
	VEC(struct stretch) all = {};
	struct tcmd_error *err = NULL;

	vec_for_each(source, &machine->sources) {
		size_t count;
		const struct dat_stream *streams =
			reader_streams((*source)->buffer->reader, &count);
		struct stretch stretch;

		for (size_t i = 0; !err && (*source)->machine_buffer == buffer && i < count; i++) {
			if (streams[i].buffer == (*source)->buffer->index &&
			    measure(*source, &streams[i], &stretch) && !vec_push(&all, stretch))
				err = error_nomem();
		}
	}
	if (all.count)
		qsort(all.items, all.count, sizeof(*all.items), compare_stretches);
	for (size_t i = 1, furthest = 0; !err && i < all.count; i++) {
		const struct stretch *earlier = &all.items[furthest], *later = &all.items[i];
		bool is_same_cpu = earlier->stream->cpu == later->stream->cpu;

		if (is_same_cpu)
			err = join(model, earlier, later);
		if (!is_same_cpu || later->end_ordinal > earlier->end_ordinal)
			furthest = i;
	}
	vec_deinit(&all);
	return err;
}

/* The next to pass comes last, and a gap begins before it ends. */
static int compare_edges(const void *a, const void *b)
{
	const struct gap_edge *x = a, *y = b;

	return x->ts != y->ts ? (x->ts < y->ts ? 1 : -1) : x->begins - y->begins;
}

static bool is_filtered(struct source *source)
{
	size_t count;
	const struct dat_stream *streams = reader_streams(source->buffer->reader, &count);
	struct stretch stretch;

	for (size_t i = 0; i < count; i++) {
		if (measure(source, &streams[i], &stretch) && stretch.is_filtered)
			return true;
	}
	return false;
}

/* A merge of pieces that complete each other keeps their blobs, but has no records missing. */
static const struct dat_span *kept_pids(const struct machine_state *machine)
{
	const struct dat_span *blob = NULL;

	vec_for_each(source, &machine->sources) {
		blob = dat_meta_blob((*source)->buffer->reader->meta, DAT_KEPT_PIDS_TAG);
		if (!blob || !is_filtered(*source))
			return NULL;
	}
	return blob;
}

static struct tcmd_error *load_traced_pids(struct machine_state *machine)
{
	const struct dat_span *blob =
		kept_pids(machine) ?:
			dat_meta_blob(machine->machine.catalog->meta, DAT_TRACED_PIDS_TAG);
	char *at, *end;

	if (!blob)
		return NULL;
	machine->lacks_tasks = true;
	machine->traces_children = strtoul(blob->data, &at, 10);
	for (unsigned long pid; (pid = strtoul(at, &end, 10), end != at); at = end) {
		if (!map_put(&machine->traced_pids, pid))
			return error_nomem();
	}
	return NULL;
}

static struct tcmd_error *load_late_pids(struct machine_state *machine, const struct dat_meta *meta)
{
	struct dat_late_pid late;

	for (size_t at = 0; dat_meta_next_late_pid(meta, &at, &late);) {
		struct map_entry *entry = map_put(&machine->late_pids, late.pid);

		if (!entry)
			return error_nomem();
		entry->value = late.from_ts;
	}
	return NULL;
}

static void add_omitted(char *omitted, uint32_t cpu_count, const struct dat_meta *meta)
{
	const struct dat_span *blob = dat_meta_blob(meta, DAT_OMITTED_CPUS_TAG);

	for (size_t cpu = 0; blob && cpu < MIN(blob->size, cpu_count); cpu++)
		omitted[cpu] |= !!blob->data[cpu];
}

/* A CPU that one piece omits may be in another. */
static struct tcmd_error *find_omitted_cpus(struct machine_state *machine)
{
	uint32_t cpu_count = machine->machine.cpu_count;
	cleanup_free char *omitted = calloc(cpu_count + 1, 1);

	if (!omitted)
		return error_nomem();
	vec_for_each(source, &machine->sources) {
		add_omitted(omitted, cpu_count, (*source)->buffer->reader->meta);
		add_omitted(omitted, cpu_count, (*source)->buffer->catalog->meta);
	}
	vec_for_each(source, &machine->sources) {
		size_t count;
		const struct dat_stream *streams =
			reader_streams((*source)->buffer->reader, &count);

		for (size_t i = 0; i < count; i++)
			omitted[streams[i].cpu] &= streams[i].buffer != (*source)->buffer->index;
	}
	machine->lacks_cpus = memchr(omitted, 1, cpu_count);
	return NULL;
}

static struct tcmd_error *set_up(struct model *model, struct machine_state *machine)
{
	bool is_filtered_piece = kept_pids(machine);

	machine->cpus =
		arena_alloc(&model->arena, (machine->machine.cpu_count + 1) * sizeof(struct cpu));
	if (!machine->cpus)
		return error_nomem();
	TRY(load_traced_pids(machine));
	TRY(find_omitted_cpus(machine));
	vec_for_each(each, &machine->sources) {
		struct source *source = *each;

		if (!(source->machine_buffer = find_buffer(model, machine, source->buffer->name)))
			return error_nomem();
		TRY(plan_changes(source));
		if (!is_filtered_piece)
			TRY(load_late_pids(machine, source->buffer->catalog->meta));
	}
	for (size_t i = 0;
	     machine->sources.count > machine->buffers.count && i < machine->buffers.count; i++)
		TRY(join_pieces(model, machine, machine->buffers.items[i]));
	if (machine->edges.count)
		qsort(machine->edges.items, machine->edges.count, sizeof(struct gap_edge),
		      compare_edges);
	return NULL;
}

struct tcmd_error *machines_create(struct model *model)
{
	const struct tcmd_reader *reader;

	for (size_t i = 0; (reader = tcmd_cursor_reader(model->cursor, i)); i++) {
		size_t count = tcmd_reader_buffer_count(reader);
		/* A merged file's own top buffer is empty, and must not take a host's name. */
		size_t first = reader->origins.count && reader->buffers->catalog == reader->catalog;

		for (size_t b = 0; b < count; b++)
			TRY(add_source(model, tcmd_reader_buffer(reader, (first + b) % count)));
	}
	vec_for_each(machine, &model->machines)
		TRY(set_up(model, *machine));
	return NULL;
}

void machines_destroy(struct model *model)
{
	vec_for_each(each, &model->machines) {
		struct machine_state *machine = *each;

		vec_deinit(&machine->sources);
		vec_deinit(&machine->buffers);
		vec_deinit(&machine->edges);
		threads_deinit(machine);
		map_deinit(&machine->traced_pids);
		map_deinit(&machine->late_pids);
		vec_deinit(&machine->cgroups);
		map_deinit(&machine->cgroup_numbers);
		map_deinit(&machine->keyed_spans);
		map_deinit(&machine->first_buffers);
		timers_forget(machine);
	}
	vec_deinit(&model->machines);
	map_deinit(&model->machine_names);
}

struct machine *model_machine(const struct model *model, size_t index)
{
	return index < model->machines.count ? &model->machines.items[index]->machine : NULL;
}

struct machine *model_machine_of(const struct model *model, const struct tcmd_buffer *buffer)
{
	const struct source *source = map_find(&model->sources, (uintptr_t)buffer)->ptr;

	return &source->machine->machine;
}
