// SPDX-License-Identifier: MIT
/* Reads all of a file to find its damage and, for recovery, writes out what is sound. */
#include "base/opts.h"
#include "cursor/reader.h"
#include "edit/input.h"
#include "edit/losses.h"
#include "edit/repacker.h"
#include "event/catalog.h"
#include "trace-dat/meta/origins.h"
#include "trace-dat/read/structure.h"

struct survey {
	const struct tcmd_observer *observer;
	struct dat_file *file;
	struct dat_meta *meta; /* the file's, without what is damaged */
	struct dat_codec *codec;
	struct buf pages;
	struct repacker *repacker; /* NULL unless recovering */
	struct tcmd_verdict verdict;
};

static void survey_deinit(struct survey *survey)
{
	repacker_destroy(survey->repacker);
	buf_deinit(&survey->pages);
	dat_codec_destroy(survey->codec);
	dat_meta_destroy(survey->meta);
	dat_file_close(survey->file);
}
#define cleanup_survey __attribute__((cleanup(survey_deinit)))

/* Count and announce @err if it tells of damage; otherwise return it. */
static struct tcmd_error *note(struct survey *survey, struct tcmd_error *err)
{
	if (!err || tcmd_error_kind(err) != TCMD_ERROR_CORRUPT)
		return err;
	notice_warning(survey->observer, "%s", tcmd_error_message(err));
	tcmd_error_destroy(err);
	survey->verdict.damage++;
	return NULL;
}

/* Only the formats that the catalog accepts stay. */
static struct tcmd_error *check_formats(struct survey *survey)
{
	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = NULL;

	TRY(catalog_create(dat_file_meta(survey->file), &catalog));
	if (!catalog->skipped_count)
		return NULL;
	dat_meta_clear_formats(survey->meta);
	for (size_t i = 0; i < catalog->event_count; i++) {
		const struct tcmd_event *event = &catalog->events[i];

		TRY(dat_meta_add_format(survey->meta, event->system, event->format,
					event->format_bytes));
	}
	return note(survey, reader_format_damage(catalog, dat_file_info(survey->file)->path));
}

static struct tcmd_error *check_metadata(struct survey *survey)
{
	const char *path = dat_file_info(survey->file)->path;
	struct dat_origins origins;
	struct tcmd_error *err;
	struct dat_span text;

	for (int id = 0; id < DAT_TEXT_COUNT; id++) {
		err = error_wrap(dat_meta_text(survey->meta, id, &text), "%s", path);
		if (err)
			TRY(note(survey, err) ?: dat_meta_set_text(survey->meta, id, "", 0));
	}
	err = error_wrap(dat_origins_load(survey->meta, &origins), "%s", path);
	dat_origins_deinit(&origins);
	if (err)
		dat_meta_remove_origins(survey->meta);
	TRY(note(survey, err));
	return check_formats(survey);
}

static struct tcmd_error *survey_open(struct survey *survey, const char *path)
{
	const char *line;

	TRY(dat_codec_create(0, &survey->codec));
	TRY(dat_file_open(path, survey->observer, &survey->file));
	TRY(dat_meta_copy(dat_file_meta(survey->file), &survey->meta));
	survey->verdict.checksummed = dat_file_info(survey->file)->sealed;
	survey->verdict.cut_short = dat_file_info(survey->file)->cut_short;
	for (size_t i = 0; (line = dat_file_damage(survey->file, i)); i++)
		TRY(note(survey, error_new(CORRUPT, "%s", line)));
	/* Links into known damage would only tell of it again. */
	if (!survey->verdict.damage)
		TRY(note(survey, dat_file_check_links(survey->file)));
	return check_metadata(survey);
}

static bool summaries_agree(const struct dat_summary *a, const struct dat_summary *b)
{
	return a->records == b->records && a->min_ts == b->min_ts && a->max_ts == b->max_ts &&
	       a->id_count == b->id_count &&
	       (!a->id_count || memcmp(a->ids, b->ids, 2 * (size_t)a->id_count) == 0);
}

/* Whether the index shows that chunks before @index went missing with the file's damage. */
static bool follows_hole(const struct survey *survey, const struct dat_stream *stream, size_t index)
{
	const struct dat_summary *summary = dat_stream_summary(stream, index);

	if (!index || !summary || !dat_file_damage(survey->file, 0))
		return false;

	const struct dat_summary *previous = stream->chunks[index - 1].summary;

	return !previous->gaps.size && summary->ordinal != previous->ordinal + previous->records;
}

static struct tcmd_error *save_pages(struct survey *survey, const struct dat_stream *stream,
				     size_t index, const struct dat_pages *pages)
{
	const struct dat_summary *summary = dat_stream_summary(stream, index);
	struct ordinal_reader ordinals;

	if (!summary)
		return repacker_add_pages(survey->repacker, pages, NULL);
	if (follows_hole(survey, stream, index))
		repacker_lose(survey->repacker, 0, DAT_LOST_UNKNOWN);
	ordinals = ordinal_reader_of(summary);
	return repacker_add_pages(survey->repacker, pages, &ordinals);
}

