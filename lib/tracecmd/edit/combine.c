// SPDX-License-Identifier: MIT
/*
 * Builds the metadata of a file that holds several recordings. Event ids are
 * made unique, which every reader can follow. Symbols, printk formats and task
 * names cannot be, so each recording keeps its own as an origin.
 */
#include "edit/history.h"
#include "edit/input.h"
#include "edit/recording.h"
#include "event/probe_origin.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/read/structure.h"

#define ID_LABEL "\nID: "

struct combiner {
	struct new_meta *out;
	uint32_t page_bytes;
	struct map ids_by_format;
	bool taken[DAT_EVENT_IDS]; /* in the output */
	bool claimed[DAT_EVENT_IDS]; /* by some input, which then need not be rewritten */
	uint32_t next_free;
};

/* A format's text around its id. */
struct format_parts {
	struct dat_span before, after;
	uint16_t id;
};

static bool split_format(const struct dat_format *format, struct format_parts *ret)
{
	const char *text = format->text.data, *label = strstr(text, ID_LABEL);
	const char *digits = label ? label + strlen(ID_LABEL) : NULL;
	char *end = NULL;
	unsigned long id = digits ? strtoul(digits, &end, 10) : 0;

	if (end == digits || id >= DAT_EVENT_IDS)
		return false;
	*ret = (struct format_parts){ { text, (size_t)(digits - text) },
				      { end, format->text.size - (size_t)(end - text) },
				      (uint16_t)id };
	return true;
}

static struct tcmd_error *add_format_as(struct dat_meta *meta, const char *system,
					const struct format_parts *parts, uint16_t id)
{
	cleanup_buf struct buf text = {};

	buf_add(&text, parts->before.data, parts->before.size);
	buf_printf(&text, "%u", id);
	buf_add(&text, parts->after.data, parts->after.size);
	return buf_error(&text) ?: dat_meta_add_format(meta, system, text.data, text.len);
}

/* Both the ids that have a format and those that occur, perhaps without one. */
static void mark_ids(const struct recording *recording, bool ids[DAT_EVENT_IDS])
{
	const struct dat_meta *meta = recording->new_meta.meta;
	struct format_parts parts;

	for (size_t i = 0; i < meta->format_count; i++)
		if (split_format(&meta->formats[i], &parts))
			ids[parts.id] = true;
	for (size_t id = 0; id < DAT_EVENT_IDS; id++)
		ids[id] |= recording->occurs[id / CHAR_BIT] >> id % CHAR_BIT & 1;
}

static struct tcmd_error *take_id(struct combiner *combiner, uint16_t own, uint16_t *ret)
{
	uint32_t id = own;

	while (combiner->taken[id] || (id != own && combiner->claimed[id])) {
		id = ++combiner->next_free;
		if (id == DAT_EVENT_IDS)
			return error_new(LIMIT,
					 "the inputs have more than %u kinds of event in all",
					 DAT_EVENT_IDS - 1);
	}
	combiner->taken[id] = true;
	*ret = (uint16_t)id;
	return NULL;
}

static struct tcmd_error *place_format(struct combiner *combiner, const char *system,
				       const struct format_parts *parts, uint16_t *ret)
{
	uint64_t sums[] = { dat_sum(system, strlen(system)),
			    dat_sum(parts->before.data, parts->before.size),
			    dat_sum(parts->after.data, parts->after.size) };
	uint64_t key = dat_sum(sums, sizeof(sums));
	struct map_entry *entry = map_find(&combiner->ids_by_format, key);

	if (entry) {
		*ret = (uint16_t)entry->value;
		return NULL;
	}
	TRY(take_id(combiner, parts->id, ret));
	entry = map_put(&combiner->ids_by_format, key);
	if (!entry)
		return error_nomem();
	entry->value = *ret;
	return add_format_as(combiner->out->meta, system, parts, *ret);
}

static struct tcmd_error *place_formats(struct combiner *combiner, struct recording *recording)
{
	const struct dat_meta *meta = recording->new_meta.meta;
	cleanup_free bool *unplaced = calloc(DAT_EVENT_IDS, sizeof(*unplaced));
	struct format_parts parts;

	recording->new_ids = calloc(DAT_EVENT_IDS, sizeof(*recording->new_ids));
	if (!unplaced || !recording->new_ids)
		return error_nomem();
	mark_ids(recording, unplaced);
	for (size_t i = 0; i < meta->format_count; i++) {
		if (!split_format(&meta->formats[i], &parts) || !unplaced[parts.id])
			continue;
		TRY(place_format(combiner, meta->formats[i].system, &parts,
				 &recording->new_ids[parts.id]));
		unplaced[parts.id] = false;
	}
	/* An event without a format must not borrow another recording's. */
	for (uint32_t id = 0; id < DAT_EVENT_IDS; id++)
		if (unplaced[id])
			TRY(take_id(combiner, (uint16_t)id, &recording->new_ids[id]));
	return NULL;
}

