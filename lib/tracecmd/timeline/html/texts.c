// SPDX-License-Identifier: MIT
#include "timeline/html/texts.h"

#include <xxhash.h>

#include "base/quote.h"

void texts_deinit(struct texts *texts)
{
	vec_for_each(text, &texts->latest)
		buf_deinit(text);
	vec_deinit(&texts->latest);
	map_deinit(&texts->families);
	buf_deinit(&texts->next);
}

/* Eight bytes at a time: one outside ' ' to '~' sets its top bit in one of the three terms. */
static bool is_printable_ascii(const struct buf *text)
{
	const uint64_t ones = UINT64_MAX / 255;
	uint64_t seen = 0, word;
	size_t at = 0;

	for (; at + sizeof(word) <= text->len; at += sizeof(word)) {
		memcpy(&word, text->data + at, sizeof(word));
		seen |= word | (word - ' ' * ones) | (word + ones);
	}
	for (; at < text->len; at++)
		seen |= (uint64_t)(text->data[at] < ' ' || text->data[at] > '~') << 7;
	return !(seen & 0x80 * ones);
}

/* Neither text has a NUL but for the one after it. */
static void add_difference(struct buf *out, const char *text, size_t length, const char *old)
{
	/* At worst, a "same" goes before each byte. */
	char *at = buf_reserve(out, 2 * length + VARINT_MAX_BYTES);

	if (!at)
		return;
	do {
		size_t same = 0;

		while (text[same] && text[same] == old[same])
			same++;
		at = varint_put(at, same);
		for (text += same; (uint8_t)*text > ' '; text++)
			*at++ = *text;
		*at++ = *text;
		for (old += same; (uint8_t)*old > ' ';)
			old++;
		old += *old != '\0';
	} while (*text++);
	buf_commit(out, at);
}

static void store(struct texts *texts, const void *key, struct buf *out)
{
	struct map_entry *family = map_put(&texts->families, (uintptr_t)key);
	struct buf text;

	if (family && !family->value && vec_add(&texts->latest))
		family->value = texts->latest.count;
	if (!family || !family->value) {
		out->failed = true;
		return;
	}
	if (!is_printable_ascii(&texts->next))
		quote_controls(&texts->next, 0, true);
	text = texts->next;

	struct buf *latest = &texts->latest.items[family->value - 1];
	const char *whole = buf_str(&text);

	buf_add_varint(out, family->value - 1);
	add_difference(out, whole, text.len, buf_str(latest));
	out->failed |= text.failed || latest->failed;
	texts->next = *latest;
	*latest = text;
}

void texts_add(struct texts *texts, const void *family, struct block *block)
{
	bool is_new;

	recent_add(&texts->recent, XXH3_64bits(texts->next.data, texts->next.len),
		   &block->operations, &is_new);
	block->texts.failed |= texts->next.failed;
	if (is_new)
		store(texts, family, &block->texts);
	texts->next.len = 0;
}