static struct tcmd_error *survey_chunk(struct survey *survey, const struct dat_stream *stream,
				       size_t index)
{
	const struct dat_chunk *chunk = &stream->chunks[index];
	void *data = buf_reserve(&survey->pages, chunk->plain_bytes);
	struct dat_pages pages = { stream->buffer, stream->cpu, stream->format, data,
				   chunk->plain_bytes };
	struct tcmd_error *err = dat_file_read(survey->file, stream, index, survey->codec, data);
	struct dat_summary found;

	survey->verdict.chunks++;
	if (err && survey->repacker)
		repacker_lose(survey->repacker, 0, DAT_LOST_UNKNOWN);
	if (err)
		return note(survey, err);
	if (!dat_summarise(survey->codec, &pages, &found))
		TRY(note(survey, dat_file_page_error(survey->file, stream, index)));
	else if (chunk->summary && !summaries_agree(chunk->summary, &found))
		TRY(note(survey, error_new(CORRUPT, "%s: the index is wrong about CPU %u",
					   dat_file_info(survey->file)->path, stream->cpu)));
	survey->verdict.events += found.records;
	return survey->repacker ? save_pages(survey, stream, index, &pages) : NULL;
}

static struct tcmd_error *survey_cpu(struct survey *survey, uint32_t buffer, uint32_t cpu,
				     uint64_t all_chunks)
{
	const struct dat_stream *stream = dat_file_find_stream(survey->file, buffer, cpu);
	unsigned int lost_ends =
		survey->repacker ? dat_file_lost_ends(survey->file, buffer, cpu) : 0;

	if (survey->repacker)
		TRY(repacker_select(survey->repacker, buffer, cpu));
	if (lost_ends & DAT_STREAM_START)
		repacker_lose(survey->repacker, 0, DAT_LOST_UNKNOWN);
	for (size_t i = 0; stream && i < stream->chunk_count; i++) {
		TRY(survey_chunk(survey, stream, i));
		observer_progress(survey->observer, "reading", survey->verdict.chunks, all_chunks);
	}
	if (lost_ends & DAT_STREAM_FINISH)
		repacker_lose(survey->repacker, 0, DAT_LOST_UNKNOWN);
	return NULL;
}

static struct tcmd_error *survey_streams(struct survey *survey)
{
	uint64_t chunks = 0;

	vec_for_each(stream, &survey->file->streams)
		chunks += stream->chunk_count;
	for (uint32_t buffer = 0; buffer < survey->meta->buffer_count; buffer++)
		for (uint32_t cpu = 0; cpu < survey->meta->cpu_count; cpu++)
			TRY(survey_cpu(survey, buffer, cpu, chunks));
	return NULL;
}

/* The caller's structure may be from an older or a newer release. */
static void give_verdict(struct tcmd_verdict verdict, struct tcmd_verdict *ret)
{
	if (!ret)
		return;
	verdict.size = ret->size;
	memcpy(ret, &verdict, MIN(verdict.size, sizeof(verdict)));
}

struct tcmd_error *tcmd_verify(const char *path, const struct tcmd_observer *observer,
			       struct tcmd_verdict *ret)
{
	cleanup_survey struct survey survey = { observer };

	TRY(survey_open(&survey, path));
	TRY(survey_streams(&survey));
	give_verdict(survey.verdict, ret);
	return NULL;
}

struct tcmd_error *tcmd_recover(const char *input, const char *path,
				const struct tcmd_output_opts *opts, struct tcmd_verdict *ret)
{
	cleanup_survey struct survey survey = {};
	struct edit_output output;

	TRY(edit_output_load(opts, NULL, &output));
	TRY(edit_output_set_inputs(&output, path, &input, 1));
	survey.observer = output.observer;
	TRY(survey_open(&survey, input));
	if (!survey.meta->format_count && survey.verdict.damage)
		return error_new(CORRUPT, "%s: no event format is left, so nothing can be read",
				 input);
	/* Without the index the ordinals start afresh, and no longer match other pieces'. */
	if (!dat_file_info(survey.file)->indexed)
		dat_meta_new_id(survey.meta);
	TRY(repacker_create(path, &output, survey.meta, &survey.repacker));
	TRY(survey_streams(&survey));
	/* The list lacks the marks that stand for damage, and a merge would trust it. */
	if (survey.verdict.damage)
		dat_meta_remove_blob(survey.meta, LOSSES_TAG);
	TRY(repacker_finish(survey.repacker, survey.meta));
	give_verdict(survey.verdict, ret);
	return NULL;
}
