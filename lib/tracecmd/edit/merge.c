// SPDX-License-Identifier: MIT
/* Sorts the inputs into recordings, and writes those into one file. */
#include <inttypes.h>
#include <stdio.h>

#include "base/opts.h"
#include "edit/input.h"
#include "edit/recording.h"

struct merge {
	struct tcmd_merge_opts opts;
	struct edit_output output;
	VEC(struct recording) recordings;
	struct new_meta combined; /* unused if there is one recording */
	struct new_meta *out;
	struct dat_clock clock; /* the output's */
	struct carried_names *carried; /* that of the buffer being written */
	loss_list losses; /* of the CPU being written */
	struct buf loss_lists;
};

static void release_inputs(struct merge *merge)
{
	vec_for_each(recording, &merge->recordings)
		recording_deinit(recording);
	merge->recordings.count = 0;
	dat_origins_deinit(&merge->combined.origins);
}

static void merge_deinit(struct merge *merge)
{
	release_inputs(merge);
	vec_deinit(&merge->recordings);
	new_meta_deinit(&merge->combined);
	dat_clock_deinit(&merge->clock);
	vec_deinit(&merge->losses);
	buf_deinit(&merge->loss_lists);
}

static struct recording *find_recording(struct merge *merge, const uint8_t id[DAT_ID_BYTES])
{
	vec_for_each(recording, &merge->recordings)
		if (memcmp(recording->new_meta.meta->recording_id, id, DAT_ID_BYTES) == 0)
			return recording;
	return vec_add(&merge->recordings);
}

static struct tcmd_error *add_input(struct merge *merge, const char *path, size_t position)
{
	const char *name = merge->opts.names ? merge->opts.names[position] : NULL;
	int64_t offset_ns = merge->opts.offsets_ns ? merge->opts.offsets_ns[position] : 0;
	cleanup_dat_file struct dat_file *file = NULL;
	uint8_t id[DAT_ID_BYTES];

	TRY(edit_open(path, merge->output.observer, id, &file));
	edit_note_cut_short(file, merge->output.observer);
	if (merge->recordings.count)
		TRY(edit_check_machines(merge->recordings.items[0].pieces.items[0], file));

	struct recording *recording = find_recording(merge, id);

	if (!recording)
		return error_nomem();
	if ((name && recording->name && !str_equal(name, recording->name)) ||
	    (offset_ns && recording->given_offset_ns && offset_ns != recording->given_offset_ns))
		return error_new(INVALID,
				 "%s and %s are one recording, which has one name and one offset",
				 recording_path(recording), path);
	recording->name = name ?: recording->name;
	recording->given_offset_ns = offset_ns ?: recording->given_offset_ns;
	TRY(recording_add(recording, take_ptr(file), id));
	/* The recordings are written one by one, and only then is an index needed again. */
	return merge->recordings.count > 1 ?
		       dat_file_shelve_index(recording->pieces.items[recording->pieces.count - 1]) :
		       NULL;
}

/* One recording stays itself: its buffers, ids and time corrections do not change. */
static struct tcmd_error *keep_as_it_is(struct recording *recording)
{
	char offset[32];

	if (recording->name)
		return error_new(INVALID,
				 "the inputs are one recording, whose buffers keep their names");
	for (uint32_t i = 0; i < recording->new_meta.meta->buffer_count; i++)
		recording->new_buffers[i] = i;
	for (size_t i = 0; i < new_meta_scope_count(&recording->new_meta); i++)
		recording->new_scopes[i] = i;
	if (!recording->offset_ns)
		return NULL;
	snprintf(offset, sizeof(offset), "%" PRId64, recording->offset_ns);
	edit_derive_id(recording->new_meta.meta->recording_id, offset);
	return dat_meta_add_option_text(recording->new_meta.meta, DAT_OPT_OFFSET, offset);
}

static struct tcmd_error *prepare(struct merge *merge)
{
	struct recording *recordings = merge->recordings.items;
	size_t count = merge->recordings.count;

	for (size_t i = 0; i < count; i++)
		TRY(recording_settle(&recordings[i]));
	TRY(edit_align(recordings, count, merge->opts.align, merge->output.observer));
	merge->out = count == 1 ? &recordings->new_meta : &merge->combined;
	TRY(count == 1 ? keep_as_it_is(recordings) : edit_combine(recordings, count, merge->out));
	return dat_clock_init(&merge->clock, merge->out->meta);
}

