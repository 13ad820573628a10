/* SPDX-License-Identifier: MIT */
/*
 * One thread's memory of the bodies that it has printed lately. Most records repeat the fields of a
 * recent one, and copying that one's text is several times quicker than printing it.
 */
#ifndef OUTPUT_REPORT_BODIES_H
#define OUTPUT_REPORT_BODIES_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/buf.h"
#include "print/print.h"

#define BODY_BITS 12
#define BODY_STEP_BYTES 64
#define BODY_ROOM 256

/* An odd number of cache lines, so that the first ones of all do not compete. */
struct body {
	uint64_t key;
	uint32_t length;
	char text[5 * CACHE_LINE_BYTES - 12];
};

/* All zeros is a new one. */
struct bodies {
	alignas(CACHE_LINE_BYTES) struct body all[1 << BODY_BITS];
};

/* How well remembering serves one type of event. One whose fields always differ is left alone. */
struct body_credit {
	int16_t left;
};

#define BODY_MOST_CREDIT 512
#define BODY_REST 4096

static inline bool body_is_worth_a_look(struct body_credit *credit)
{
	if (likely(credit->left > 0))
		return true;
	if (--credit->left == -BODY_REST)
		credit->left = BODY_MOST_CREDIT / 4;
	return false;
}

static inline struct body *body_place(struct bodies *bodies, uint64_t key)
{
	return &bodies->all[key >> (64 - BODY_BITS)];
}

/* Return: a record's key, whose place is on its way. @size is at least PRINT_COMMON_BYTES. */
static inline uint64_t body_expect(struct bodies *bodies, const struct tcmd_event *event,
				   const uint8_t *data, uint32_t size)
{
	uint64_t key = XXH3_64bits(data + PRINT_COMMON_BYTES, size - PRINT_COMMON_BYTES) +
		       (uintptr_t)event * 0x9e3779b97f4a7c15ULL;
	const char *place = (const char *)body_place(bodies, key);

	__builtin_prefetch(place);
	__builtin_prefetch(place + CACHE_LINE_BYTES);
	return key;
}

/* @at has BODY_ROOM bytes. Return: the end of the text. */
static inline char *body_recall(const struct body *body, struct body_credit *credit, char *at)
{
	size_t length = body->length;

	credit->left = (int16_t)MIN(credit->left + 2, BODY_MOST_CREDIT);
	memcpy(at, body->text, 48);
	for (size_t done = 48; done < length; done += BODY_STEP_BYTES)
		memcpy(at + done, body->text + done, BODY_STEP_BYTES);
	return at + length;
}

static inline void body_store(struct bodies *bodies, uint64_t key, const char *text, size_t length)
{
	struct body *body = body_place(bodies, key);

	if (length > BODY_ROOM - BODY_STEP_BYTES / 4)
		return;
	body->key = key;
	body->length = (uint32_t)length;
	memcpy(body->text, text, length);
}

#endif
