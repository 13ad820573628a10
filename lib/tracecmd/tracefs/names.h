/* SPDX-License-Identifier: MIT */
/* A growing list of owned strings. All zeroes is the empty list. */
#ifndef TRACEFS_NAMES_H
#define TRACEFS_NAMES_H

#include <stdbool.h>
#include <stddef.h>

struct tcmd_error;

struct names {
	char **at;
	size_t count, capacity;
};

#define names_each(name, list) \
	for (char **name##_at = (list)->at, *name; \
	     name##_at && name##_at < (list)->at + (list)->count && (name = *name##_at); \
	     name##_at++)

void names_free(struct names *names);
#define cleanup_names __attribute__((cleanup(names_free)))

struct tcmd_error *names_add(struct names *names, const char *name);
__attribute__((format(printf, 2, 3))) struct tcmd_error *names_addf(struct names *names,
								    const char *format, ...);
struct tcmd_error *names_add_all(struct names *names, const struct names *more);

/* Adds each non-empty piece of @text between any of the characters in @separators. */
struct tcmd_error *names_split(struct names *names, const char *text, const char *separators);

/* Return: a new string, or NULL if memory ran out. */
char *names_join(const struct names *names, const char *separator);

bool names_has(const struct names *names, const char *name);
void names_sort(struct names *names);

#endif
