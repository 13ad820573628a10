// SPDX-License-Identifier: MIT
#include "expr/pattern.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/util.h"
#include "expr/lex.h"
#include "event/event.h"

#define REGEX_MAX_SIZE 4096
#define REGEX_MAX_GROUP_REPEATS 4

/* The larger bound of the interval whose digits start at @text. */
static size_t interval_bound(const char *text)
{
	char *end;
	size_t bound = strtoul(text, &end, 10);

	if (*end == ',')
		bound = MAX(bound, strtoul(end + 1, NULL, 10));
	return MIN(bound, REGEX_MAX_SIZE) + 1;
}

/* The length of the repeat operator at @text, or 0. */
static size_t repeat_length(const char *text)
{
	if (text[0] == '*')
		return 1;
	if (text[0] != '\\')
		return 0;
	if (text[1] == '{')
		return strcspn(text, "}") + (strchr(text, '}') != NULL);
	return text[1] == '+' || text[1] == '?' ? 2 : 0;
}

/* regcomp() copies whatever is repeated, so repeats of repeats multiply its work. */
static const char *why_too_slow(const char *expression)
{
	size_t size = strlen(expression), group_repeats = 0;

	for (const char *c = expression; *c && size <= REGEX_MAX_SIZE;) {
		size_t repeat = repeat_length(c);

		if (repeat && repeat_length(c + repeat))
			return "it repeats a repeat";
		if (repeat > 2)
			size *= interval_bound(c + 2);
		if (c[0] == '\\' && c[1] >= '1' && c[1] <= '9')
			return "back-references are not supported";
		if (c[0] == '\\' && c[1] == ')' && repeat_length(c + 2) &&
		    ++group_repeats > REGEX_MAX_GROUP_REPEATS)
			return "it repeats too many groups";
		c += repeat ?: (c[0] == '\\' && c[1] ? 2 : 1);
	}
	return size > REGEX_MAX_SIZE ? "it is too large" : NULL;
}

struct tcmd_error *filter_regex_create(const char *text, size_t at, const char *expression,
				       regex_t **ret)
{
	const char *why = why_too_slow(expression);

	if (why)
		return filter_error(text, at, "bad regular expression: %s", why);

	cleanup_free regex_t *regex = malloc(sizeof(*regex));

	if (!regex)
		return error_nomem();

	int code = regcomp(regex, expression, REG_ICASE);

	if (code) {
		char reason[128];

		regerror(code, regex, reason, sizeof(reason));
		return filter_error(text, at, "bad regular expression: %s", reason);
	}
	*ret = take_ptr(regex);
	return NULL;
}

void filter_regex_destroy(regex_t *regex)
{
	if (regex)
		regfree(regex);
	free(regex);
}

static struct tcmd_error *name_pattern_init(struct name_pattern *pattern, const char *text,
					    size_t from, size_t to)
{
	while (from < to && isspace((unsigned char)text[from]))
		from++;
	while (from < to && isspace((unsigned char)text[to - 1]))
		to--;
	if (from == to)
		return NULL;

	pattern->text = strndup(text + from, to - from);
	if (!pattern->text)
		return error_nomem();
	if (!strpbrk(pattern->text, ".*?[\\^$"))
		return NULL;
	pattern->is_glob = !strpbrk(pattern->text, ".\\^$");
	return filter_regex_create(text, from, pattern->text, &pattern->regex);
}

static bool name_pattern_matches(const struct name_pattern *pattern, const char *name)
{
	regmatch_t match;

	if (!pattern->text)
		return true;
	if (!pattern->regex)
		return strcasecmp(pattern->text, name) == 0;
	if (pattern->is_glob && fnmatch(pattern->text, name, FNM_CASEFOLD) == 0)
		return true;
	return regexec(pattern->regex, name, 1, &match, 0) == 0 && match.rm_so == 0 &&
	       !name[match.rm_eo];
}

struct tcmd_error *event_pattern_init(struct event_pattern *pattern, const char *text, size_t from,
				      size_t to)
{
	const char *slash = memchr(text + from, '/', to - from);

	*pattern = (struct event_pattern){ .has_system = slash != NULL };
	if (slash) {
		TRY(name_pattern_init(&pattern->system, text, from, (size_t)(slash - text)));
		from = (size_t)(slash + 1 - text);
	}
	TRY(name_pattern_init(&pattern->event, text, from, to));
	if (!pattern->system.text && !pattern->event.text)
		return filter_error(text, from, "expected the name of an event");
	return NULL;
}

void event_pattern_deinit(struct event_pattern *pattern)
{
	free(pattern->system.text);
	free(pattern->event.text);
	filter_regex_destroy(pattern->system.regex);
	filter_regex_destroy(pattern->event.regex);
}

bool event_pattern_matches(const struct event_pattern *pattern, const struct tcmd_event *event)
{
	if (pattern->has_system)
		return name_pattern_matches(&pattern->system, event->system) &&
		       name_pattern_matches(&pattern->event, event->name);
	return name_pattern_matches(&pattern->event, event->name) ||
	       name_pattern_matches(&pattern->event, event->system);
}
