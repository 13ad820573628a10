// SPDX-License-Identifier: MIT
#include "trace-dat/meta/meta.h"

#include <sys/random.h>

#include "base/cleanup.h"
#include "trace-dat/meta/format_set.h"
#include "trace-dat/meta/lists.h"
#include "trace-dat/meta/options.h"
#include "trace-dat/meta/text.h"

#define DEFAULT_PAGE_BYTES 4096

/* The id tells recordings apart and is no secret, so a machine short of entropy must not wait. */
void dat_meta_new_id(struct dat_meta *meta)
{
	uint8_t *id = meta->recording_id;

	if (getrandom(id, DAT_ID_BYTES, GRND_NONBLOCK) == DAT_ID_BYTES)
		return;
	store_u64(id, clock_ns(CLOCK_REALTIME), false);
	store_u64(id + 8, clock_ns(CLOCK_MONOTONIC) ^ (uint64_t)getpid() << 40, false);
}

struct tcmd_error *dat_meta_create(struct dat_meta **ret)
{
	cleanup_dat_meta struct dat_meta *meta = calloc(1, sizeof(*meta));

	if (!meta)
		return error_nomem();
	meta->big_endian = HOST_BIG_ENDIAN;
	meta->user_long_bytes = sizeof(long);
	meta->long_bytes = sizeof(long);
	meta->cpu_count = 1;
	dat_meta_new_id(meta);
	TRY(dat_meta_set_buffer(meta, "", "local", DEFAULT_PAGE_BYTES, NULL));
	*ret = take_ptr(meta);
	return NULL;
}

static void buffer_deinit(struct dat_buffer *buffer)
{
	free((void *)buffer->name);
	free((void *)buffer->clock);
	dat_text_release(buffer->latency);
}

static void blob_deinit(struct dat_blob *blob)
{
	free((void *)blob->tag);
	dat_span_free(blob->data);
}

void dat_meta_destroy(struct dat_meta *meta)
{
	if (!meta)
		return;
	dat_meta_clear_formats(meta);
	for (size_t i = 0; i < meta->buffer_count; i++)
		buffer_deinit(&meta->buffers[i]);
	for (size_t i = 0; i < meta->option_count; i++)
		dat_span_free(meta->options[i].data);
	for (size_t i = 0; i < meta->blob_count; i++)
		blob_deinit(&meta->blobs[i]);
	for (size_t i = 0; i < DAT_TEXT_COUNT; i++)
		dat_text_release(meta->texts[i]);
	free(meta->buffers);
	free(meta->options);
	free(meta->blobs);
	free(meta);
}

static struct tcmd_error *share_blob(struct dat_meta *meta, const struct dat_blob *blob)
{
	cleanup_free char *tag = strdup(blob->tag);

	if (!tag || !dat_list_reserve(&meta->blobs, meta->blob_count, sizeof(*blob)))
		return error_nomem();
	meta->blobs[meta->blob_count++] =
		(struct dat_blob){ take_ptr(tag), dat_span_share(blob->data) };
	return NULL;
}

static struct tcmd_error *copy_lists(const struct dat_meta *from, struct dat_meta *to)
{
	for (size_t i = 0; i < from->buffer_count; i++) {
		const struct dat_buffer *buffer = &from->buffers[i];

		TRY(dat_meta_set_buffer(to, buffer->name, buffer->clock, buffer->page_bytes, NULL));
		to->buffers[i].latency = dat_text_share(buffer->latency);
	}
	TRY(dat_share_formats(to, from->formats, from->format_count));
	for (size_t i = 0; i < from->option_count; i++)
		TRY(dat_meta_add_option(to, from->options[i].id, from->options[i].data.data,
					from->options[i].data.size));
	for (size_t i = 0; i < from->blob_count; i++)
		TRY(share_blob(to, &from->blobs[i]));
	return NULL;
}

struct tcmd_error *dat_meta_copy(const struct dat_meta *meta, struct dat_meta **ret)
{
	cleanup_dat_meta struct dat_meta *copy = calloc(1, sizeof(*copy));

	if (!copy)
		return error_nomem();
	copy->big_endian = meta->big_endian;
	copy->user_long_bytes = meta->user_long_bytes;
	copy->long_bytes = meta->long_bytes;
	copy->cpu_count = meta->cpu_count;
	memcpy(copy->recording_id, meta->recording_id, DAT_ID_BYTES);
	for (size_t i = 0; i < DAT_TEXT_COUNT; i++)
		copy->texts[i] = dat_text_share(meta->texts[i]);
	TRY(copy_lists(meta, copy));
	*ret = take_ptr(copy);
	return NULL;
}

