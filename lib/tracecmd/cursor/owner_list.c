// SPDX-License-Identifier: MIT
#include "cursor/owner_list.h"

#include "base/error.h"
#include "base/varint.h"

#define OWNERS_TAG "pid-owners"

void owner_list_deinit(struct owner_list *list)
{
	vec_deinit(&list->owners);
	arena_deinit(&list->names);
}

/* @name may be NULL. */
static struct tcmd_error *add_owner(struct owner_list *list, struct listed_owner owner,
				    const char *name, size_t length)
{
	char *copy = name ? arena_alloc_bytes(&list->names, length + 1) : NULL;

	if (name && !copy)
		return error_nomem();
	list->is_sorted = false;
	owner.name.text = name ? memcpy(copy, name, length) : NULL;
	return vec_push(&list->owners, owner) ? NULL : error_nomem();
}

struct tcmd_error *owner_list_add(struct owner_list *list, struct listed_owner owner)
{
	return add_owner(list, owner, owner.name.text, strlen(owner.name.text ?: ""));
}

static int compare_owners(const void *left, const void *right)
{
	const struct listed_owner *a = left, *b = right;

	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	return (a->from_ts > b->from_ts) - (a->from_ts < b->from_ts);
}

static bool same_name(const char *a, const char *b)
{
	return a && b ? str_equal(a, b) : a == b;
}

void owner_list_sort(struct owner_list *list)
{
	struct listed_owner *kept = NULL;

	if (!list->owners.count || list->is_sorted)
		return;
	list->is_sorted = true;
	qsort(list->owners.items, list->owners.count, sizeof(*kept), compare_owners);
	vec_for_each(owner, &list->owners) {
		if (kept && kept->pid == owner->pid && owner->from_ts <= kept->name.until_ts) {
			if (owner->name.until_ts <= kept->name.until_ts)
				continue;
			if (same_name(kept->name.text, owner->name.text)) {
				kept->name.until_ts = owner->name.until_ts;
				continue;
			}
			owner->from_ts = kept->name.until_ts;
		}
		kept = kept ? kept + 1 : list->owners.items;
		*kept = *owner;
	}
	list->owners.count = (size_t)(kept - list->owners.items) + 1;
}

struct tcmd_error *owner_list_load(struct owner_list *list, const struct dat_meta *meta)
{
	const struct dat_span *blob = dat_meta_blob(meta, OWNERS_TAG);

	if (!blob)
		return NULL;
	for (struct bytes in = bytes_over(blob->data, blob->size, false, OWNERS_TAG);
	     bytes_left(&in);) {
		uint64_t pid, from_ts, duration, size;
		const char *name = NULL;

		if (!bytes_varint(&in, &pid) || !bytes_varint(&in, &from_ts) ||
		    !bytes_varint(&in, &duration) || !bytes_varint(&in, &size) || !duration ||
		    from_ts + duration < from_ts || size > TASKS_MAX_NAME_BYTES + 1 ||
		    (size && !(name = bytes_take(&in, size - 1))))
			return bytes_corrupt(&in, "an entry is malformed");
		TRY(add_owner(list,
			      (struct listed_owner){
				      (int32_t)pid, from_ts, { NULL, from_ts + duration } },
			      name, (size_t)size - 1));
	}
	return NULL;
}

struct tcmd_error *owner_list_store(const struct owner_list *list, uint64_t from_ts, uint64_t to_ts,
				    struct dat_meta *meta)
{
	cleanup_buf struct buf blob = {};

	vec_for_each(owner, &list->owners) {
		const char *name = owner->name.text;
		uint64_t first_ts = MAX(owner->from_ts, from_ts),
			 last_ts = MIN(owner->name.until_ts - 1, to_ts);

		if (first_ts > last_ts)
			continue;
		buf_add_varint(&blob, (uint32_t)owner->pid);
		buf_add_varint(&blob, first_ts);
		buf_add_varint(&blob, last_ts - first_ts + 1);
		buf_add_varint(&blob, name ? strlen(name) + 1 : 0);
		buf_add_str(&blob, name ?: "");
	}
	TRY(buf_error(&blob));
	dat_meta_remove_blob(meta, OWNERS_TAG);
	return blob.len ? dat_meta_set_blob(meta, OWNERS_TAG, blob.data, blob.len) : NULL;
}

const struct listed_owner *owner_list_find(const struct owner_list *list, int32_t pid,
					   uint64_t raw_ts)
{
	const struct listed_owner *owners = list->owners.items;
	size_t low = 0, high = list->owners.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (owners[middle].pid < pid ||
		    (owners[middle].pid == pid && owners[middle].name.until_ts <= raw_ts))
			low = middle + 1;
		else
			high = middle;
	}
	return low < list->owners.count && owners[low].pid == pid ? &owners[low] : NULL;
}
