// SPDX-License-Identifier: MIT
#include "trace-dat/page/entry.h"

#include <stdlib.h>

#include "trace-dat/page/codec.h"

#define NO_NAMES UINT32_MAX

void dat_entry_emit(const struct dat_packed *entry, struct buf *out)
{
	const struct dat_summary *summary = &entry->summary;
	size_t names_bytes = summary->has_names ? summary->names.size : 0;

	buf_add_uint(out, entry->buffer, 4, false);
	buf_add_uint(out, entry->cpu, 4, false);
	buf_add_uint(out, entry->plain_bytes, 4, false);
	buf_add_uint(out, entry->packed_bytes, 4, false);
	buf_add_uint(out, entry->sum, 8, false);
	buf_add_uint(out, summary->min_ts, 8, false);
	buf_add_uint(out, summary->max_ts, 8, false);
	buf_add_uint(out, summary->ordinal, 8, false);
	buf_add_uint(out, summary->lost, 8, false);
	buf_add_uint(out, summary->loss_marks, 4, false);
	buf_add_uint(out, summary->uncounted_marks, 4, false);
	buf_add_uint(out, summary->records, 4, false);
	buf_add_uint(out, summary->id_count, 4, false);
	buf_add_uint(out, summary->has_names ? names_bytes : NO_NAMES, 4, false);
	buf_add_uint(out, summary->gaps.size, 4, false);
	buf_add(out, summary->ids, 2 * (size_t)summary->id_count);
	buf_add(out, summary->names.data, names_bytes);
	buf_add(out, summary->gaps.data, summary->gaps.size);
}

static bool take_span(struct bytes *in, uint32_t size, struct dat_span *ret)
{
	*ret = (struct dat_span){ bytes_take(in, size), size };
	return ret->data;
}

static bool parse_summary(struct bytes *in, struct dat_summary *ret)
{
	uint32_t names_bytes, gaps_bytes;

	if (!bytes_u64(in, &ret->min_ts) || !bytes_u64(in, &ret->max_ts) ||
	    !bytes_u64(in, &ret->ordinal) || !bytes_u64(in, &ret->lost) ||
	    !bytes_u32(in, &ret->loss_marks) || !bytes_u32(in, &ret->uncounted_marks) ||
	    !bytes_u32(in, &ret->records) || !bytes_u32(in, &ret->id_count) ||
	    !bytes_u32(in, &names_bytes) || !bytes_u32(in, &gaps_bytes))
		return false;
	ret->has_names = names_bytes != NO_NAMES;
	ret->ids = bytes_take(in, 2 * (uint64_t)ret->id_count);
	return ret->ids && take_span(in, ret->has_names ? names_bytes : 0, &ret->names) &&
	       take_span(in, gaps_bytes, &ret->gaps);
}

bool dat_entry_parse(struct bytes *in, struct dat_packed *ret)
{
	size_t start = bytes_offset(in);

	ret->data = NULL;
	return bytes_u32(in, &ret->buffer) && bytes_u32(in, &ret->cpu) &&
	       bytes_u32(in, &ret->plain_bytes) && bytes_u32(in, &ret->packed_bytes) &&
	       bytes_u64(in, &ret->sum) && parse_summary(in, &ret->summary) &&
	       bytes_offset(in) - start <= DAT_MAX_ENTRY_BYTES && ret->buffer < DAT_MAX_BUFFERS &&
	       ret->cpu < DAT_MAX_CPUS && ret->plain_bytes &&
	       ret->plain_bytes <= DAT_MAX_CHUNK_BYTES && ret->packed_bytes &&
	       ret->packed_bytes <= DAT_MAX_PACKED_BYTES &&
	       ret->summary.records <= ret->plain_bytes / 8;
}

static const void *append(char **at, const void *data, size_t size)
{
	const void *start = *at;

	if (size)
		*at = mempcpy(*at, data, size);
	return start;
}

struct tcmd_error *dat_packed_copy(const struct dat_packed *view, struct dat_packed **ret)
{
	const struct dat_summary *from = &view->summary;
	size_t ids_bytes = 2 * (size_t)from->id_count;
	struct dat_packed *copy = malloc(sizeof(*copy) + view->packed_bytes + ids_bytes +
					 from->names.size + from->gaps.size);

	if (!copy)
		return error_nomem();

	char *at = (char *)(copy + 1);

	*copy = *view;
	copy->data = append(&at, view->data, view->packed_bytes);
	copy->summary.ids = append(&at, from->ids, ids_bytes);
	copy->summary.names.data = append(&at, from->names.data, from->names.size);
	copy->summary.gaps.data = append(&at, from->gaps.data, from->gaps.size);
	*ret = copy;
	return NULL;
}

void dat_packed_destroy(struct dat_packed *packed)
{
	free(packed);
}

struct tcmd_error *dat_packed_encode(const struct dat_packed *packed, struct buf *out)
{
	size_t start = out->len;

	dat_entry_emit(packed, out);
	TRY(buf_error(out));
	buf_add_uint(out, dat_sum(out->data + start, out->len - start), 8, false);
	buf_add(out, packed->data, packed->packed_bytes);
	return buf_error(out);
}

struct tcmd_error *dat_packed_decode(const void *data, size_t size, struct dat_packed **ret)
{
	struct bytes in = bytes_over(data, size, false, "chunk");
	struct dat_packed view;
	uint64_t entry_sum;

	if (!dat_entry_parse(&in, &view) || !bytes_u64(&in, &entry_sum) ||
	    bytes_left(&in) != view.packed_bytes)
		return bytes_corrupt(&in, "its sizes are impossible");
	view.data = in.at;
	if (entry_sum != dat_sum(data, bytes_offset(&in) - sizeof(entry_sum)) ||
	    view.sum != dat_sum(view.data, view.packed_bytes))
		return error_new(CORRUPT, "a chunk of CPU %u fails its checksum", view.cpu);
	return dat_packed_copy(&view, ret);
}
