// SPDX-License-Identifier: MIT
#include "timeline/html/texts.h"

#include "base/bytes.h"
#include "base/quote.h"
#include "base/varint.h"

void texts_deinit(struct texts *texts)
{
	vec_for_each(text, &texts->latest)
		buf_deinit(text);
	vec_deinit(&texts->latest);
	map_deinit(&texts->families);
	buf_deinit(&texts->next);
	buf_deinit(&texts->column);
}

static bool is_printable_ascii(const struct buf *text)
{
	uint64_t seen = 0;
	size_t at = 0;

	for (; at + sizeof(seen) <= text->len; at += sizeof(seen))
		seen |= quote_unprintable_bytes(load_u64(text->data + at, false));
	for (; at < text->len; at++)
		seen |= text->data[at] < ' ' || text->data[at] > '~';
	return !seen;
}

/* How many of the @length bytes at @text begin @old too. A word can be read past either's NUL. */
static size_t count_same(const char *text, size_t length, const char *old)
{
	for (size_t same = 0; same < length; same += sizeof(uint64_t)) {
		uint64_t difference = load_u64(text + same, false) ^ load_u64(old + same, false);

		if (difference)
			return MIN(same + (size_t)__builtin_ctzll(difference) / 8, length);
	}
	return length;
}

/* Neither text has a NUL but for the one after it. */
static void add_difference(struct buf *out, const char *text, size_t length, const char *old)
{
	/* At worst, a "same" goes before each byte. */
	char *at = buf_reserve(out, 2 * length + VARINT_MAX_BYTES);
	const char *end = text + length;

	if (!at)
		return;
	do {
		size_t same = count_same(text, (size_t)(end - text), old);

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

void texts_add(struct texts *texts, const void *family)
{
	struct map_entry *place = map_put(&texts->families, (uintptr_t)family);
	struct buf text, *out = &texts->column;

	if (place && !place->value && vec_add(&texts->latest))
		place->value = texts->latest.count;
	if (!place || !place->value) {
		out->failed = true;
		return;
	}
	if (!is_printable_ascii(&texts->next))
		quote_controls(&texts->next, 0, true);
	text = texts->next;

	struct buf *latest = &texts->latest.items[place->value - 1];

	buf_add_varint(out, place->value - 1);
	if (buf_reserve(&text, sizeof(uint64_t)) && buf_reserve(latest, sizeof(uint64_t)))
		add_difference(out, buf_str(&text), text.len, buf_str(latest));
	out->failed |= text.failed || latest->failed;
	texts->next = *latest;
	texts->next.len = 0;
	*latest = text;
}
