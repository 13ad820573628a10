// SPDX-License-Identifier: MIT
/* The input is the blob of task identities. What can be read of it must survive being written. */
#include "fuzz/fuzz.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "event/identities.h"

static void count_start(void *count, const struct identity *identity)
{
	*(size_t *)count += identity->from_ts != 0;
}

static void use(const struct dat_meta *meta)
{
	struct identities *table = identities_create();
	struct identity each, found;
	size_t starts = 0, visited = 0;

	if (!table || identities_load(table, meta))
		abort();
	for (size_t at = 0; identities_next(table, &at, &each);) {
		count_start(&starts, &each);
		identities_process_name(table, each.tgid, each.from_ts);
		if (each.from_ts < each.until_ts &&
		    (!identities_find(table, each.pid, each.from_ts, &found) ||
		     found.tgid != each.tgid))
			abort();
	}
	identities_visit_starts(table, 0, DAT_TO_THE_END, count_start, &visited);
	if (visited != starts)
		abort();
	identities_destroy(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_dat_identities struct dat_identities first = {}, second = {};

	if (dat_meta_create(&meta) || dat_meta_set_blob(meta, DAT_IDENTITIES_TAG, data, size))
		abort();
	tcmd_error_destroy(dat_identities_load(&first, meta));
	if (dat_identities_store(&first, meta) || dat_identities_load(&second, meta) ||
	    first.entries.count != second.entries.count)
		abort();
	for (size_t i = 0; i < first.entries.count; i++) {
		if (memcmp(&first.entries.items[i], &second.entries.items[i],
			   sizeof(struct dat_identity)) != 0)
			abort();
	}
	use(meta);
	return 0;
}
