// SPDX-License-Identifier: MIT
/* Writes the pieces that cuts.c chooses. */

#include "base/opts.h"
#include "cursor/reader.h"
#include "edit/carried_names.h"
#include "edit/coverage.h"
#include "edit/cuts.h"
#include "edit/new_meta.h"
#include "edit/history.h"
#include "edit/input.h"
#include "edit/losses.h"
#include "private/parse.h"

#define DROPPED UINT32_MAX

struct cpu_steps {
	struct cpu_copier copier;
	struct bytes steps;
	loss_list losses; /* empty unless the pieces must list them */
	size_t losses_done;
};

struct split {
	struct tcmd_split_opts opts;
	struct edit_output output;
	struct tcmd_reader *reader;
	struct cuts cuts;
	struct cpu_steps *cpus; /* by stream */

	struct new_meta new_meta; /* what every piece starts from */
	uint32_t *new_buffers; /* by the input's buffer */
	size_t *scopes; /* by the output's buffer */
	struct carried_names *carried; /* by scope */
	bool has_cpu[DAT_MAX_CPUS]; /* of the piece that is being written */
	struct buf loss_lists; /* of the piece being written */
	uint64_t events_done;
	uint64_t events;
};

static void split_deinit(struct split *split)
{
	for (size_t i = 0; split->cpus && i < split->cuts.stream_count; i++) {
		cpu_copier_rest(&split->cpus[i].copier);
		vec_deinit(&split->cpus[i].losses);
	}
	buf_deinit(&split->loss_lists);
	for (size_t i = 0; split->carried && i < new_meta_scope_count(&split->new_meta); i++)
		carried_names_deinit(&split->carried[i]);
	free(split->cpus);
	free(split->carried);
	free(split->new_buffers);
	free(split->scopes);
	new_meta_deinit(&split->new_meta);
	cuts_deinit(&split->cuts);
	tcmd_reader_close(split->reader);
}

static bool is_selected(const struct tcmd_split_opts *opts, const char *name)
{
	for (const char *const *each = opts->buffers; each && *each; each++)
		if (str_equal(*each, name))
			return true;
	return !opts->buffers;
}

static const char *new_name(const struct tcmd_split_opts *opts, const char *name)
{
	if (!*name)
		return opts->demote ?: "";
	return opts->promote && str_equal(name, opts->promote) ? "" : name;
}

static struct tcmd_error *check_renaming(const struct tcmd_split_opts *opts,
					 const struct dat_meta *meta)
{
	const char *promote = opts->promote, *demote = opts->demote;

	if (promote && (dat_meta_find_buffer(meta, promote) <= 0 || !is_selected(opts, promote)))
		return error_new(NOT_FOUND, "'%s' is not among the instances that are kept",
				 promote);
	if (promote && is_selected(opts, "") && !demote)
		return error_new(INVALID, "the top buffer needs a name if '%s' takes its place",
				 promote);
	if (demote && (!*demote || (dat_meta_find_buffer(meta, demote) >= 0 &&
				    is_selected(opts, demote) && *new_name(opts, demote))))
		return error_new(INVALID, "two buffers would be called '%s'", demote);
	return NULL;
}

static struct tcmd_error *remember_order(const struct dat_meta *input, struct dat_meta *meta)
{
	cleanup_buf struct buf names = {};

	if (meta->buffer_count == input->buffer_count || dat_meta_blob(meta, EDIT_BUFFER_ORDER_TAG))
		return NULL;
	for (size_t i = 0; i < input->buffer_count; i++)
		buf_add(&names, input->buffers[i].name, strlen(input->buffers[i].name) + 1);
	return buf_error(&names) ?:
		       dat_meta_set_blob(meta, EDIT_BUFFER_ORDER_TAG, names.data, names.len);
}

/* Under other names the buffers are no longer parts of the same recording. */
static struct tcmd_error *follow_renaming(struct split *split, const struct dat_meta *input)
{
	struct dat_meta *meta = split->new_meta.meta;

