// SPDX-License-Identifier: MIT
#include "trace-dat/meta/identities.h"

#include "base/cleanup.h"
#include "base/varint.h"

/* An entry's numbers, which its two texts follow. */
enum {
	PID_CHANGE,
	START_CHANGE,
	DURATION,
	CONTINUES,
	TGID,
	PPID,
	NS_PID,
	NUMBERS,
};

/* What reading or writing an entry needs of those before it. */
struct coder {
	struct dat_identity last;
	/* In reading, the list's number for each text of the blob; in writing, the reverse. */
	VEC(uint32_t) numbers;
	uint32_t written_texts;
};

static void coder_deinit(struct coder *coder)
{
	vec_deinit(&coder->numbers);
}

void dat_identities_deinit(struct dat_identities *list)
{
	vec_deinit(&list->entries);
	vec_deinit(&list->texts);
	interned_deinit(&list->pool);
	map_deinit(&list->numbers);
}

uint32_t dat_identities_number(struct dat_identities *list, const char *text, size_t length)
{
	if (!length || !*text)
		return 0;

	const char *copy = intern(&list->pool, text, length);
	struct map_entry *number = copy ? map_put(&list->numbers, (uintptr_t)copy) : NULL;

	if (number && !number->value && vec_push(&list->texts, copy))
		number->value = list->texts.count;
	list->failed |= !number || !number->value;
	return number ? (uint32_t)number->value : 0;
}

static uint64_t zigzag(uint64_t change)
{
	return change << 1 ^ -(change >> 63);
}

static uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

/* A task's other pids are mostly close to its own. */
static uint64_t pack_pid(int32_t other, int32_t pid)
{
	return other ? 1 + zigzag((uint64_t)pid - (uint64_t)other) : 0;
}

static bool unpack_pid(uint64_t number, int32_t pid, int32_t *ret)
{
	uint64_t other = number ? (uint64_t)pid - unzigzag(number - 1) : 0;

	*ret = (int32_t)other;
	return other <= INT32_MAX;
}

static bool read_text(struct bytes *in, struct coder *coder, struct dat_identities *list,
		      uint32_t *ret)
{
	uint64_t number;
	const char *text;

	if (!bytes_varint(in, &number) || number > coder->numbers.count + 1)
		return false;
	if (number > coder->numbers.count) {
		if (!bytes_cstr(in, &text))
			return false;
		if (!vec_push(&coder->numbers, dat_identities_number(list, text, SIZE_MAX)))
			list->failed = true;
	}
	*ret = number && !list->failed ? coder->numbers.items[number - 1] : 0;
	return true;
}

static bool read_entry(struct bytes *in, struct coder *coder, struct dat_identities *list)
{
	struct dat_identity *entry = &coder->last;
	uint64_t numbers[NUMBERS];
	uint32_t name;

	for (size_t i = 0; i < NUMBERS; i++) {
		if (!bytes_varint(in, &numbers[i]))
			return false;
	}

	uint64_t pid = (uint64_t)entry->pid + unzigzag(numbers[PID_CHANGE]);

	entry->pid = (int32_t)pid;
	entry->from_ts += unzigzag(numbers[START_CHANGE]);
	entry->until_ts =
		numbers[DURATION] ? entry->from_ts + numbers[DURATION] - 1 : DAT_TO_THE_END;
	entry->continues = numbers[CONTINUES] & 1;
	if (!pid || pid > INT32_MAX || entry->until_ts < entry->from_ts ||
	    !unpack_pid(numbers[TGID], entry->pid, &entry->tgid) ||
	    !unpack_pid(numbers[PPID], entry->pid, &entry->ppid) ||
	    !unpack_pid(numbers[NS_PID], entry->pid, &entry->ns_pid) ||
	    !read_text(in, coder, list, &entry->cgroup) || !read_text(in, coder, list, &name))
		return false;
	entry->name = name;
	return true;
}