/* Corrections are baked into the pages, so converted ticks are now plain nanoseconds. */
static const char *new_clock(const struct recording *recording, const char *clock)
{
	return recording->clock.tsc.mult || !*clock ? "local" : clock;
}

static struct tcmd_error *renumber_probes(struct dat_meta *origin, const uint16_t *new_ids)
{
	const struct dat_span *blob = dat_meta_blob(origin, PROBE_ORIGIN_TAG);
	cleanup_buf struct buf lines = {};

	if (!blob)
		return NULL;
	for (const char *line = blob->data; *line;) {
		char *spec;
		unsigned long id = strtoul(line, &spec, 10);
		size_t length = strcspn(spec, "\n");

		if (id < DAT_EVENT_IDS)
			buf_printf(&lines, "%u%.*s\n", new_ids[id], (int)length, spec);
		line = spec + length + (spec[length] == '\n');
	}
	return buf_error(&lines) ?:
				   dat_meta_set_blob(origin, PROBE_ORIGIN_TAG, lines.data, lines.len);
}

static struct tcmd_error *add_origin(struct combiner *combiner, struct recording *recording,
				     size_t scope)
{
	const struct dat_meta *from = new_meta_scope(&recording->new_meta, scope);
	struct dat_origins *origins = &combiner->out->origins;
	struct dat_clock corrections = recording_full_clock(recording);
	struct format_parts parts;

	TRY(dat_origins_add_copy(origins, from));

	struct dat_meta *origin = origins->metas[origins->count - 1];

	recording->new_scopes[scope] = origins->count;
	edit_remove_instances(origin);
	dat_meta_remove_origins(origin);
	dat_meta_remove_blob(origin, DAT_CHANGES_TAG);
	TRY(edit_correct_history(origin, &corrections));
	dat_meta_clear_formats(origin);
	for (size_t i = 0; i < from->format_count; i++)
		if (split_format(&from->formats[i], &parts))
			TRY(add_format_as(origin, from->formats[i].system, &parts,
					  recording->new_ids[parts.id]));
	return renumber_probes(origin, recording->new_ids);
}

static void add_file_stem(struct buf *name, const char *path)
{
	const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	const char *suffix = strstr(base, ".dat");

	buf_add(name, base, suffix && suffix > base ? (size_t)(suffix - base) : strlen(base));
}

/* Whether a buffer is called @name, or @name and then an instance's name. */
static bool is_in_use(const struct dat_meta *meta, const char *name)
{
	for (size_t i = 1; i < meta->buffer_count; i++) {
		const char *other = meta->buffers[i].name;

		if (str_has_prefix(other, name) &&
		    (!other[strlen(name)] || other[strlen(name)] == '/'))
			return true;
	}
	return false;
}

static struct tcmd_error *choose_name(const struct dat_meta *meta,
				      const struct recording *recording, struct buf *name)
{
	if (recording->name) {
		buf_add_str(name, recording->name);
		if (!name->len || strpbrk(recording->name, "/\n"))
			return error_new(INVALID, "'%s' cannot name a buffer", recording->name);
		if (is_in_use(meta, recording->name))
			return error_new(INVALID, "two recordings would be called '%s'",
					 recording->name);
		return buf_error(name);
	}
	add_file_stem(name, recording_path(recording));

	size_t stem = name->len;

	for (unsigned int number = 2; !name->failed && is_in_use(meta, buf_str(name)); number++) {
		name->len = stem;
		buf_printf(name, "-%u", number);
	}
	return buf_error(name);
}

static struct tcmd_error *place_buffer(struct combiner *combiner, struct recording *recording,
				       uint32_t index, const char *name)
{
	const struct dat_buffer *buffer = &recording->new_meta.meta->buffers[index];
	const char *clock = new_clock(recording, buffer->clock);
	size_t scope = new_meta_scope_of(&recording->new_meta, buffer->name);
	struct dat_clock corrections = recording_full_clock(recording);
	struct new_meta *out = combiner->out;

	if (!recording->new_scopes[scope])
		TRY(add_origin(combiner, recording, scope));
	TRY(dat_meta_set_buffer(new_meta_scope(out, recording->new_scopes[scope]), name, clock,
				combiner->page_bytes, NULL));
	TRY(dat_meta_set_buffer(out->meta, name, clock, combiner->page_bytes,
				&recording->new_buffers[index]));
	TRY(edit_copy_changes(recording->new_meta.meta, buffer->name, &corrections, out->meta,
			      name));
	return edit_copy_statistics(recording->new_meta.meta, buffer->name, out->meta, name);
}