	edit_derive_id(meta->recording_id, split->opts.promote ?: "");
	edit_derive_id(meta->recording_id, split->opts.demote ?: "");
	dat_meta_remove_options(meta, DAT_OPT_CPUSTAT);
	dat_meta_remove_blob(meta, DAT_CHANGES_TAG);
	for (uint32_t to = 0; to < meta->buffer_count; to++) {
		for (size_t from = 0; from < input->buffer_count; from++) {
			const char *was = input->buffers[from].name, *is = meta->buffers[to].name;

			if (split->new_buffers[from] != to)
				continue;
			TRY(edit_copy_statistics(input, was, meta, is));
			TRY(edit_copy_changes(input, was, NULL, meta, is));
		}
	}
	return NULL;
}

static struct tcmd_error *choose_buffers(struct split *split, const struct dat_meta *input)
{
	struct dat_meta *meta = split->new_meta.meta;

	TRY(check_renaming(&split->opts, input));
	split->new_buffers = calloc(input->buffer_count, sizeof(*split->new_buffers));
	split->scopes = calloc(input->buffer_count + 1, sizeof(*split->scopes));
	if (!split->new_buffers || !split->scopes)
		return error_nomem();
	edit_remove_instances(meta);
	for (size_t i = 0; i < input->buffer_count; i++) {
		const struct dat_buffer *buffer = &input->buffers[i];
		const char *name = new_name(&split->opts, buffer->name);

		split->new_buffers[i] = DROPPED;
		if (!is_selected(&split->opts, buffer->name))
			continue;
		if (!*name)
			TRY(edit_set_clock(meta, buffer->clock));
		TRY(dat_meta_set_buffer(meta, name, buffer->clock, buffer->page_bytes,
					&split->new_buffers[i]));
		split->scopes[split->new_buffers[i]] =
			new_meta_scope_of(&split->new_meta, buffer->name);
	}
	if (split->opts.promote || split->opts.demote)
		return follow_renaming(split, input);
	return remember_order(input, meta);
}

static struct tcmd_error *prepare_cpus(struct split *split)
{
	const struct dat_meta *input = reader_meta(split->reader);
	/* Copied chunks may hold half-empty pages, which the page count did not allow for. */
	struct lane_rewrite rewrite = { .repack = split->opts.max_pages };
	size_t count;
	const struct dat_stream *streams = reader_streams(split->reader, &count);

	split->cpus = calloc(count + 1, sizeof(*split->cpus));
	split->carried = calloc(new_meta_scope_count(&split->new_meta), sizeof(*split->carried));
	if (!split->cpus || !split->carried)
		return error_nomem();
	for (size_t i = 0; i < new_meta_scope_count(&split->new_meta); i++)
		TRY(carried_names_take(&split->carried[i], new_meta_scope(&split->new_meta, i)));
	TRY(carried_names_learn_owners(split->carried, split->reader));
	for (size_t i = 0; i < count; i++) {
		const struct buf *steps = &split->cuts.steps[i];
		size_t scope =
			new_meta_scope_of(&split->new_meta, input->buffers[streams[i].buffer].name);

		cpu_copier_init(&split->cpus[i].copier, reader_file(split->reader), &streams[i],
				&rewrite);
		split->cpus[i].steps = bytes_over(steps->data, steps->len, false, "the cuts");
		TRY(carried_names_learn(&split->carried[scope], &streams[i],
					&split->reader->clock));
	}
	return NULL;
}

static struct tcmd_error *watch_chunk(void *context, const struct dat_packed *chunk)
{
	struct split *split = context;

	split->has_cpu[chunk->cpu] = true;
	return carried_names_watch(&split->carried[split->scopes[chunk->buffer]], chunk,
				   &split->reader->clock);
}

/* A filter moves loss marks, and an input that lists its losses was filtered before. */
static struct tcmd_error *find_losses(const struct split *split, struct cpu_steps *cpu_steps,
				      struct repacker *repacker)
{
	const struct cpu_copier *copier = &cpu_steps->copier;

	if (!split->opts.filter && !split->opts.speculation &&
	    !losses_are_listed(copier->file, copier->stream))
		return NULL;
	return losses_read(copier->file, copier->stream, repacker_codec(repacker),
			   &cpu_steps->losses);
}

