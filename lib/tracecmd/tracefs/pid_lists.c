// SPDX-License-Identifier: MIT
#include "tracefs/pid_lists.h"

/* With a NULL @journal the change is not journalled. */
static struct tcmd_error *append(const struct session *session, struct journal *journal,
				 const struct target *target, const char *list,
				 const struct names *pids)
{
	const char *paths[] = { instance_path(target->instance, "set_event_%s", list),
				instance_path(target->instance, "set_ftrace_%s", list) };
	/* A write to the second makes the kernel visit every function, so it needs a reason. */
	bool functions = session->opts.mode != SESSION_RECORD || session->plan->on_top ||
			 target->asked->tracer || target->functions.count;
	bool hiding = !str_equal(list, "pid") && pids != &target->excluded_pids;
	cleanup_free char *text = names_join(pids, " ");

	if (!text)
		return error_nomem();
	for (size_t i = 0; pids->count && i < (functions ? 2U : 1U); i++) {
		if ((hiding || i == 1) && !ftrace_exists(paths[i]))
			continue;
		if (journal)
			TRY(change_remember_list(journal, paths[i], hiding));
		TRY(ftrace_append(paths[i], text));
	}
	return NULL;
}

struct tcmd_error *target_add_pids(struct session *session, const struct target *target,
				   const char *list, const struct names *pids)
{
	return append(session, session->journal, target, list, pids);
}

struct tcmd_error *target_extend_pids(const struct session *session, const struct target *target,
				      const struct names *pids)
{
	return append(session, NULL, target, "pid", pids);
}