static struct tcmd_error *watch_chunk(void *context, const struct dat_packed *chunk)
{
	struct merge *merge = context;

	return carried_names_watch(merge->carried, chunk, &merge->clock);
}

static struct tcmd_error *name_tasks(struct merge *merge, struct recording *recording)
{
	bool combined = merge->out == &merge->combined;

	for (size_t i = 0; i < new_meta_scope_count(&recording->new_meta); i++) {
		struct dat_meta *meta = new_meta_scope(merge->out, recording->new_scopes[i]);

		if (combined && !recording->new_scopes[i])
			continue;
		carried_names_shift(&recording->carried[i], recording->offset_ns);
		TRY(carried_names_give(&recording->carried[i], UINT64_MAX, meta));
		if (combined)
			TRY(edit_unite_text(merge->out->meta, meta, DAT_TEXT_CMDLINES));
	}
	return NULL;
}

static struct tcmd_error *write_recording(struct merge *merge, struct recording *recording,
					  struct repacker *repacker)
{
	const struct dat_meta *meta = recording->new_meta.meta;
	struct lane_rewrite rewrite = { .ids = recording->new_ids };
	struct dat_clock clock = recording_full_clock(recording);
	bool gaps = false;

	if (merge->out == &merge->combined &&
	    (clock.shift.cpu_count || clock.tsc.mult || dat_clock_correct(&clock, 0, 0)))
		rewrite.clock = &clock;
	for (size_t i = 0; rewrite.clock && i < new_meta_scope_count(&recording->new_meta); i++)
		carried_names_rewrite_times(&recording->carried[i], &clock);
	vec_for_each(piece, &recording->pieces)
		TRY(dat_file_fetch_index(*piece));
	for (uint32_t buffer = 0; buffer < meta->buffer_count; buffer++) {
		size_t scope = new_meta_scope_of(&recording->new_meta, meta->buffers[buffer].name);
		uint32_t new_buffer = recording->new_buffers[buffer];

		if (new_buffer == EDIT_NO_BUFFER)
			continue;
		merge->carried = &recording->carried[scope];
		for (uint32_t cpu = 0; cpu < meta->cpu_count; cpu++) {
			merge->losses.count = 0;
			TRY(repacker_select(repacker, new_buffer, cpu));
			TRY(recording_copy(recording, buffer, cpu, &rewrite, repacker,
					   &merge->losses, &gaps));
			losses_encode(&merge->loss_lists,
				      merge->out->meta->buffers[new_buffer].name, cpu,
				      merge->losses.items, merge->losses.count);
		}
		TRY(repacker_flush(repacker));
	}
	if (gaps)
		notice_warning(merge->output.observer,
			       "some events between %s and its fellow pieces are in none of them",
			       recording_path(recording));
	for (size_t i = 0; merge->out == &merge->combined && i < recording->pieces.count; i++)
		TRY(dat_file_shelve_index(recording->pieces.items[i]));
	return name_tasks(merge, recording);
}

static struct tcmd_error *write_output(struct merge *merge, const char *path)
{
	cleanup_with(repacker_destroy) struct repacker *repacker = NULL;
	uint64_t records = 0;

	TRY(repacker_create(path, &merge->output, merge->out->meta, &repacker));
	vec_for_each(recording, &merge->recordings)
		records += recording->records;
	repacker_expect(repacker, 0, records);
	repacker_watch(repacker, watch_chunk, merge);
	vec_for_each(recording, &merge->recordings)
		TRY(write_recording(merge, recording, repacker));
	TRY(losses_store(merge->out->meta, &merge->loss_lists));
	TRY(new_meta_save(merge->out));
	if (merge->out == &merge->combined)
		release_inputs(merge);
	TRY(repacker_finish(repacker, merge->out->meta));
	observer_progress(merge->output.observer, "writing", records, records);
	return NULL;
}

struct tcmd_error *tcmd_merge(const char *const *inputs, size_t count, const char *output,
			      const struct tcmd_merge_opts *opts)
{
	__attribute__((cleanup(merge_deinit))) struct merge merge = {};

	TRY(OPTS_LOAD(&merge.opts, opts));
	TRY(edit_output_load(merge.opts.output, NULL, &merge.output));
	if (!count)
		return error_new(INVALID, "there is nothing to merge");
	TRY(edit_output_set_inputs(&merge.output, output, inputs, count));
	for (size_t i = 0; i < count; i++)
		TRY(add_input(&merge, inputs[i], i));
	TRY(prepare(&merge));
	return write_output(&merge, output);
}