/* Lists the losses whose marks the cpu_steps has just put into the piece. */
static void list_losses(struct split *split, struct cpu_steps *cpu_steps)
{
	const struct cpu_copier *copier = &cpu_steps->copier;
	const struct loss *losses = cpu_steps->losses.items;
	uint64_t end = cpu_copier_at_end(copier) ? UINT64_MAX : copier->reached;
	uint32_t buffer = split->new_buffers[copier->stream->buffer];
	size_t first = cpu_steps->losses_done;

	for (; cpu_steps->losses_done < cpu_steps->losses.count; cpu_steps->losses_done++) {
		uint64_t owner = loss_owner(&losses[cpu_steps->losses_done]);

		if (owner >= end)
			break;
		if (owner < copier->skipped_to)
			first = cpu_steps->losses_done + 1;
	}
	if (first < cpu_steps->losses_done)
		losses_encode(&split->loss_lists, split->new_meta.meta->buffers[buffer].name,
			      copier->stream->cpu, &losses[first], cpu_steps->losses_done - first);
}

static struct tcmd_error *write_cpu(struct split *split, struct cpu_steps *cpu_steps, size_t piece,
				    struct repacker *repacker)
{
	const struct dat_stream *stream = cpu_steps->copier.stream;
	const struct tcmd_split_opts *opts = &split->opts;

	if (split->new_buffers[stream->buffer] == DROPPED)
		return NULL;
	TRY(repacker_select(repacker, split->new_buffers[stream->buffer], stream->cpu));
	if (!piece)
		TRY(find_losses(split, cpu_steps, repacker));
	TRY(cuts_follow(&cpu_steps->steps, &cpu_steps->copier, repacker));
	/* A CPU that lost all its events has no record to bring its marks along. */
	if (!piece && !opts->cpus && !opts->from && !opts->to && !edit_count_records(stream))
		TRY(cpu_copier_move(&cpu_steps->copier, 0, COPIER_COPY, repacker));
	cpu_copier_rest(&cpu_steps->copier);
	list_losses(split, cpu_steps);
	return NULL;
}

static struct tcmd_error *name_tasks(struct split *split, uint64_t last_ts, struct new_meta *piece)
{
	static const enum dat_text_id own[] = { DAT_TEXT_KALLSYMS, DAT_TEXT_PRINTK,
						DAT_TEXT_CMDLINES };

	for (size_t i = 0; i < new_meta_scope_count(piece); i++)
		TRY(carried_names_give(&split->carried[i], last_ts, new_meta_scope(piece, i)));
	/* The top buffer has no origin, so a promoted one makes its origin's texts the file's. */
	for (size_t i = 0; split->scopes[0] && i < ARRAY_SIZE(own); i++)
		dat_meta_share_text(piece->meta, own[i], new_meta_scope(piece, split->scopes[0]));
	if (split->scopes[0])
		TRY(edit_share_history(piece->meta, new_meta_scope(piece, split->scopes[0])));
	return new_meta_save(piece);
}

static struct tcmd_error *write_piece(struct split *split, size_t index, const char *path)
{
	const struct cut_piece *piece = &split->cuts.pieces.items[index];
	cleanup_with(repacker_destroy) struct repacker *repacker = NULL;
	cleanup_new_meta struct new_meta new_meta = {};

	TRY(repacker_create(path, &split->output, split->new_meta.meta, &repacker));
	repacker_watch(repacker, watch_chunk, split);
	repacker_expect(repacker, split->events_done, split->events);
	split->loss_lists.len = 0;
	memset(split->has_cpu, 0, sizeof(split->has_cpu));
	for (size_t i = 0; i < split->cuts.stream_count; i++)
		TRY(write_cpu(split, &split->cpus[i], index, repacker));
	TRY(repacker_flush(repacker));
	split->events_done += piece->events;
	TRY(new_meta_init_shared(&new_meta, split->new_meta.meta, &split->new_meta.origins));
	TRY(losses_store(new_meta.meta, &split->loss_lists));
	TRY(coverage_note(split->reader, &split->opts, split->has_cpu, new_meta.meta));
	TRY(name_tasks(split, piece->last_ts, &new_meta));
	return repacker_finish(repacker, new_meta.meta);
}

