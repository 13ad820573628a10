// SPDX-License-Identifier: MIT
/* What a script adds to the model's tasks: their storage, and what /proc says of their process. */
#ifdef HAVE_LUA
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

static int32_t live_process_of(struct task *task)
{
	if (!task->tgid && !task->has_died)
		task->tgid = look_up_live(task->pid);
	return task->tgid;
}

void script_inherit_process(const struct model_event *event)
{
	int32_t pid = (int32_t)record_number(event->record, event->fields->of[ROLE_PID]);
	struct task *child = pid ? model_find_task(event->machine, pid) : NULL;

	/* The flags of a new process would have given it its own. */
	if (child && !child->tgid && event->fields->of[ROLE_FLAGS])
		child->tgid = live_process_of(event->task);
}

static lua_Integer cpu_key(const struct model_event *event)
{
	return (lua_Integer)event->machine->index << 32 | event->record->cpu;
}

static lua_Integer task_index(const struct task *task)
{
	return (lua_Integer)task->id + 1;
}

void script_push_storage(lua_State *lua, const struct model_event *event)
{
	/* Every CPU has an idle thread of its own. */
	lua_Integer key = event->task->pid ? task_index(event->task) : ~cpu_key(event);

	lua_rawgeti(lua, LUA_REGISTRYINDEX, script_of(lua)->storage);
	if (lua_rawgeti(lua, -1, key) == LUA_TNIL) {
		lua_pop(lua, 1);
		lua_newtable(lua);
		lua_pushvalue(lua, -1);
		lua_rawseti(lua, -3, key);
		if (script_of(lua)->is_live)
			live_process_of(event->task);
	}
	lua_replace(lua, -2);
}

/* A few events may follow a task's last switch, so it is kept until the next dies on that CPU. */
static const struct task *swap_leaving(lua_State *lua, const struct model_event *event)
{
	struct map_entry *entry = map_put(&script_of(lua)->leaving, (uint64_t)cpu_key(event));

	if (!entry) {
		script_check(lua, error_nomem());
		return NULL;
	}

	const struct task *earlier = entry->ptr;

	entry->ptr = event->task;
	return earlier;
}

void script_forget_dead(lua_State *lua, const struct model_event *event)
{
	struct tcmd_script *script = script_of(lua);

	lua_rawgeti(lua, LUA_REGISTRYINDEX, script->storage);
	vec_for_each(dead, &script->dead_tasks) {
		const struct task *task = *dead == event->task ? swap_leaving(lua, event) : *dead;

		if (task) {
			lua_pushnil(lua);
			lua_rawseti(lua, -2, task_index(task));
		}
	}
	lua_pop(lua, 1);
	script->dead_tasks.count = 0;
}

#endif
