// SPDX-License-Identifier: MIT
#include "output/report/indent.h"

#include <xxhash.h>

#include "event/symbols.h"

#define CACHE_BITS 14
#define MAX_LEVEL 1024
#define NO_NAME 0

struct call_chain {
	VEC(uint64_t) names; /* hashes, since functions of one name count as one */
};

struct name_cache_entry {
	const struct tcmd_catalog *catalog;
	uint64_t address;
	uint64_t name;
};

static uint64_t name_at(struct indents *indents, const struct tcmd_catalog *catalog,
			uint64_t address)
{
	struct name_cache_entry *entry =
		&indents->cache[address * 0x9e3779b97f4a7c15ULL >> (64 - CACHE_BITS)];
	struct symbol symbol;

	if (entry->catalog != catalog || entry->address != address) {
		*entry = (struct name_cache_entry){ catalog, address, NO_NAME };
		if (symbols_find(catalog_symbols(catalog), address, &symbol))
			entry->name = XXH3_64bits(symbol.name, symbol.name_length) | 1;
	}
	return entry->name;
}

static void place(struct indents *indents, struct call_chain *chain, size_t position, uint64_t name)
{
	if (name == NO_NAME || position > MAX_LEVEL)
		return;
	if (position < chain->names.count)
		chain->names.items[position] = name;
	else if (!vec_push(&chain->names, name))
		indents->failed = true;
}

uint16_t indents_level(struct indents *indents, const struct tcmd_catalog *catalog, uint32_t cpu,
		       uint64_t ip, uint64_t parent_ip)
{
	if (!indents->cache)
		indents->cache = calloc(1 << CACHE_BITS, sizeof(*indents->cache));
	while (!indents->failed && indents->cpus.count <= cpu)
		indents->failed = !vec_add(&indents->cpus);
	indents->failed |= !indents->cache;
	if (indents->failed)
		return 0;

	struct call_chain *chain = &indents->cpus.items[cpu];
	uint64_t parent = name_at(indents, catalog, parent_ip);
	size_t level = 0;

	if (parent == NO_NAME)
		return 0;
	while (level < chain->names.count && chain->names.items[level] != parent)
		level++;
	if (level == chain->names.count) {
		level = 0;
		place(indents, chain, 0, parent);
	}
	place(indents, chain, level + 1, name_at(indents, catalog, ip));
	return (uint16_t)level;
}

void indents_deinit(struct indents *indents)
{
	vec_for_each(chain, &indents->cpus)
		vec_deinit(&chain->names);
	vec_deinit(&indents->cpus);
	free(indents->cache);
}
