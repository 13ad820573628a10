/* SPDX-License-Identifier: MIT */
#include "probe/spec.h"

#include <fnmatch.h>

#include "base/buf.h"
#include "base/cleanup.h"
#include "base/util.h"
#include "event/syscall_signatures.h"
#include "private/parse.h"

#define BLANKS " \t\n"
#define MAX_SAMPLE_HZ 100000 /* the kernel stretches any shorter period */

const char *const provider_names[PROVIDER_COUNT] = {
	"tracepoint", "syscall", "kprobe", "uprobe", "usdt", "profile",
};

void probe_spec_deinit(struct probe_spec *spec)
{
	free(spec->text);
	names_free(&spec->parts);
	names_free(&spec->arguments);
}

static struct tcmd_error *parse_provider(const char *name, enum provider *ret)
{
	struct tcmd_nearest nearest = { .wanted = name };

	for (*ret = 0; *ret < PROVIDER_COUNT; ++*ret) {
		if (str_equal(name, provider_names[*ret]))
			return NULL;
		tcmd_nearest_offer(&nearest, provider_names[*ret]);
	}
	return error_new(INVALID,
			 "'%s' is none of tracepoint, syscall, kprobe, uprobe, usdt and profile%s",
			 name, tcmd_nearest_hint(&nearest));
}

static struct tcmd_error *parse_edge(const char *name, struct probe_spec *spec)
{
	spec->edge_named = name && !is_glob(name);
	spec->at_entry = !name || !fnmatch(name, "entry", 0);
	spec->at_return = name ? !fnmatch(name, "return", 0) : spec->provider == PROVIDER_SYSCALL;
	if (!spec->at_entry && !spec->at_return)
		return error_new(INVALID, "'%s' is neither entry nor return", name);
	return NULL;
}

static struct tcmd_error *parse_rate(const char *unit, const char *amount, struct probe_spec *spec)
{
	int64_t number;

	spec->function = "profile";
	spec->at_entry = true;
	if (str_equal(unit, "hz")) {
		TRY(tcmd_parse_int(amount, 1, MAX_SAMPLE_HZ, &number));
		spec->period_ns = NS_PER_S / (uint64_t)number;
	} else if (str_equal(unit, "ms")) {
		TRY(tcmd_parse_int(amount, 1, INT32_MAX, &number));
		spec->period_ns = (uint64_t)number * NS_PER_MS;
	} else {
		return error_new(INVALID, "expected profile:hz:RATE or profile:ms:PERIOD");
	}
	return NULL;
}

/* Such as "%file,%net". */
static struct tcmd_error *parse_classes(struct probe_spec *spec)
{
	static const struct {
		const char *name;
		unsigned int bits;
	} classes[] = {
		{ "%file", SYSCALL_CLASS_FILE },   { "%net", SYSCALL_CLASS_NET },
		{ "%network", SYSCALL_CLASS_NET }, { "%process", SYSCALL_CLASS_PROCESS },
		{ "%all", PROBE_ALL_CLASSES },
	};
	cleanup_names struct names words = {};

	TRY(names_split(&words, spec->function, ","));
	names_each(word, &words) {
		size_t i = 0;

		while (i < ARRAY_SIZE(classes) && !str_equal(word, classes[i].name))
			i++;
		if (i == ARRAY_SIZE(classes))
			return error_new(INVALID,
					 "'%s' is none of %%file, %%net, %%process and %%all",
					 word);
		spec->classes |= classes[i].bits;
	}
	return NULL;
}

/* Splits the description that @text begins with at single colons, and leaves *@text after it. */
static struct tcmd_error *split_description(char **text, struct names *parts)
{
	cleanup_buf struct buf part = {};
	bool quoted = false;

	for (char *at = *text;; at++) {
		bool ends = !*at || (!quoted && strchr(BLANKS "(", *at));
		/* In a function of a program, as in app::run. */
		bool joins = *at == ':' && at[1] == ':' && parts->count == 2 &&
			     str_equal(parts->at[0], provider_names[PROVIDER_UPROBE]) && part.len;

		if (*at == '"') {
			quoted = !quoted;
		} else if (joins) {
			buf_add(&part, at++, 2);
		} else if (!ends && (quoted || *at != ':')) {
			buf_add_char(&part, *at);
		} else if (part.len) {
			TRY(names_add(parts, buf_str(&part)));
			part.len = 0;
		}
		if (ends) {
			*text = at;
			return quoted ? error_new(INVALID, "a '\"' is not closed") :
					buf_error(&part);
		}
	}
}

