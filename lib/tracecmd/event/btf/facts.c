// SPDX-License-Identifier: MIT
#include "event/btf/facts.h"

#include <xxhash.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "event/btf/btf.h"
#include "trace-dat/meta/meta.h"

struct facts {
	struct map values;
	struct btf_set btf;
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

/* Lines of other kinds are left for the releases that know them. */
static void add_line(struct facts *facts, const char *line)
{
	static const char *const words[] = FACT_KIND_WORDS;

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

struct tcmd_error *facts_load(const struct dat_meta *meta, struct facts **ret)
{
	cleanup_with(facts_destroy) struct facts *facts = calloc(1, sizeof(*facts));
	const struct dat_span *blob = dat_meta_blob(meta, FACTS_BLOB_TAG);

	if (!facts)
		return error_nomem();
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
	btf_set_deinit(&facts->btf);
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

struct tcmd_error *facts_add_btf(struct facts *facts, const char *path)
{
	static const struct btf_visitor visitor = { add_enumerator, add_structure };

	TRY(btf_set_add_file(&facts->btf, path));
	btf_file_visit(&facts->btf.files.items[facts->btf.files.count - 1], &visitor, facts);
	return facts->out_of_memory ? error_nomem() : NULL;
}

bool facts_find(const struct facts *facts, enum fact_kind kind, const char *name, size_t length,
		int64_t *ret)
{
	const struct map_entry *entry = map_find(&facts->values, fact_key(kind, name, length));

	if (entry)
		*ret = (int64_t)entry->value;
	return entry;
}
