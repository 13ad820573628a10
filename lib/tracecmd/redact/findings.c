// SPDX-License-Identifier: MIT
#include "redact/findings.h"

#include <xxhash.h>

#define MAX_EXAMPLES 4
#define MAX_EXAMPLE_BYTES 48

void findings_deinit(struct findings *findings)
{
	for (int kind = 0; kind < PRIVATE_KINDS; kind++) {
		map_deinit(&findings->of[kind].seen);
		map_deinit(&findings->of[kind].shown);
		buf_deinit(&findings->of[kind].examples);
	}
}

static bool is_new(struct findings *findings, struct map *set, uint64_t key)
{
	struct map_entry *entry = map_put(set, key);

	findings->failed |= !entry;
	return entry && !entry->value++;
}

static void add(struct findings *findings, struct finding *finding, uint64_t key,
		const char *example, size_t length)
{
	struct buf *out = &finding->examples;

	if (!is_new(findings, &finding->seen, key))
		return;
	finding->count++;
	if (finding->shown.count > MAX_EXAMPLES ||
	    !is_new(findings, &finding->shown, XXH3_64bits(example, length)))
		return;
	buf_add_str(out, out->len ? ", " : "");
	if (finding->shown.count <= MAX_EXAMPLES)
		buf_add(out, example, MIN(length, MAX_EXAMPLE_BYTES));
	if (finding->shown.count > MAX_EXAMPLES || length > MAX_EXAMPLE_BYTES)
		buf_add_str(out, "...");
	findings->failed |= out->failed;
}

void findings_add_text(struct findings *findings, enum private_kind kind, const char *text,
		       size_t length)
{
	if (findings && length)
		add(findings, &findings->of[kind], XXH3_64bits(text, length), text, length);
}

void findings_add_value(struct findings *findings, enum private_kind kind, uint64_t value,
			const char *place)
{
	if (findings)
		add(findings, &findings->of[kind], value, place, strlen(place));
}
