/* SPDX-License-Identifier: MIT */
/* cmocka, and assertions on errors. Units run from the root of the checkout. */
#ifndef SUPPORT_UNIT_H
#define SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <tracereel/base.h>

/* Fail with the error's message unless @call succeeds. */
#define assert_ok(call) unit_expect_error(call, 0, NULL, __FILE__, __LINE__)

/* assert_error(call, CORRUPT, "cut short"): it must fail so, with those words in its message. */
#define assert_error(call, kind, words) \
	unit_expect_error(call, TCMD_ERROR_##kind, words, __FILE__, __LINE__)

/* Consumes @err. A @kind of 0 expects success. */
void unit_expect_error(struct tcmd_error *err, int kind, const char *words, const char *file,
		       int line);

/* The next number of a seeded sequence that is the same on every machine (SplitMix64). */
static inline uint64_t unit_random(uint64_t *seed)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15ULL;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
	return value ^ (value >> 31);
}

#endif
