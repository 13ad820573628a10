// SPDX-License-Identifier: MIT
#include "edit/coverage.h"

#include "base/buf.h"
#include "event/catalog.h"
#include "event/identities.h"
#include "expr/match.h"
#include "expr/rule.h"
#include "trace-dat/meta/coverage.h"

static struct tcmd_error *note_cpus(const struct tcmd_reader *input, const bool *has_cpu,
				    struct dat_meta *piece)
{
	const struct dat_span *earlier = dat_meta_blob(piece, DAT_OMITTED_CPUS_TAG);
	cleanup_free char *omitted = calloc(piece->cpu_count + 1, 1);
	size_t count;
	const struct dat_stream *streams = reader_streams(input, &count);

	if (!omitted)
		return error_nomem();
	if (earlier)
		memcpy(omitted, earlier->data, MIN(earlier->size, piece->cpu_count));
	for (size_t i = 0; i < count; i++)
		omitted[streams[i].cpu] |= !has_cpu[streams[i].cpu];
	if (!memchr(omitted, 1, piece->cpu_count))
		return NULL;
	return dat_meta_set_blob(piece, DAT_OMITTED_CPUS_TAG, omitted, piece->cpu_count);
}

static struct tcmd_error *keeps_some_switches(const struct tcmd_catalog *catalog,
					      const struct tcmd_filter *filter, bool *ret)
{
	cleanup_with(filter_matcher_destroy) struct filter_matcher *matcher = NULL;

	TRY(filter_compile(filter, catalog, &matcher));
	*ret = false;
	for (const struct tcmd_event *event = catalog->events;
	     event < catalog->events + catalog->event_count; event++)
		*ret |= event->role == EVENT_ROLE_SWITCH && filter_may_pass(matcher, event->id) &&
			!filter_must_pass(matcher, event->id);
	return NULL;
}

static void add_chosen_pids(struct buf *out, const struct tcmd_filter *filter)
{
	vec_for_each(rule, &filter->rules) {
		if ((*rule)->exclude || filter_rule_limits(*rule))
			return;
	}
	vec_for_each(rule, &filter->rules) {
		vec_for_each(pid, &(*rule)->pids)
			buf_printf(out, " %d", *pid);
	}
}

/* A pid has all its switches if it was never outside the chosen processes and cgroups. */
static struct tcmd_error *add_kept_tasks(struct buf *out, const struct tcmd_catalog *catalog,
					 const struct tcmd_filter *filter)
{
	cleanup_with(filter_matcher_destroy) struct filter_matcher *matcher = NULL;
	struct identity task, next;
	bool is_kept = true;
	size_t at = 0;

	vec_for_each(rule, &filter->rules) {
		if (!filter_rule_limits(*rule))
			return NULL;
	}
	TRY(filter_compile(filter, catalog, &matcher));
	for (identities_next(catalog_identities(catalog), &at, &task); task.pid; task = next) {
		identities_next(catalog_identities(catalog), &at, &next);
		is_kept &= task.from_ts == task.until_ts ||
			   filter_keeps_task(matcher, task.pid, task.from_ts, NULL);
		if (next.pid == task.pid)
			continue;
		if (is_kept)
			buf_printf(out, " %d", task.pid);
		is_kept = true;
	}
	return NULL;
}

struct tcmd_error *coverage_note(const struct tcmd_reader *input,
				 const struct tcmd_split_opts *opts, const bool *has_cpu,
				 struct dat_meta *piece)
{
	cleanup_buf struct buf pids = {};
	bool is_partial = opts->speculation;

	if (opts->cpus || opts->per_cpu)
		TRY(note_cpus(input, has_cpu, piece));
	if (!is_partial && opts->filter)
		TRY(keeps_some_switches(input->catalog, opts->filter, &is_partial));
	if (!is_partial)
		return NULL;
	buf_add_char(&pids, '0');
	if (!opts->speculation && !dat_meta_blob(piece, DAT_KEPT_PIDS_TAG)) {
		add_chosen_pids(&pids, opts->filter);
		TRY(add_kept_tasks(&pids, input->catalog, opts->filter));
	}
	return buf_error(&pids) ?: dat_meta_set_blob(piece, DAT_KEPT_PIDS_TAG, pids.data, pids.len);
}