struct tcmd_error *dat_meta_text(const struct dat_meta *meta, enum dat_text_id id,
				 struct dat_span *ret)
{
	return dat_text_get(meta->texts[id], ret);
}

struct tcmd_error *dat_meta_peek_text(const struct dat_meta *meta, enum dat_text_id id,
				      struct buf *scratch, struct dat_span *ret)
{
	return dat_text_peek(meta->texts[id], scratch, ret);
}

static struct tcmd_error *replace_text(struct dat_text **slot, const void *data, size_t size)
{
	struct dat_text *text;

	TRY(dat_text_create(data, size, &text));
	dat_text_release(*slot);
	*slot = text;
	return NULL;
}

static void take_long_bytes(struct dat_meta *meta, const char *header_page)
{
	const char *commit = strstr(header_page, " commit;");
	const char *size = commit ? strstr(commit, "size:") : NULL;
	long bytes = size ? strtol(size + strlen("size:"), NULL, 10) : 0;

	if (bytes == 4 || bytes == 8)
		meta->long_bytes = (uint8_t)bytes;
}

struct tcmd_error *dat_meta_set_text(struct dat_meta *meta, enum dat_text_id id, const void *data,
				     size_t size)
{
	struct dat_span text;

	TRY(replace_text(&meta->texts[id], data, size));
	if (id == DAT_TEXT_HEADER_PAGE) {
		TRY(dat_meta_text(meta, id, &text));
		take_long_bytes(meta, text.data);
	}
	return NULL;
}

struct tcmd_error *dat_meta_take_kallsyms(struct dat_meta *meta, struct buf *storage)
{
	struct dat_text *text;

	TRY(dat_text_adopt(storage, &text));
	dat_text_release(meta->texts[DAT_TEXT_KALLSYMS]);
	meta->texts[DAT_TEXT_KALLSYMS] = text;
	return NULL;
}

static struct tcmd_error *check_name(const char *what, const char *name)
{
	if (strlen(name) > DAT_MAX_NAME_BYTES)
		return error_new(LIMIT, "the name of a %s is past the limit of %u bytes", what,
				 DAT_MAX_NAME_BYTES);
	return NULL;
}

void dat_meta_share_text(struct dat_meta *meta, enum dat_text_id id, const struct dat_meta *from)
{
	struct dat_text *text = dat_text_share(from->texts[id]);

	dat_text_release(meta->texts[id]);
	meta->texts[id] = text;
}

bool dat_meta_same_text(const struct dat_meta *a, const struct dat_meta *b, enum dat_text_id id)
{
	return dat_text_equal(a->texts[id], b->texts[id]);
}

struct tcmd_error *dat_meta_add_format(struct dat_meta *meta, const char *system, const char *text,
				       size_t size)
{
	if (strlen(system) > DAT_MAX_SYSTEM_BYTES)
		return error_new(LIMIT, "the name of a system is past the limit of %u bytes",
				 DAT_MAX_SYSTEM_BYTES);
	if (meta->format_count == DAT_MAX_FORMATS)
		return error_new(LIMIT, "more event formats than the limit of %u", DAT_MAX_FORMATS);

	if (!dat_list_reserve(&meta->formats, meta->format_count, sizeof(*meta->formats)))
		return error_nomem();

	struct dat_span name = dat_span_copy(system, strlen(system)),
			copy = dat_span_copy(text, size);

	if (!name.data || !copy.data) {
		dat_span_free(name);
		dat_span_free(copy);
		return error_nomem();
	}
	meta->formats[meta->format_count++] = (struct dat_format){ name.data, copy };
	return NULL;
}

void dat_meta_clear_formats(struct dat_meta *meta)
{
	for (size_t i = 0; i < meta->format_count; i++)
		dat_format_free(meta->formats[i]);
	dat_format_set_release(take_ptr(meta->format_set));
	free(take_ptr(meta->formats));
	meta->format_count = 0;
}

int dat_meta_find_buffer(const struct dat_meta *meta, const char *name)
{
	for (size_t i = 0; i < meta->buffer_count; i++)
		if (str_equal(meta->buffers[i].name, name))
			return (int)i;
	return -1;
}

