// SPDX-License-Identifier: MIT
#include "trace-dat/meta/origins.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/buf.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/meta/lists.h"

#define FREE_PLAIN_BYTES (32 * MIB)
#define PLAIN_BYTES_PER_FILE_BYTE 256

struct tag {
	char text[32];
};

static struct tag tag_of(size_t index)
{
	struct tag tag;

	snprintf(tag.text, sizeof(tag.text), DAT_ORIGIN_TAG "%zu", index);
	return tag;
}

/* Runs on one boot have the same symbols, which are most of the metadata. */
static struct tcmd_error *make_base(const struct dat_meta *meta, struct dat_meta **ret)
{
	TRY(dat_meta_create(ret));
	(*ret)->big_endian = meta->big_endian;
	dat_meta_share_text(*ret, DAT_TEXT_KALLSYMS, meta);
	return NULL;
}

static struct tcmd_error *load(const struct dat_meta *meta, struct dat_origins *origins)
{
	cleanup_dat_meta struct dat_meta *base = NULL;
	const struct dat_span *blob;

	while ((blob = dat_meta_blob(meta, tag_of(origins->count).text))) {
		if (!base)
			TRY(make_base(meta, &base));
		if (!dat_list_reserve(&origins->metas, origins->count, sizeof(struct dat_meta *)))
			return error_nomem();

		struct dat_meta **origin = &origins->metas[origins->count];

		TRY(dat_meta_decode(blob->data, blob->size, base, origin));
		origins->count++;
		if ((*origin)->big_endian != meta->big_endian)
			return error_new(CORRUPT, "its byte order is not the file's");
	}
	return NULL;
}

struct tcmd_error *dat_origins_load(const struct dat_meta *meta, struct dat_origins *ret)
{
	*ret = (struct dat_origins){};

	struct tcmd_error *err = load(meta, ret);

	if (err)
		dat_origins_deinit(ret);
	return error_wrap(err, "the metadata of a merged recording");
}

struct tcmd_error *dat_origins_add_copy(struct dat_origins *origins, const struct dat_meta *origin)
{
	if (!dat_list_reserve(&origins->metas, origins->count, sizeof(struct dat_meta *)))
		return error_nomem();
	TRY(dat_meta_copy(origin, &origins->metas[origins->count]));
	origins->count++;
	return NULL;
}

struct tcmd_error *dat_origins_check_size(const struct dat_meta *meta, uint64_t file_bytes)
{
	const struct dat_span *blob;
	uint64_t total = 0;

	for (size_t i = 0; (blob = dat_meta_blob(meta, tag_of(i).text)); i++)
		total += dat_meta_encoded_plain_bytes(blob->data, blob->size);
	if (total > FREE_PLAIN_BYTES + file_bytes * PLAIN_BYTES_PER_FILE_BYTE)
		return error_new(LIMIT,
				 "the metadata of its merged recordings would take %" PRIu64
				 " MiB, past the limit for a file of its size",
				 total >> 20);
	return NULL;
}

void dat_origins_deinit(struct dat_origins *origins)
{
	for (size_t i = 0; i < origins->count; i++)
		dat_meta_destroy(origins->metas[i]);
	free((void *)origins->metas);
	*origins = (struct dat_origins){};
}

int dat_origins_find(const struct dat_origins *origins, const char *name)
{
	/* Every dat_meta has a top buffer, so that one says nothing. */
	for (size_t i = 0; *name && i < origins->count; i++)
		if (dat_meta_find_buffer(origins->metas[i], name) >= 0)
			return (int)i;
	return -1;
}

struct tcmd_error *dat_meta_set_origin(struct dat_meta *meta, size_t index,
				       const struct dat_meta *origin)
{
	cleanup_dat_meta struct dat_meta *base = NULL;
	cleanup_buf struct buf blob = {};

	TRY(make_base(meta, &base));
	TRY(dat_meta_encode(origin, base, &blob));
	return dat_meta_set_blob(meta, tag_of(index).text, blob.data, blob.len);
}

void dat_meta_remove_origins(struct dat_meta *meta)
{
	for (size_t i = 0; dat_meta_blob(meta, tag_of(i).text); i++)
		dat_meta_remove_blob(meta, tag_of(i).text);
}