static struct tcmd_error *parse_usdt(struct probe_spec *spec)
{
	struct names *parts = &spec->parts;

	if (parts->count < 3 || parts->count > 4)
		return error_new(INVALID, "expected usdt:FILE:[PROVIDER:]NAME");
	TRY(names_addf(parts, "%s:%s", parts->count == 4 ? parts->at[2] : "*",
		       parts->at[parts->count - 1]));
	spec->scope = parts->at[1];
	spec->function = parts->at[parts->count - 1];
	spec->at_entry = true;
	return NULL;
}

static struct tcmd_error *parse_description(struct probe_spec *spec)
{
	char **part = spec->parts.at;
	size_t count = spec->parts.count;

	if (!count)
		return error_new(INVALID, "expected PROVIDER:FUNCTION[:NAME]");
	TRY(parse_provider(part[0], &spec->provider));
	switch (spec->provider) {
	case PROVIDER_TRACEPOINT:
		if (count < 2 || count > 3)
			return error_new(INVALID, "expected tracepoint:[SYSTEM:]EVENT");
		spec->scope = count == 3 ? part[1] : "*";
		spec->function = part[count - 1];
		spec->at_entry = true;
		return NULL;
	case PROVIDER_UPROBE:
		if (count < 3 || count > 4)
			return error_new(INVALID, "expected uprobe:FILE:FUNCTION[:entry|return]");
		spec->scope = part[1];
		spec->function = part[2];
		return parse_edge(count == 4 ? part[3] : NULL, spec);
	case PROVIDER_USDT:
		return parse_usdt(spec);
	case PROVIDER_PROFILE:
		return parse_rate(count == 3 ? part[1] : "", part[count - 1], spec);
	default:
		if (count < 2 || count > 3)
			return error_new(INVALID, "expected %s:FUNCTION[:entry|return]", part[0]);
		spec->function = part[1];
		if (spec->provider == PROVIDER_SYSCALL && *spec->function == '%')
			TRY(parse_classes(spec));
		return parse_edge(count == 3 ? part[2] : NULL, spec);
	}
}

static struct tcmd_error *parse_arguments(char **at, struct probe_spec *spec)
{
	char *end = strchr(*at, ')');

	if (!end)
		return error_new(INVALID, "the list of arguments has no ')'");

	cleanup_free char *list = strndup(*at + 1, (size_t)(end - *at - 1));

	if (!list)
		return error_nomem();
	*at = end + 1;
	spec->has_arguments = true;
	return names_split(&spec->arguments, list + strspn(list, BLANKS), ",");
}

static bool take_word(char **at, const char *word)
{
	if (!str_has_prefix(*at, word) || !strchr(BLANKS ",(", (*at)[strlen(word)]))
		return false;
	*at += strlen(word);
	return true;
}

static struct tcmd_error *parse_clauses(char *at, struct probe_spec *spec)
{
	while (*(at += strspn(at, BLANKS ","))) {
		if (take_word(&at, "stack")) {
			spec->stack = true;
		} else if (take_word(&at, "ustack")) {
			spec->user_stack = true;
		} else if (take_word(&at, "if")) {
			spec->predicate = at + strspn(at, BLANKS);
			return *spec->predicate ? NULL : error_new(INVALID, "nothing follows 'if'");
		} else {
			return error_new(INVALID, "expected stack, ustack or if, and not '%s'", at);
		}
	}
	return NULL;
}

struct tcmd_error *probe_spec_parse(const char *text, struct probe_spec *spec)
{
	text += strspn(text, BLANKS);
	*spec = (struct probe_spec){ .text = strdup(text) };

	char *at = spec->text;

	if (!spec->text)
		return error_nomem();
	for (char *newline; (newline = strchr(spec->text, '\n'));)
		*newline = ' ';
	TRY(split_description(&at, &spec->parts));
	TRY(parse_description(spec));
	at += strspn(at, BLANKS);
	if (*at == '(')
		TRY(parse_arguments(&at, spec));
	if (spec->classes && spec->has_arguments)
		return error_new(INVALID, "a class of system calls takes no list of arguments");
	TRY(parse_clauses(at, spec));
	if (spec->provider == PROVIDER_PROFILE && !spec->stack && !spec->user_stack)
		spec->stack = spec->user_stack = true;
	return NULL;
}
