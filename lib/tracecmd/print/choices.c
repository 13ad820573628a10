// SPDX-License-Identifier: MIT
#include "print/choices.h"

#include <strings.h>

struct tcmd_error *event_patterns_init(struct event_patterns *patterns, const char *const *texts)
{
	for (; texts && *texts; texts++) {
		cleanup_buf struct buf anchored = {};
		char reason[128];

		buf_printf(&anchored, "^%s$", *texts);
		if (anchored.failed ||
		    !vec_reserve(&patterns->regexes, patterns->regexes.count + 1))
			return error_nomem();

		regex_t *regex = &patterns->regexes.items[patterns->regexes.count];
		int status = regcomp(regex, buf_str(&anchored), REG_ICASE | REG_NOSUB);

		if (status != 0) {
			regerror(status, regex, reason, sizeof(reason));
			return error_new(INVALID, "event pattern '%s': %s", *texts, reason);
		}
		patterns->regexes.count++;
	}
	return NULL;
}

void event_patterns_deinit(struct event_patterns *patterns)
{
	vec_for_each(regex, &patterns->regexes)
		regfree(regex);
	vec_deinit(&patterns->regexes);
}

bool event_patterns_match(const struct event_patterns *patterns, const struct tcmd_event *event)
{
	vec_for_each(regex, &patterns->regexes) {
		cleanup_buf struct buf full_name = {};

		buf_printf(&full_name, "%s:%s", event->system, event->name);
		if (regexec(regex, event->name, 0, NULL, 0) == 0 ||
		    regexec(regex, event->system, 0, NULL, 0) == 0 ||
		    regexec(regex, buf_str(&full_name), 0, NULL, 0) == 0)
			return true;
	}
	return false;
}

#define SETTING(name, member)                                   \
	{                                                       \
		name, offsetof(struct rewrite_settings, member) \
	}

static const struct {
	const char *name;
	size_t offset;
} settings_table[] = {
	SETTING("ftrace:parent", function_parent),
	SETTING("ftrace:indent", function_indent),
	SETTING("ftrace:offset", function_offset),
	SETTING("fgraph:tailprint", graph_tail),
	SETTING("fgraph:depth", graph_depth),
	SETTING("fgraph:retval-skip", graph_retval_skip),
	SETTING("fgraph:retval-dec", graph_retval_decimal),
	SETTING("fgraph:retval-hex", graph_retval_hex),
	SETTING("ftrace:bitmask-list", bitmask_list),
};

static bool *find_setting(struct rewrite_settings *settings, const char *name, size_t length)
{
	/* The function plug-in also answers to the name of its file. */
	if (str_has_prefix(name, "function:")) {
		length -= strlen("function:");
		name += strlen("function:");
	}
	for (size_t i = 0; i < ARRAY_SIZE(settings_table); i++) {
		const char *known = settings_table[i].name;

		if (!memchr(name, ':', length))
			known = strchr(known, ':') + 1;
		if (strlen(known) == length && strncasecmp(known, name, length) == 0)
			return (bool *)((char *)settings + settings_table[i].offset);
	}
	return NULL;
}

static struct tcmd_error *unknown_setting(const char *option)
{
	cleanup_buf struct buf known = {};

	for (size_t i = 0; i < ARRAY_SIZE(settings_table); i++)
		buf_printf(&known, "%s%s", i ? ", " : "", settings_table[i].name);
	return error_new(INVALID, "unknown plug-in option '%s'; there are %s", option,
			 buf_str(&known));
}

struct tcmd_error *rewrite_settings_init(struct rewrite_settings *settings,
					 const char *const *options, bool others_allowed)
{
	for (; options && *options; options++) {
		const char *equals = strchrnul(*options, '=');
		const char *value = *equals ? equals + 1 : "1";
		bool *setting = find_setting(settings, *options, (size_t)(equals - *options));

		if (!setting && others_allowed)
			continue;
		if (!setting)
			return unknown_setting(*options);
		*setting = str_equal(value, "1") || strcasecmp(value, "true") == 0;
		if (!*setting && !str_equal(value, "0") && strcasecmp(value, "false") != 0)
			return error_new(INVALID, "plug-in option '%s' takes 1, 0, true or false",
					 *options);
	}
	return NULL;
}
