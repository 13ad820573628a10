// SPDX-License-Identifier: MIT
/* The lists of what the kernel and this build offer. */
#include <regex.h>
#include <stdio.h>
#include <tracefs.h>
#include <zstd.h>
#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

#include "event/tep/plugin_policy.h"
#include "event/tep/tep.h"
#include "private/kernel.h"
#include "tracefs/ftrace.h"
#include "tracefs/inventory.h"
#include "tracefs/prototypes.h"
#include "tracefs/status.h"

static void add_lines(struct buf *out, const struct names *lines)
{
	names_each(line, lines)
		buf_printf(out, "%s\n", line);
}

/* A search of "SYSTEM:EVENT" lines, or of plain ones. */
struct search {
	regex_t whole, system, event;
	bool has_system, has_event; /* the pattern has two halves, and this one is compiled */
};

static bool compile(regex_t *regex, const char *pattern)
{
	return regcomp(regex, pattern, REG_ICASE | REG_NOSUB) == 0;
}

static bool matches(const regex_t *regex, const char *text)
{
	return regexec(regex, text, 0, NULL, 0) == 0;
}

static bool search_finds(const struct search *search, const char *line)
{
	const char *colon = strchr(line, ':');
	char system[NAME_MAX + 1];

	if (matches(&search->whole, line))
		return true;
	if (!colon)
		return false;
	snprintf(system, sizeof(system), "%.*s", (int)(colon - line), line);
	if (search->has_event)
		return matches(&search->system, system) && matches(&search->event, colon + 1);
	return matches(&search->whole, system) || matches(&search->whole, colon + 1);
}

static struct tcmd_error *keep_matching(const struct names *lines, const char *pattern,
					struct names *kept)
{
	const char *colon = strchrnul(pattern, ':');
	cleanup_free char *system = strndup(pattern, (size_t)(colon - pattern));
	struct tcmd_error *err = NULL;
	struct search search;

	if (!system)
		return error_nomem();
	if (!compile(&search.whole, pattern))
		return error_new(INVALID, "'%s' is not a regular expression", pattern);
	search.has_system = *colon && compile(&search.system, system);
	search.has_event = search.has_system && compile(&search.event, colon + 1);
	for (size_t i = 0; i < lines->count && !err; i++)
		if (search_finds(&search, lines->at[i]))
			err = names_add(kept, lines->at[i]);
	regfree(&search.whole);
	if (search.has_system)
		regfree(&search.system);
	if (search.has_event)
		regfree(&search.event);
	return err;
}

static struct tcmd_error *read_matching(const char *path, const char *pattern, struct names *kept)
{
	cleanup_names struct names lines = {};

	if (!ftrace_exists(path))
		return error_new(UNSUPPORTED, "this kernel has no tracing file %s", path);
	if (!pattern)
		return ftrace_read_lines(path, kept);
	return ftrace_read_lines(path, &lines) ?: keep_matching(&lines, pattern, kept);
}

/* A search also finds the tracers' own events, which cannot be enabled but have formats. */
static struct tcmd_error *list_events(const char *pattern, struct names *events)
{
	cleanup_names struct names files = {}, own = {};

	if (pattern) {
		TRY(ftrace_list_dir("events/ftrace", &files));
		names_each(name, &files)
			if (ftrace_exists(instance_path("", "events/ftrace/%s/format", name)))
				TRY(names_addf(&own, "ftrace:%s", name));
		TRY(keep_matching(&own, pattern, events));
	}
	return read_matching("available_events", pattern, events);
}

static struct tcmd_error *list_systems(struct names *systems)
{
	cleanup_names struct names files = {};

	TRY(ftrace_list_dir("events", &files));
	names_each(name, &files)
		if (tracefs_dir_exists(NULL, instance_path("", "events/%s", name)))
			TRY(names_add(systems, name));
	return NULL;
}

static struct tcmd_error *list_options(const char *pattern, struct names *options)
{
	cleanup_names struct names all = {};

