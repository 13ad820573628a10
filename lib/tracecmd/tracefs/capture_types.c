// SPDX-License-Identifier: MIT
#include "tracefs/capture_types.h"

#include <stdio.h>

#include "event/btf/facts.h"
#include "event/btf/subset.h"
#include "event/catalog.h"
#include "trace-dat/meta/meta.h"
#include "tracefs/ftrace.h"

static bool option_is_on(const struct target *target, const char *name)
{
	return ftrace_value_is(instance_path(target->instance, "options/%s", name), "1");
}

static bool may_hold_arguments(const struct session *session, const struct target *target)
{
	/* A persistent buffer outlives the options that it was recorded with. */
	return option_is_on(target, "func-args") || option_is_on(target, "funcgraph-args") ||
	       (session->opts.mode == SESSION_EXTRACT &&
		ftrace_exists(instance_path(target->instance, "last_boot_info")));
}

/* Adds the functions that @target is limited to, or sets *@all. */
static struct tcmd_error *add_traced_functions(const struct target *target, struct names *functions,
					       bool *all)
{
	cleanup_names struct names lines = {};

	TRY(ftrace_read_lines(instance_path(target->instance, "set_ftrace_filter"), &lines));
	*all |= !lines.count;
	names_each(line, &lines) {
		/* A comment says that there is no limit, and a pattern awaits its module. */
		*all |= *line == '#' || strchr(line, '*');
		TRY(names_addf(functions, "%.*s", (int)strcspn(line, " :"), line));
	}
	return NULL;
}

struct tcmd_error *capture_function_types(struct session *session, struct dat_meta *meta)
{
	cleanup_names struct names functions = {};
	cleanup_btf_set struct btf_set set = {};
	cleanup_buf struct buf subset = {};
	/* What is extracted may date from before the present filter. */
	bool needed = false, all = session->opts.mode == SESSION_EXTRACT;

	vec_for_each(target, &session->targets) {
		if (!may_hold_arguments(session, target))
			continue;
		needed = true;
		if (!all)
			TRY(add_traced_functions(target, &functions, &all));
	}
	if (!needed)
		return NULL;

	cleanup_error struct tcmd_error *err = btf_set_add_kernel(&set);

	if (err) {
		notice_warning(session->opts.observer, "function arguments will have no names: %s",
			       tcmd_error_message(err));
		return NULL;
	}
	vec_for_each(file, &set.files)
		TRY(names_add(&session->typed_modules, file->module));
	TRY(btf_subset_write(&set, functions.at, all ? 0 : functions.count, &subset));
	return dat_meta_set_text(meta, DAT_TEXT_BTF, subset.data, subset.len);
}

struct tcmd_error *capture_late_function_types(struct session *session, struct dat_meta *meta)
{
	const struct dat_span *earlier = dat_meta_blob(meta, LATE_BTF_TAG);
	cleanup_btf_set struct btf_set set = {};
	cleanup_buf struct buf blob = {}, subset = {};

	if (!session->typed_modules.count)
		return NULL;
	TRY(btf_set_add_kernel(&set));
	if (earlier)
		buf_add(&blob, earlier->data, earlier->size);
	vec_for_each(file, &set.files) {
		if (names_has(&session->typed_modules, file->module))
			continue;
		subset.len = 0;
		TRY(btf_subset_write_module(&set, file, &subset));
		TRY(names_add(&session->typed_modules, file->module));
		buf_add_uint(&blob, subset.len, 4, false);
		buf_add(&blob, subset.data, subset.len);
	}
	TRY(buf_error(&blob));
	return blob.len ? dat_meta_set_blob(meta, LATE_BTF_TAG, blob.data, blob.len) : NULL;
}

/* An event probe is listed as "e:GROUP/NAME SYSTEM.EVENT ARGUMENTS". */
static struct tcmd_error *add_probe_sources(const struct dat_meta *meta, struct buf *facts)
{
	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = NULL;
	cleanup_names struct names lines = {};

	if (ftrace_exists("dynamic_events"))
		TRY(ftrace_read_lines("dynamic_events", &lines));
	names_each(line, &lines) {
		char group[128], name[128], source[256];

		if (sscanf(line, "e:%127[^/]/%127s %255s", group, name, source) != 3)
			continue;
		if (!catalog)
			TRY(catalog_create(meta, &catalog));

		const struct tcmd_event *event = catalog_event_by_name(catalog, group, name);

		if (event)
			buf_printf(facts, FACT_PROBE_SOURCE " %u %s\n", event->id, source);
	}
	return buf_error(facts);
}

struct tcmd_error *capture_facts(const struct session *session, struct dat_meta *meta)
{
	cleanup_buf struct buf facts = {};
	bool lists = true, results = false;

	vec_for_each(target, &session->targets) {
		lists &= option_is_on(target, "bitmask-list");
		results |= option_is_on(target, "funcgraph-retval");
	}
	if (results)
		buf_add_str(&facts, "variable " FACT_GRAPH_RETVAL " 1\n");
	if (lists)
		buf_add_str(&facts, "variable " FACT_BITMASK_LIST " 1\n");
	if (ftrace_exists("tracing_thresh") && !ftrace_value_is("tracing_thresh", "0"))
		buf_add_str(&facts, "variable " FACT_TRACING_THRESH " 1\n");
	TRY(add_probe_sources(meta, &facts));
	return facts_capture(meta, buf_str(&facts));
}
