// SPDX-License-Identifier: MIT
/* Which process a thread belongs to. Records do not say, so it is learnt or looked up. */
#ifdef HAVE_LUA
#include <sched.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "script/script.h"

static int32_t look_up_live(int32_t pid)
{
	cleanup_buf struct buf status = {};
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	tcmd_error_destroy(io_read_file(path, MIB, &status));

	const char *line = strstr(buf_str(&status), "\nTgid:");

	return line ? (int32_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

static int32_t remember(struct tcmd_script *script, unsigned int trace, int32_t pid, int32_t tgid)
{
	struct map_entry *entry = map_put(&script->tgids, task_key(trace, pid, 0));

	if (entry)
		entry->value = (uint32_t)tgid;
	return tgid;
}

int32_t script_tgid(struct tcmd_script *script, unsigned int trace, int32_t pid)
{
	const struct map_entry *entry = map_find(&script->tgids, task_key(trace, pid, 0));

	if (entry)
		return (int32_t)entry->value;
	return script->is_live ? remember(script, trace, pid, look_up_live(pid)) : 0;
}

void script_learn_tasks(lua_State *lua, unsigned int trace, const struct tcmd_record *record)
{
	struct tcmd_script *script = script_of(lua);
	const struct tcmd_event *event = record->event;

	if (event == script->traces[trace].exec) {
		remember(script, trace, record->pid, record->pid);
	} else if (event->role == EVENT_ROLE_USER_STACK) {
		remember(script, trace, record->pid,
			 (int32_t)record_number(record, tcmd_event_find_field(event, "tgid")));
	} else if (event == script->traces[trace].new_task) {
		int32_t child = (int32_t)record_number(record, tcmd_event_find_field(event, "pid"));
		uint64_t flags =
			record_unsigned(record, tcmd_event_find_field(event, "clone_flags"));

		remember(script, trace, child,
			 flags & CLONE_THREAD ? script_tgid(script, trace, record->pid) : child);
	}
}

#endif