static const char *piece_path(const struct split *split, const char *output, size_t index,
			      struct buf *path)
{
	path->len = 0;
	buf_add_str(path, output);
	if (split->opts.repeat)
		buf_printf(path, ".%04zu", index + 1);
	return buf_str(path);
}

static struct tcmd_error *write_pieces(struct split *split, const char *input, const char *output)
{
	cleanup_buf struct buf path = {};

	for (size_t i = 0; i < split->cuts.pieces.count; i++) {
		TRY(edit_output_set_inputs(&split->output, piece_path(split, output, i, &path),
					   &input, 1));
		split->events += split->cuts.pieces.items[i].events;
	}
	TRY(buf_error(&path));
	for (size_t i = 0; i < split->cuts.pieces.count; i++)
		TRY(write_piece(split, i, piece_path(split, output, i, &path)));
	observer_progress(split->output.observer, "writing", split->events, split->events);
	/* A pattern that names the series would take in the tail of an earlier, longer one. */
	if (split->opts.repeat &&
	    access(piece_path(split, output, split->cuts.pieces.count, &path), F_OK) == 0)
		notice_warning(split->output.observer,
			       "%s was there before, and is not one of these %zu pieces",
			       buf_str(&path), split->cuts.pieces.count);
	return NULL;
}

static struct tcmd_error *nothing_selected(struct tcmd_reader *reader)
{
	uint64_t first, last;

	TRY(tcmd_reader_time_range(reader, &first, &last));
	if (!last)
		return error_new(NOT_FOUND, "%s holds no events", tcmd_reader_path(reader));
	return error_new(NOT_FOUND, "no event is selected: %s runs from %s to %s",
			 tcmd_reader_path(reader), dat_clock_format(&reader->clock, first).text,
			 dat_clock_format(&reader->clock, last).text);
}

static struct tcmd_error *load_options(struct split *split, const struct tcmd_split_opts *given)
{
	struct tcmd_split_opts *opts = &split->opts;

	TRY(OPTS_LOAD(opts, given));

	int limits = !!opts->max_ns + !!opts->max_events + !!opts->max_pages;

	if (limits > 1)
		return error_new(INVALID, "a piece has one limit: a time, events or pages");
	opts->per_cpu |= opts->max_pages > 0;
	return edit_output_load(opts->output, NULL, &split->output);
}

static struct tcmd_error *check_stem(const char *output)
{
	cleanup_output_target struct output_target target = {};
	/* The stem itself is not written, so it may be what no output can be, such as a folder. */
	cleanup_error struct tcmd_error *unwritable = output_resolve(output, &target);

	if (!unwritable && target.is_stream)
		return error_new(INVALID, "a series of pieces cannot go to %s", target.path);
	return NULL;
}

static struct tcmd_error *open_input(struct split *split, const char *input)
{
	struct tcmd_reader_opts opts = { .size = sizeof(opts), .observer = split->output.observer };
	uint8_t id[DAT_ID_BYTES];
	struct dat_file *file;

	TRY(edit_open(input, opts.observer, id, &file));
	TRY(reader_from_file(file, &opts, &split->reader));
	TRY(edit_refuse_latency(file, "split"));
	TRY(edit_output_load(split->opts.output, &dat_file_info(file)->storage, &split->output));
	TRY(new_meta_init_shared(&split->new_meta, dat_file_meta(file), &split->reader->origins));
	memcpy(split->new_meta.meta->recording_id, id, DAT_ID_BYTES);
	return NULL;
}

struct tcmd_error *tcmd_split(const char *input, const char *output,
			      const struct tcmd_split_opts *opts, size_t *ret_pieces)
{
	__attribute__((cleanup(split_deinit))) struct split split = {};

	TRY(load_options(&split, opts));
	if (split.opts.repeat)
		TRY(check_stem(output));
	TRY(open_input(&split, input));
	TRY(choose_buffers(&split, reader_meta(split.reader)));
	TRY(cuts_choose(split.reader, &split.opts, &split.cuts));
	if (!split.cuts.pieces.count)
		return nothing_selected(split.reader);
	TRY(prepare_cpus(&split));
	TRY(write_pieces(&split, input, output));
	if (ret_pieces)
		*ret_pieces = split.cuts.pieces.count;
	return NULL;
}