static struct tcmd_error *append_buffer(struct dat_meta *meta, const char *name)
{
	if (meta->buffer_count == DAT_MAX_BUFFERS)
		return error_new(LIMIT, "more buffers than the limit of %u", DAT_MAX_BUFFERS);

	cleanup_free char *copy = strdup(name);

	if (!copy || !dat_list_reserve(&meta->buffers, meta->buffer_count, sizeof(*meta->buffers)))
		return error_nomem();
	meta->buffers[meta->buffer_count++] = (struct dat_buffer){ .name = take_ptr(copy) };
	return NULL;
}

struct tcmd_error *dat_meta_set_buffer(struct dat_meta *meta, const char *name, const char *clock,
				       uint32_t page_bytes, uint32_t *ret_index)
{
	TRY(check_name("buffer", name) ?: check_name("clock", clock));
	if (page_bytes < DAT_MIN_PAGE_BYTES || page_bytes > DAT_MAX_PAGE_BYTES ||
	    !powerof2(page_bytes))
		return error_new(LIMIT, "the page size %u is not a power of two from %u to %u",
				 page_bytes, DAT_MIN_PAGE_BYTES, DAT_MAX_PAGE_BYTES);

	cleanup_free char *clock_copy = strdup(clock);
	int index = dat_meta_find_buffer(meta, name);

	if (!clock_copy)
		return error_nomem();
	if (index < 0) {
		index = (int)meta->buffer_count;
		TRY(append_buffer(meta, name));
	}

	struct dat_buffer *buffer = &meta->buffers[index];

	free((void *)buffer->clock);
	buffer->clock = take_ptr(clock_copy);
	buffer->page_bytes = page_bytes;
	meta->page_bytes = meta->buffers[0].page_bytes;
	if (ret_index)
		*ret_index = (uint32_t)index;
	return NULL;
}

void dat_meta_remove_buffer(struct dat_meta *meta, uint32_t index)
{
	if (index == 0 || index >= meta->buffer_count)
		return;
	buffer_deinit(&meta->buffers[index]);
	meta->buffer_count--;
	memmove(&meta->buffers[index], &meta->buffers[index + 1],
		(meta->buffer_count - index) * sizeof(*meta->buffers));
}

struct tcmd_error *dat_meta_latency(const struct dat_meta *meta, uint32_t buffer,
				    struct dat_span *ret)
{
	return dat_text_get(meta->buffers[buffer].latency, ret);
}

struct tcmd_error *dat_meta_set_latency(struct dat_meta *meta, uint32_t buffer, const char *text,
					size_t size)
{
	return replace_text(&meta->buffers[buffer].latency, text, size);
}

static struct dat_blob *find_blob(const struct dat_meta *meta, const char *tag)
{
	for (size_t i = 0; i < meta->blob_count; i++)
		if (str_equal(meta->blobs[i].tag, tag))
			return &meta->blobs[i];
	return NULL;
}

struct tcmd_error *dat_meta_set_blob(struct dat_meta *meta, const char *tag, const void *data,
				     size_t size)
{
	struct dat_blob *blob = find_blob(meta, tag);

	TRY(check_name("blob", tag));
	if (!blob) {
		if (meta->blob_count == DAT_MAX_BLOBS)
			return error_new(LIMIT, "more blobs than the limit of %u", DAT_MAX_BLOBS);
		if (!dat_list_reserve(&meta->blobs, meta->blob_count, sizeof(*meta->blobs)))
			return error_nomem();
	}

	struct dat_blob made = { strdup(tag), dat_span_copy(data, size) };

	if (!made.tag || !made.data.data) {
		blob_deinit(&made);
		return error_nomem();
	}
	if (blob)
		blob_deinit(blob);
	else
		blob = &meta->blobs[meta->blob_count++];
	*blob = made;
	return NULL;
}

const struct dat_span *dat_meta_blob(const struct dat_meta *meta, const char *tag)
{
	const struct dat_blob *blob = find_blob(meta, tag);

	return blob ? &blob->data : NULL;
}

void dat_meta_remove_blob(struct dat_meta *meta, const char *tag)
{
	struct dat_blob *blob = find_blob(meta, tag);

	if (!blob)
		return;
	blob_deinit(blob);
	meta->blob_count--;
	memmove(blob, blob + 1, (size_t)(meta->blobs + meta->blob_count - blob) * sizeof(*blob));
}
