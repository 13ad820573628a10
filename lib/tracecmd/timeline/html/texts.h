/* SPDX-License-Identifier: MIT */
/*
 * The page's texts, most of which are events' lines. A text that recurs is given by its number. A
 * new one is stored as its difference from the last new one of its family, such as an event type:
 *
 *	family (same word)...
 *
 * "family" and "same" are varints. "same" bytes are copied from that text, and then a word takes
 * the place of the one that stands next in it. A word ends with a byte up to ' ', the last with NUL.
 * viewer/texts.js reads them back.
 */
#ifndef TIMELINE_HTML_TEXTS_H
#define TIMELINE_HTML_TEXTS_H

#include "base/map.h"
#include "base/vec.h"
#include "base/buf.h"

/* All zeros is a new one. */
struct texts {
	struct buf next; /* build a text here */
	struct buf column;
	struct map families; /* from a key to a place in latest, plus 1 */
	VEC(struct buf) latest;
};

void texts_deinit(struct texts *texts);

/* Moves texts->next to the column, with its control characters escaped. @family is any key. */
void texts_add(struct texts *texts, const void *family);

#endif
