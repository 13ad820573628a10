// SPDX-License-Identifier: MIT
#include "trace-dat/meta/format_set.h"

#include "base/error.h"
#include "base/shared.h"
#include "trace-dat/meta/lists.h"
#include "trace-dat/page/codec.h"

struct dat_format_set {
	struct shared shared;
	struct dat_span packed;
	bool big_endian;
	size_t count;
	struct dat_format formats[];
};

static bool is_same_block(struct shared *shared, const void *other)
{
	const struct dat_format_set *set = container_of(shared, struct dat_format_set, shared);
	const struct dat_format_set *wanted = other;

	return set->big_endian == wanted->big_endian && dat_span_equal(set->packed, wanted->packed);
}

struct tcmd_error *dat_share_formats(struct dat_meta *meta, const struct dat_format *formats,
				     size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!dat_list_reserve(&meta->formats, meta->format_count, sizeof(*formats)))
			return error_nomem();
		meta->formats[meta->format_count++] = dat_format_share(formats[i]);
	}
	return NULL;
}

struct tcmd_error *dat_format_set_recall(struct dat_meta *meta, struct dat_span packed,
					 bool *ret_known)
{
	const struct dat_format_set wanted = { .packed = packed, .big_endian = meta->big_endian };
	struct shared *known = meta->format_set ? NULL :
						  shared_find(dat_sum(packed.data, packed.size),
							      is_same_block, &wanted);

	*ret_known = known;
	if (!known)
		return NULL;
	meta->format_set = container_of(known, struct dat_format_set, shared);
	return dat_share_formats(meta, meta->format_set->formats, meta->format_set->count);
}

void dat_format_set_remember(struct dat_meta *meta, struct dat_span packed, size_t first)
{
	size_t count = meta->format_count - first, list_bytes = count * sizeof(struct dat_format);
	struct dat_format_set *set =
		count && !meta->format_set ? malloc(sizeof(*set) + list_bytes + packed.size) : NULL;

	if (!set)
		return;
	*set = (struct dat_format_set){ SHARED_INIT,
					{ (char *)(set->formats + count), packed.size },
					meta->big_endian,
					count };
	memcpy(set->formats + count, packed.data, packed.size);
	for (size_t i = 0; i < count; i++)
		set->formats[i] = dat_format_share(meta->formats[first + i]);
	shared_offer(&set->shared, dat_sum(packed.data, packed.size), is_same_block);
	meta->format_set = set;
}

void dat_format_set_release(struct dat_format_set *set)
{
	if (!set || !shared_drop(&set->shared))
		return;
	for (size_t i = 0; i < set->count; i++)
		dat_format_free(set->formats[i]);
	free(set);
}
