// SPDX-License-Identifier: MIT
#include "analyze/latency/conditions.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/error.h"
#include "base/list.h"
#include "private/parse.h"

static struct tcmd_error *parse_limit(const char *text, uint64_t *ret_ns)
{
	if (!*text || !isalpha((unsigned char)text[strlen(text) - 1]))
		return error_new(INVALID, "the limit needs a unit, as in 200us or 5ms");
	return tcmd_parse_duration(text, 1, ret_ns);
}

/* Some kinds have the name of a system of events, whose rules may compare a field. */
static struct tcmd_error *parse(struct condition *condition)
{
	cleanup_free char *copy = strdup(condition->text);

	if (!copy)
		return error_nomem();

	char *limit = strrchr(copy, '>'), *name = copy;

	if (!limit) {
		cleanup_error struct tcmd_error *no_kind =
			latency_kind_find(str_trim(copy), &condition->kind);

		condition->is_event = true;
		return no_kind ? NULL :
				 error_new(INVALID, "add a limit, as in '%s > 200us'",
					   latency_kinds[condition->kind].name);
	}
	*limit++ = '\0';

	const char *kind = str_trim(strsep(&name, ":"));
	cleanup_error struct tcmd_error *no_kind = latency_kind_find(kind, &condition->kind);
	cleanup_error struct tcmd_error *no_limit =
		parse_limit(str_trim(limit), &condition->limit_ns);

	condition->is_event = name && no_limit;
	if (condition->is_event)
		return NULL;
	if (no_kind || no_limit)
		return no_kind ? take_ptr(no_kind) : take_ptr(no_limit);
	if (name && *(name = str_trim(name)) && !(condition->name = strdup(name)))
		return error_nomem();
	return NULL;
}

struct tcmd_error *conditions_parse(struct conditions *conditions, const char *const *texts)
{
	for (; *texts; texts++) {
		if (!vec_push(&conditions->all, (struct condition){ *texts }))
			return error_nomem();
		TRY(error_wrap(parse(&conditions->all.items[conditions->all.count - 1]),
			       "--stop-on '%s'", *texts));
	}
	return NULL;
}

void conditions_deinit(struct conditions *conditions)
{
	vec_for_each(condition, &conditions->all)
		free(condition->name);
	vec_deinit(&conditions->all);
}

static bool matches(const char *glob, const char *name)
{
	return name && fnmatch(glob, name, 0) == 0;
}

bool condition_covers(const struct condition *condition, struct model *model,
		      const struct latency *latency)
{
	const char *wanted = condition->name;
	char pid[16];

	if (condition->is_event || condition->kind != latency->kind)
		return false;
	if (!wanted || matches(wanted, latency->task->name))
		return true;
	if (isdigit((unsigned char)*wanted)) {
		snprintf(pid, sizeof(pid), "%d", latency->task->pid);
		if (str_equal(wanted, pid))
			return true;
	}
	/* The model would keep each name that it is asked for, and markers can all differ. */
	return matches(wanted, latency->kind == LATENCY_MARKER ? latency->span->text :
								 latency_source(model, latency));
}