	if (!pattern)
		return status_list_options("", options);
	return status_list_options("", &all) ?: keep_matching(&all, pattern, options);
}

static struct tcmd_error *list_clocks(struct buf *out)
{
	TRY(ftrace_read("trace_clock", out));
	if (!strstr(buf_str(out), "x86-tsc"))
		return NULL;
	out->len--;
	buf_add_str(out, " tsc2nsec\n");
	return NULL;
}

static struct tcmd_error *list_kernel(enum tcmd_listing listing, const char *regex, struct buf *out)
{
	cleanup_names struct names lines = {};

	TRY(ftrace_require(R_OK));
	switch (listing) {
	case TCMD_LIST_EVENTS:
		TRY(list_events(regex, &lines));
		break;
	case TCMD_LIST_SYSTEMS:
		TRY(list_systems(&lines));
		break;
	case TCMD_LIST_TRACERS:
		return ftrace_read("available_tracers", out);
	case TCMD_LIST_CLOCKS:
		return list_clocks(out);
	case TCMD_LIST_OPTIONS:
		TRY(list_options(regex, &lines));
		break;
	case TCMD_LIST_FUNCTIONS:
		TRY(read_matching("available_filter_functions", regex, &lines));
		break;
	case TCMD_LIST_PROTOTYPES:
		TRY(read_matching("available_filter_functions", regex, &lines));
		return prototypes_print(&lines, out);
	case TCMD_LIST_BUFFERS:
		TRY(ftrace_list_instances(&lines));
		break;
	default:
		return error_new(INVALID, "unknown listing %d", listing);
	}
	add_lines(out, &lines);
	return NULL;
}

/* function_graph is printed by no plug-in, yet takes its options as if it were. */
static void list_built_in_options(struct buf *out)
{
	static const char *const options[][2] = {
		{ "tailprint", "Name the function at each closing brace" },
		{ "depth", "Show each call's depth" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		buf_printf(out,
			   "%s\n  plugin:\tfgraph\n  option:\t%s\n    desc:\t%s\n     set:\t0\n",
			   i ? "------------" : "============", options[i][0], options[i][1]);
}

static struct tcmd_error *list_plugins(bool options, struct buf *out)
{
	const char *refusal = plugin_policy_refusal();
	struct trace_seq text;

	if (refusal)
		return error_new(PERMISSION, "%s", refusal);

	struct tep_handle *tep = tep_alloc();

	if (!tep)
		return error_nomem();
	trace_seq_init(&text);
	tep_bridge_lock();

	struct tep_plugin_list *plugins = tep_load_plugins(tep);

	if (options)
		tep_plugin_print_options(&text);
	else
		tep_print_plugins(&text, "  ", "\n", plugins);
	tep_unload_plugins(plugins, tep);
	tep_bridge_unlock();
	buf_add(out, text.buffer, text.len);
	if (options)
		list_built_in_options(out);
	trace_seq_destroy(&text);
	tep_free(tep);
	return NULL;
}

static void list_compression(struct buf *out)
{
	buf_printf(out, "Supported compression algorithms:\n\tzstd, %s\n", ZSTD_versionString());
#ifdef HAVE_ZLIB
	buf_printf(out, "\tzlib, %s (reading only)\n", zlibVersion());
#endif
}

struct tcmd_error *tcmd_kernel_list(enum tcmd_listing listing, const char *regex, char **ret_text)
{
	cleanup_buf struct buf out = {};

	if (listing == TCMD_LIST_COMPRESSION)
		list_compression(&out);
	else if (listing == TCMD_LIST_PLUGINS || listing == TCMD_LIST_PLUGIN_OPTIONS)
		TRY(list_plugins(listing == TCMD_LIST_PLUGIN_OPTIONS, &out));
	else
		TRY(list_kernel(listing, regex, &out));
	*ret_text = buf_take(&out);
	return *ret_text ? NULL : error_nomem();
}
