// SPDX-License-Identifier: MIT
#include "event/btf/facts.h"

#include <xxhash.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "event/btf/member.h"
#include "event/btf/source.h"
#include "event/catalog.h"
#include "trace-dat/meta/meta.h"

struct facts {
	struct map values;
	struct map probe_sources; /* by event id, a place in the blob */
	const struct tcmd_catalog *catalog;
	bool has_btf;
	bool out_of_memory;
};

DEFINE_CLEANUP(struct facts *, facts_destroy)

uint64_t fact_key(enum fact_kind kind, const char *name, size_t length)
{
	return XXH3_64bits(name, length) + kind;
}

/* The first value of a name stays. */
static void add_fact(struct facts *facts, uint64_t key, int64_t value)
{
	if (map_find(&facts->values, key))
		return;

	struct map_entry *entry = map_put(&facts->values, key);

	if (entry)
		entry->value = (uint64_t)value;
	else
		facts->out_of_memory = true;
}

static void add_probe_source(struct facts *facts, const char *text)
{
	char *source;
	struct map_entry *entry = map_put(&facts->probe_sources, strtoul(text, &source, 10));

	if (entry)
		entry->ptr = source + (*source == ' ');
	else
		facts->out_of_memory = true;
}

/* Lines of other kinds are left for the releases that know them. */
static void add_line(struct facts *facts, const char *line)
{
	static const char *const words[] = FACT_KIND_WORDS;

	if (str_has_prefix(line, FACT_PROBE_SOURCE " "))
		add_probe_source(facts, line + strlen(FACT_PROBE_SOURCE));
	for (size_t kind = 0; kind < ARRAY_SIZE(words); kind++) {
		if (!str_has_prefix(line, words[kind]) || line[strlen(words[kind])] != ' ')
			continue;

		const char *name = line + strlen(words[kind]) + 1;
		size_t length = strcspn(name, " \n");

		if (name[length] == ' ')
			add_fact(facts, fact_key((enum fact_kind)kind, name, length),
				 strtoll(name + length, NULL, 10));
	}
}

/* Other recorders store no facts, but one format divides by HZ in plain sight. */
static void infer_hz(struct facts *facts, const struct dat_meta *meta)
{
	static const char clue[] = "(jiffies - REC->dirtied_when) / ";

	for (size_t i = 0; i < meta->format_count; i++) {
		const struct dat_format *format = &meta->formats[i];
		const char *found = NULL;

		if (str_equal(format->system, "writeback"))
			found = strstr(format->text.data, clue);
		if (found) {
			add_fact(facts, fact_key(FACT_VARIABLE, "HZ", 2),
				 strtoll(found + strlen(clue), NULL, 10));
			return;
		}
	}
}

struct tcmd_error *facts_load(const struct tcmd_catalog *catalog, struct facts **ret)
{
	const struct dat_meta *meta = catalog->meta;
	cleanup_with(facts_destroy) struct facts *facts = calloc(1, sizeof(*facts));
	const struct dat_span *blob = dat_meta_blob(meta, FACTS_BLOB_TAG);

	if (!facts)
		return error_nomem();
	facts->catalog = catalog;
	for (const char *line = blob ? blob->data : ""; *line;) {
		add_line(facts, line);
		line = strchrnul(line, '\n');
		line += *line == '\n';
	}
	infer_hz(facts, meta);
	if (facts->out_of_memory)
		return error_nomem();
	*ret = take_ptr(facts);
	return NULL;
}

void facts_destroy(struct facts *facts)
{
	if (!facts)
		return;
	map_deinit(&facts->values);
	map_deinit(&facts->probe_sources);
	free(facts);
}

static void add_enumerator(void *facts, const char *name, int64_t value)
{
	add_fact(facts, fact_key(FACT_ENUM, name, strlen(name)), value);
}

static void add_structure(void *facts, const char *name, uint32_t bytes)
{
	add_fact(facts, fact_key(FACT_STRUCT_SIZE, name, strlen(name)), bytes);
}

bool facts_find(struct facts *facts, enum fact_kind kind, const char *name, size_t length,
		int64_t *ret)
{
	static const struct btf_visitor visitor = { add_enumerator, add_structure };
	uint64_t key = fact_key(kind, name, length);

	if (kind == FACT_MEMBER && !map_find(&facts->values, key))
		return member_find(btf_source_types(facts->catalog->btf), name, ret);
	if (kind != FACT_VARIABLE && !facts->has_btf && !map_find(&facts->values, key)) {
		facts->has_btf = true;
		vec_for_each(file, &btf_source_types(facts->catalog->btf)->files)
			btf_file_visit(file, &visitor, facts);
	}

	const struct map_entry *entry = map_find(&facts->values, key);

	if (entry)
		*ret = (int64_t)entry->value;
	return entry;
}

bool facts_setting(const struct facts *facts, const char *name)
{
	const struct map_entry *entry =
		map_find(&facts->values, fact_key(FACT_VARIABLE, name, strlen(name)));

	return entry && entry->value;
}

struct field_span facts_probe_source(const struct facts *facts, uint32_t id)
{
	const struct map_entry *entry = map_find(&facts->probe_sources, id);
	const char *source = entry ? entry->ptr : "";

	return (struct field_span){ source, strcspn(source, "\n") };
}
