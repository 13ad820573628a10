/* SPDX-License-Identifier: MIT */
/* Lists and text files as people type and save them. Inline only, so cmd/ may use it too. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include "base/util.h"

#define LIST_BLANKS " \t\r\n"

static inline const char *str_skip_blanks(const char *text)
{
	return text + strspn(text, LIST_BLANKS);
}

/* Skips UTF-8's byte-order mark, with which some editors begin a file. */
static inline const char *str_skip_bom(const char *text)
{
	return text + (str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0);
}

/* Cuts the blanks off both ends of @text, in place. */
static inline char *str_trim(char *text)
{
	text += strspn(text, LIST_BLANKS);
	for (char *end = strchr(text, '\0'); end > text && strchr(LIST_BLANKS, end[-1]);)
		*--end = '\0';
	return text;
}

/* Whether @text is the trimmed @item, but for blanks at its ends. */
static inline bool str_is_item(const char *text, const char *item)
{
	text = str_skip_blanks(text);
	return str_has_prefix(text, item) && !*str_skip_blanks(text + strlen(item));
}

/* Like strsep(), but trims each item and passes over empty ones. */
static inline char *list_next(char **rest, const char *separators)
{
	for (char *item; (item = strsep(rest, separators));) {
		item = str_trim(item);
		if (*item)
			return item;
	}
	return NULL;
}

#endif
