/* SPDX-License-Identifier: MIT */
/* A growing list of owned strings. All zeroes is the empty list. */
#ifndef TRACEFS_NAMES_H
#define TRACEFS_NAMES_H

#include "base/error.h"

struct names {
	char **at;
	size_t count, capacity;
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define names_each(name, list)                                                           \
	for (char **name##_at = (list)->at, *name;                                       \
	     name##_at && name##_at < (list)->at + (list)->count && (name = *name##_at); \
	     name##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

void names_free(struct names *names);
#define cleanup_names __attribute__((cleanup(names_free)))

struct tcmd_error *names_add(struct names *names, const char *name);
struct tcmd_error *names_addf(struct names *names, const char *format, ...) TCMD_PRINTF(2, 3);
struct tcmd_error *names_add_all(struct names *names, const struct names *more);

/* Adds each non-empty piece of @text between any of the characters in @separators. */
struct tcmd_error *names_split(struct names *names, const char *text, const char *separators);

/* Return: a new string, or NULL if memory ran out. */
char *names_join(const struct names *names, const char *separator);

bool names_has(const struct names *names, const char *name);
void names_sort(struct names *names);
/* The same as names_has(), and quicker, for a list that names_sort() has left in order. */
bool names_has_sorted(const struct names *names, const char *name);

/* The error "no such @what 'WANTED'", with the nearest of @names. */
struct tcmd_error *names_unknown(const struct names *names, const char *what, const char *wanted);

#endif
