// SPDX-License-Identifier: MIT
/* Suggestions for a misspelt name. */
#include <ctype.h>
#include <stdio.h>

#include "base/util.h"
#include "private/parse.h"

#define NAME_BYTES sizeof(((struct tcmd_nearest *)NULL)->names[0])
#define SHORTEST_FRAGMENT 3

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static unsigned int edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	unsigned int rows[3][NAME_BYTES];

	for (size_t j = 0; j <= b_len; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_len; i++) {
		unsigned int *row = rows[i % 3];
		const unsigned int *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_len; j++) {
			unsigned int change = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);

			row[j] = MIN(change, MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len];
}

void tcmd_nearest_offer(struct tcmd_nearest *nearest, const char *candidate)
{
	size_t wanted_len = strlen(nearest->wanted), len = strlen(candidate);
	unsigned int allowed = MIN(1 + wanted_len / 4, 4);
	unsigned int distance = allowed + 1;

	if (wanted_len >= NAME_BYTES || len >= NAME_BYTES)
		return;
	if (len <= wanted_len + allowed && wanted_len <= len + allowed)
		distance = edit_distance(nearest->wanted, wanted_len, candidate, len);
	if (distance > allowed) {
		/* A name that contains what was typed ranks behind every typo. */
		if (wanted_len < SHORTEST_FRAGMENT || !strcasestr(candidate, nearest->wanted))
			return;
		distance = allowed + 1;
	}
	if (nearest->count == 0 || distance < nearest->distance) {
		nearest->count = 0;
		nearest->distance = distance;
	}
	if (distance > nearest->distance || nearest->count == ARRAY_SIZE(nearest->names))
		return;
	for (unsigned int i = 0; i < nearest->count; i++) {
		if (str_equal(nearest->names[i], candidate))
			return;
	}
	memcpy(nearest->names[nearest->count++], candidate, len + 1);
}

const char *tcmd_nearest_hint(struct tcmd_nearest *nearest)
{
	char *at = nearest->hint;

	*at = '\0';
	for (unsigned int i = 0; i < nearest->count; i++) {
		bool last = i + 1 == nearest->count;

		at = stpcpy(at, i == 0 ? "; did you mean '" : last ? " or '" : ", '");
		at = stpcpy(at, nearest->names[i]);
		at = stpcpy(at, last ? "'?" : "'");
	}
	return nearest->hint;
}