struct tcmd_error *dat_identities_load(struct dat_identities *list, const struct dat_meta *meta)
{
	const struct dat_span *blob = dat_meta_blob(meta, DAT_IDENTITIES_TAG);
	__attribute__((cleanup(coder_deinit))) struct coder coder = {};

	if (!blob)
		return NULL;

	struct bytes in = bytes_over(blob->data, blob->size, false, DAT_IDENTITIES_TAG);

	for (size_t count = 0; bytes_left(&in); count++) {
		if (count == DAT_MAX_IDENTITIES)
			return error_new(LIMIT, "more task identities than the limit of %u",
					 DAT_MAX_IDENTITIES);
		if (!read_entry(&in, &coder, list))
			return bytes_corrupt(&in, "a task's identity is malformed");
		if (list->failed || !vec_push(&list->entries, coder.last))
			return error_nomem();
	}
	return NULL;
}

static void write_text(struct buf *out, struct coder *coder, const struct dat_identities *list,
		       uint32_t number)
{
	const char *text = dat_identities_text(list, number);
	uint32_t *in_blob = &coder->numbers.items[number];
	bool is_new = text && !*in_blob;

	if (is_new)
		*in_blob = ++coder->written_texts;
	buf_add_varint(out, *in_blob);
	if (is_new)
		buf_add(out, text, strlen(text) + 1);
}

static void write_entry(struct buf *out, struct coder *coder, const struct dat_identities *list,
			const struct dat_identity *entry)
{
	uint64_t numbers[NUMBERS] = {
		[PID_CHANGE] = zigzag((uint64_t)entry->pid - (uint64_t)coder->last.pid),
		[START_CHANGE] = zigzag(entry->from_ts - coder->last.from_ts),
		[CONTINUES] = entry->continues,
		[TGID] = pack_pid(entry->tgid, entry->pid),
		[PPID] = pack_pid(entry->ppid, entry->pid),
		[NS_PID] = pack_pid(entry->ns_pid, entry->pid),
	};

	if (entry->until_ts != DAT_TO_THE_END)
		numbers[DURATION] = 1 + MAX(entry->until_ts, entry->from_ts) - entry->from_ts;
	for (size_t i = 0; i < NUMBERS; i++)
		buf_add_varint(out, numbers[i]);
	write_text(out, coder, list, entry->cgroup);
	write_text(out, coder, list, entry->name);
	coder->last = *entry;
}

struct tcmd_error *dat_identities_store(const struct dat_identities *list, struct dat_meta *meta)
{
	__attribute__((cleanup(coder_deinit))) struct coder coder = {};
	cleanup_buf struct buf blob = {};

	if (list->entries.count > DAT_MAX_IDENTITIES)
		return error_new(LIMIT, "more task identities than the limit of %u",
				 DAT_MAX_IDENTITIES);
	coder.numbers.items = calloc(list->texts.count + 1, sizeof(uint32_t));
	if (list->failed || !coder.numbers.items)
		return error_nomem();
	vec_for_each(entry, &list->entries)
		write_entry(&blob, &coder, list, entry);
	TRY(buf_error(&blob));
	if (blob.len)
		return dat_meta_set_blob(meta, DAT_IDENTITIES_TAG, blob.data, blob.len);
	dat_meta_remove_blob(meta, DAT_IDENTITIES_TAG);
	return NULL;
}

int dat_identities_compare(const void *a, const void *b)
{
	const struct dat_identity *x = a, *y = b;

	if (x->pid != y->pid)
		return x->pid < y->pid ? -1 : 1;
	return (x->from_ts > y->from_ts) - (x->from_ts < y->from_ts);
}

void dat_identities_sort(struct dat_identities *list)
{
	struct dat_identity *entries = list->entries.items;

	if (list->entries.count)
		qsort(entries, list->entries.count, sizeof(*entries), dat_identities_compare);
	for (size_t i = 1; i < list->entries.count; i++) {
		if (entries[i - 1].pid == entries[i].pid)
			entries[i - 1].until_ts = MIN(entries[i - 1].until_ts, entries[i].from_ts);
	}
}
