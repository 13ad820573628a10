// SPDX-License-Identifier: MIT
#include "tracefs/names.h"

#include <stdio.h>

#include "base/buf.h"
#include "base/vec.h"
#include "private/parse.h"

void names_free(struct names *names)
{
	names_each(name, names)
		free(name);
	free((void *)names->at);
	*names = (struct names){};
}

/* Takes @name, which is NULL if making it ran out of memory. */
static struct tcmd_error *adopt(struct names *names, char *name)
{
	if (!name || (names->count == names->capacity &&
		      !vec_grow((void *)&names->at, &names->capacity, 0, sizeof(char *)))) {
		free(name);
		return error_nomem();
	}
	names->at[names->count++] = name;
	return NULL;
}

struct tcmd_error *names_add(struct names *names, const char *name)
{
	return adopt(names, strdup(name));
}

struct tcmd_error *names_addf(struct names *names, const char *format, ...)
{
	va_list args;
	char *name;

	va_start(args, format);
	if (vasprintf(&name, format, args) < 0)
		name = NULL;
	va_end(args);
	return adopt(names, name);
}

struct tcmd_error *names_add_all(struct names *names, const struct names *more)
{
	names_each(name, more)
		TRY(names_add(names, name));
	return NULL;
}

struct tcmd_error *names_split(struct names *names, const char *text, const char *separators)
{
	for (;;) {
		text += strspn(text, separators);

		size_t length = strcspn(text, separators);

		if (!length)
			return NULL;
		TRY(adopt(names, strndup(text, length)));
		text += length;
	}
}

char *names_join(const struct names *names, const char *separator)
{
	cleanup_buf struct buf text = {};

	for (size_t i = 0; i < names->count; i++) {
		buf_add_str(&text, i ? separator : "");
		buf_add_str(&text, names->at[i]);
	}
	return buf_take(&text);
}

bool names_has(const struct names *names, const char *name)
{
	names_each(each, names)
		if (str_equal(each, name))
			return true;
	return false;
}

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void names_sort(struct names *names)
{
	if (names->count)
		qsort((void *)names->at, names->count, sizeof(char *), compare);
}

bool names_has_sorted(const struct names *names, const char *name)
{
	return names->count && bsearch((const void *)&name, (const void *)names->at, names->count,
				       sizeof(char *), compare);
}

struct tcmd_error *names_unknown(const struct names *names, const char *what, const char *wanted)
{
	struct tcmd_nearest nearest = { .wanted = wanted };

	names_each(name, names)
		tcmd_nearest_offer(&nearest, name);
	return error_new(NOT_FOUND, "no such %s '%s'%s", what, wanted, tcmd_nearest_hint(&nearest));
}
