// SPDX-License-Identifier: MIT
#include "event/identities.h"

#include <pthread.h>
#include <xxhash.h>

#include "base/error.h"

const char *const identity_fact_names[IDENTITY_FACTS] = { "tgid", "ppid", "ns_pid", "cgroup" };

enum identity_fact identity_fact_named(const char *name)
{
	enum identity_fact fact = 0;

	name += str_has_prefix(name, "common_") ? strlen("common_") : 0;
	while (fact < IDENTITY_FACTS && strcasecmp(name, identity_fact_names[fact]) != 0)
		fact++;
	return fact;
}

struct identities {
	struct dat_identities list; /* sorted */
	VEC(uint32_t) by_start; /* the indexes of the entries that have a start */
	bool is_live;
	uint64_t blob_sum; /* of what a live table last loaded */
	pthread_mutex_t lock;
};

static struct identities *lock(struct identities *table)
{
	if (table && table->is_live)
		pthread_mutex_lock(&table->lock);
	return table;
}

static void unlock(struct identities *const *table)
{
	if (*table && (*table)->is_live)
		pthread_mutex_unlock(&(*table)->lock);
}

#define WITH_LOCK(table) \
	__attribute__((cleanup(unlock), unused)) struct identities *held = lock(table)

struct identities *identities_create(void)
{
	struct identities *table = calloc(1, sizeof(*table));

	if (table)
		pthread_mutex_init(&table->lock, NULL);
	return table;
}

void identities_destroy(struct identities *table)
{
	if (!table)
		return;
	dat_identities_deinit(&table->list);
	vec_deinit(&table->by_start);
	pthread_mutex_destroy(&table->lock);
	free(table);
}

void identities_make_live(struct identities *table)
{
	table->is_live = true;
}

bool identities_are_live(const struct identities *table)
{
	return table && table->is_live;
}

static int compare_starts(const void *a, const void *b, void *context)
{
	const struct dat_identity *entries = context;
	uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;

	if (entries[i].from_ts != entries[j].from_ts)
		return entries[i].from_ts < entries[j].from_ts ? -1 : 1;
	return (i > j) - (i < j);
}

static struct tcmd_error *arrange(struct identities *table)
{
	struct dat_identity *entries = table->list.entries.items;

	dat_identities_sort(&table->list);
	/* What was learnt after a move held before it too. */
	for (size_t i = table->list.entries.count; i-- > 1;) {
		struct dat_identity *entry = &entries[i], *earlier = entry - 1;

		if (!entry->continues || earlier->pid != entry->pid)
			continue;
		earlier->tgid = earlier->tgid ?: entry->tgid;
		earlier->ns_pid = earlier->ns_pid ?: entry->ns_pid;
		earlier->name = entry->name ? entry->name : earlier->name;
	}
	table->by_start.count = 0;
	if (!vec_reserve(&table->by_start, table->list.entries.count + 1))
		return error_nomem();
	for (uint32_t i = 0; i < table->list.entries.count; i++) {
		if (entries[i].from_ts)
			table->by_start.items[table->by_start.count++] = i;
	}
	qsort_r(table->by_start.items, table->by_start.count, sizeof(uint32_t), compare_starts,
		entries);
	return NULL;
}

struct tcmd_error *identities_load(struct identities *table, const struct dat_meta *meta)
{
	const struct dat_span *blob = dat_meta_blob(meta, DAT_IDENTITIES_TAG);
	uint64_t sum = blob && table->is_live ? XXH3_64bits(blob->data, blob->size) : 0;

	WITH_LOCK(table);

	if (sum && sum == table->blob_sum)
		return NULL;
	table->blob_sum = sum;
	table->list.entries.count = 0;

	struct tcmd_error *err = dat_identities_load(&table->list, meta);

	return error_first(err, arrange(table));
}

struct tcmd_error *identities_adopt(struct identities *table, struct dat_identities *list)
{
	dat_identities_deinit(&table->list);
	table->list = *list;
	*list = (struct dat_identities){};
	return arrange(table);
}

static void describe(const struct identities *table, const struct dat_identity *entry,
		     struct identity *ret)
{
	*ret = (struct identity){
		entry->pid,
		entry->tgid,
		entry->ppid,
		entry->ns_pid,
		dat_identities_text(&table->list, entry->cgroup),
		dat_identities_text(&table->list, entry->name),
		entry->from_ts,
		entry->until_ts,
		!entry->continues && entry > table->list.entries.items &&
			entry[-1].pid == entry->pid,
	};
}

/* The last entry of @pid that has started by @raw_ts. */
static const struct dat_identity *latest(const struct identities *table, int32_t pid,
					 uint64_t raw_ts)
{
	const struct dat_identity *entries = table ? table->list.entries.items : NULL;
	size_t low = 0;

	for (size_t high = table ? table->list.entries.count : 0; low < high;) {
		size_t middle = (low + high) / 2;

		if (entries[middle].pid < pid ||
		    (entries[middle].pid == pid && entries[middle].from_ts <= raw_ts))
			low = middle + 1;
		else
			high = middle;
	}
	return low && entries[low - 1].pid == pid ? &entries[low - 1] : NULL;
}

bool identities_find(struct identities *table, int32_t pid, uint64_t raw_ts, struct identity *ret)
{
	WITH_LOCK(table);

	const struct dat_identity *entry = latest(table, pid, raw_ts);

	*ret = (struct identity){ pid };
	if (!entry || raw_ts >= entry->until_ts)
		return false;
	describe(table, entry, ret);
	return true;
}

bool identities_next(struct identities *table, size_t *at, struct identity *ret)
{
	WITH_LOCK(table);

	*ret = (struct identity){};
	if (!table || *at >= table->list.entries.count)
		return false;
	describe(table, &table->list.entries.items[(*at)++], ret);
	return true;
}

const char *identities_process_name(struct identities *table, int32_t tgid, uint64_t raw_ts)
{
	WITH_LOCK(table);

	const struct dat_identity *entry = latest(table, tgid, raw_ts);

	return entry ? dat_identities_text(&table->list, entry->name) : NULL;
}

uint64_t identities_visit_starts(struct identities *table, uint64_t after_ts, uint64_t until_ts,
				 void (*visit)(void *context, const struct identity *identity),
				 void *context)
{
	WITH_LOCK(table);

	if (!table)
		return DAT_TO_THE_END;

	const struct dat_identity *entries = table->list.entries.items;
	const uint32_t *order = table->by_start.items;
	struct identity identity;
	size_t at = 0;

	for (size_t high = table->by_start.count; at < high;) {
		size_t middle = (at + high) / 2;

		if (entries[order[middle]].from_ts <= after_ts)
			at = middle + 1;
		else
			high = middle;
	}
	for (; at < table->by_start.count && entries[order[at]].from_ts <= until_ts; at++) {
		describe(table, &entries[order[at]], &identity);
		visit(context, &identity);
	}
	if (table->is_live)
		return until_ts;
	return at < table->by_start.count ? entries[order[at]].from_ts : DAT_TO_THE_END;
}
