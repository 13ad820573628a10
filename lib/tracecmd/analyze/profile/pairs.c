// SPDX-License-Identifier: MIT
#include "analyze/profile/pairs.h"

#include "base/cleanup.h"
#include "base/list.h"
#include "private/cursor.h"
#include "private/parse.h"
#include "trace-dat/meta/meta.h"
#include "trace-dat/meta/options.h"

/* Hooks that every profile has. Those pinned to a CPU are the interrupts. */
static const char *const built_in_hooks[] = {
	"irq:softirq_raise,vec/irq:softirq_entry,vec,p",
	"irq:softirq_entry,vec/irq:softirq_exit,vec,p",
	"irq:irq_handler_entry,irq/irq:irq_handler_exit,irq,p",
	"raw_syscalls:sys_enter,id/raw_syscalls:sys_exit,id",
	"ftrace:funcgraph_entry,func/ftrace:funcgraph_exit,func",
};

static struct tcmd_error *find_field(const struct tcmd_event *event, const char *name,
				     const struct tcmd_field **ret)
{
	struct tcmd_nearest nearest = { .wanted = name };

	*ret = tcmd_event_find_field(event, name);
	if (*ret)
		return field_is_number(*ret) ?
			       NULL :
			       error_new(INVALID, "%s of %s is not a number", name, event->name);
	for (size_t i = 0; i < tcmd_event_field_count(event); i++)
		tcmd_nearest_offer(&nearest, tcmd_event_field(event, i)->name);
	return error_new(INVALID, "%s has no field '%s'%s", event->name, name,
			 tcmd_nearest_hint(&nearest));
}

static struct tcmd_error *read_flags(struct event_pair *pair, const char *flags)
{
	if (flags[strspn(flags, "pPsSgG")])
		return error_new(INVALID, "the flags are p, s and g");
	pair->is_pinned = strpbrk(flags, "pP");
	pair->is_global = strpbrk(flags, "gG");
	return NULL;
}

static struct tcmd_error *add_hook(struct pair_list *list, const struct tcmd_catalog *catalog,
				   const char *hook)
{
	cleanup_free char *copy = strdup(hook);
	struct event_pair pair = {};

	if (!copy)
		return error_nomem();

	char *end_half = copy, *start_half = strsep(&end_half, "/");
	char *start = list_next(&start_half, ","), *start_match = list_next(&start_half, ",");
	char *end = list_next(&end_half, ","), *end_match = list_next(&end_half, ",");

	if (!start_match || !end_match)
		return error_new(INVALID, "expected START,FIELD[,PID]/END,FIELD[,FLAGS]");
	TRY(read_flags(&pair, end_half ? str_trim(end_half) : ""));
	TRY(tcmd_catalog_find_event(catalog, start, &pair.start));
	TRY(tcmd_catalog_find_event(catalog, end, &pair.end));
	TRY(find_field(pair.start, start_match, &pair.start_match));
	TRY(find_field(pair.end, end_match, &pair.end_match));
	if (start_half)
		TRY(find_field(pair.start, str_trim(start_half), &pair.start_pid));

	/* A later hook on the same two events replaces the earlier. */
	vec_for_each(known, &list->all) {
		if (known->start == pair.start && known->end == pair.end) {
			*known = pair;
			return NULL;
		}
	}
	return vec_push(&list->all, pair) ? NULL : error_nomem();
}

/* Fails only if the hook suits none of the traces. */
static struct tcmd_error *add_to_all(struct pair_list *list, const struct catalog_list *catalogs,
				     const char *hook)
{
	cleanup_error struct tcmd_error *err = NULL;
	bool suits = false;

	vec_for_each(catalog, &catalogs->all) {
		struct tcmd_error *failure = add_hook(list, *catalog, hook);

		suits |= !failure;
		err = error_first(err, failure);
	}
	return suits ? NULL : error_wrap(take_ptr(err), "hook '%s'", hook);
}

struct tcmd_error *pair_list_init(struct pair_list *list, const struct tcmd_cursor *cursor,
				  const struct catalog_list *catalogs,
				  const struct tcmd_profile_opts *opts)
{
	const struct tcmd_reader *reader;

	*list = (struct pair_list){};
	/* A trace need not have these events. */
	for (size_t i = 0; i < ARRAY_SIZE(built_in_hooks); i++)
		tcmd_error_destroy(add_to_all(list, catalogs, built_in_hooks[i]));
	vec_for_each(pair, &list->all)
		pair->is_global = pair->is_pinned &&
				  (opts->global_irqs ||
				   dat_meta_blob(pair->start->catalog->meta, "profile-global"));

	for (size_t r = 0; (reader = tcmd_cursor_reader(cursor, r)); r++) {
		const struct dat_meta *meta = reader_meta(reader);

		for (size_t i = 0; i < meta->option_count; i++) {
			if (meta->options[i].id != DAT_OPT_HOOK)
				continue;

			cleanup_error struct tcmd_error *err =
				add_to_all(list, catalogs, meta->options[i].data.data);

			if (err)
				notice_warning(reader->opts.observer, "%s",
					       tcmd_error_message(err));
		}
	}
	for (const char *const *hook = opts->hooks; hook && *hook; hook++)
		TRY(add_to_all(list, catalogs, *hook));
	return NULL;
}
