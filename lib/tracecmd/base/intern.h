/* SPDX-License-Identifier: MIT */
/* Texts that are each stored once, so that their addresses compare. All zeros is an empty set. */
#ifndef BASE_INTERN_H
#define BASE_INTERN_H

#include "base/arena.h"
#include "base/map.h"

struct interned {
	struct map by_hash;
	struct arena texts;
};

/* A NUL-terminated copy that lives as long as @set. NULL without memory. */
const char *intern(struct interned *set, const char *text, size_t length);

void interned_deinit(struct interned *set);

#endif