static struct tcmd_error *place_buffers(struct combiner *combiner, struct recording *recording)
{
	const struct dat_meta *meta = recording->new_meta.meta;
	cleanup_buf struct buf name = {};

	TRY(choose_name(combiner->out->meta, recording, &name));

	size_t stem = name.len;

	for (uint32_t i = 0; i < meta->buffer_count; i++) {
		recording->new_buffers[i] = EDIT_NO_BUFFER;
		if (!i && meta->buffer_count > 1 && !recording_has_pages(recording, ""))
			continue;
		name.len = stem;
		if (i)
			buf_printf(&name, "/%s", meta->buffers[i].name);
		TRY(buf_error(&name) ?: place_buffer(combiner, recording, i, buf_str(&name)));
	}
	return NULL;
}

/* What other programs see: the first recording's machine, and the first symbols there are. */
static struct tcmd_error *start_meta(struct combiner *combiner, const struct recording *recordings,
				     size_t count)
{
	const struct dat_meta *first = recordings[0].new_meta.meta;
	const struct dat_option *uname = dat_meta_option(first, DAT_OPT_UNAME);
	const char *clock = new_clock(recordings, first->buffers[0].clock);
	cleanup_buf struct buf scratch = {};
	struct dat_span symbols = {};

	TRY(dat_meta_create(&combiner->out->meta));

	struct dat_meta *meta = combiner->out->meta;

	/* The same inputs give the same bytes, so a merge that is repeated displaces no file. */
	memset(meta->recording_id, 0, DAT_ID_BYTES);
	for (size_t i = 0; i < count; i++) {
		edit_mix_into_id(meta->recording_id, recordings[i].new_meta.meta->recording_id,
				 DAT_ID_BYTES);
		edit_mix_into_id(meta->recording_id, &recordings[i].offset_ns, sizeof(int64_t));
		edit_derive_id(meta->recording_id, recordings[i].name ?: "");
	}
	meta->big_endian = first->big_endian;
	meta->user_long_bytes = first->user_long_bytes;
	meta->long_bytes = first->long_bytes;
	for (const struct recording *each = recordings; each < recordings + count; each++) {
		const struct dat_meta *own = each->new_meta.meta;

		meta->cpu_count = MAX(meta->cpu_count, own->cpu_count);
		for (size_t i = 0; i < own->buffer_count; i++) {
			if (own->buffers[i].page_bytes <= combiner->page_bytes)
				continue;
			combiner->page_bytes = own->buffers[i].page_bytes;
			dat_meta_share_text(meta, DAT_TEXT_HEADER_PAGE, own);
		}
		if (each->clock.in_seconds && !dat_clock_name_in_seconds(clock))
			clock = "local";
		if (symbols.size)
			continue;
		dat_meta_share_text(meta, DAT_TEXT_KALLSYMS, own);
		TRY(dat_meta_peek_text(own, DAT_TEXT_KALLSYMS, &scratch, &symbols));
	}
	dat_meta_share_text(meta, DAT_TEXT_HEADER_EVENT, first);
	TRY(dat_meta_set_buffer(meta, "", "", combiner->page_bytes, NULL));
	TRY(edit_set_clock(meta, clock));
	return uname ? dat_meta_add_option_text(meta, DAT_OPT_UNAME, uname->data.data) : NULL;
}

static struct tcmd_error *combine(struct combiner *combiner, struct recording *recordings,
				  size_t count)
{
	TRY(start_meta(combiner, recordings, count));
	for (size_t i = 0; i < count; i++)
		mark_ids(&recordings[i], combiner->claimed);
	for (size_t i = 0; i < count; i++) {
		TRY(place_formats(combiner, &recordings[i]));
		TRY(place_buffers(combiner, &recordings[i]));
		TRY(edit_unite_text(combiner->out->meta, recordings[i].new_meta.meta,
				    DAT_TEXT_PRINTK));
	}
	return NULL;
}

struct tcmd_error *edit_combine(struct recording *recordings, size_t count, struct new_meta *ret)
{
	cleanup_free struct combiner *combiner = calloc(1, sizeof(*combiner));

	if (!combiner)
		return error_nomem();
	combiner->out = ret;

	struct tcmd_error *err = combine(combiner, recordings, count);

	map_deinit(&combiner->ids_by_format);
	return err;
}
