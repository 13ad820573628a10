// SPDX-License-Identifier: MIT
/* The object that handlers receive. Its members are worked out only when they are read. */
#ifdef HAVE_LUA
#include "script/script.h"

enum member {
	MEMBER_TS = 1,
	MEMBER_ELAPSED,
	MEMBER_CPU,
	MEMBER_PID,
	MEMBER_TGID,
	MEMBER_PPID,
	MEMBER_NS_PID,
	MEMBER_CGROUP,
	MEMBER_COMM,
	MEMBER_NAME,
	MEMBER_SYSTEM,
	MEMBER_BUFFER,
	MEMBER_CONTEXT,
	MEMBER_SPAN,
	MEMBER_TEXT,
	MEMBER_SELF,
	MEMBER_FIELDS,
	MEMBER_STACK,
	MEMBER_USTACK,
	MEMBER_LIMIT,
};

static const char *const member_names[MEMBER_LIMIT] = {
	NULL,	  "ts",	    "elapsed", "cpu",	 "pid",	   "tgid",   "ppid",
	"ns_pid", "cgroup", "comm",    "name",	 "system", "buffer", "context",
	"span",	  "text",   "self",    "fields", "stack",  "ustack",
};

/* The userdata's user values. */
enum {
	SLOT_FIELDS = 1,
	SLOT_STACK,
	SLOT_USTACK,
	SLOT_SELF,
	SLOT_COUNT = SLOT_SELF
};

/* The upvalue of get_member(). */
#define MEMBERS lua_upvalueindex(1)

struct script_event *script_push_event(lua_State *lua, struct route *route,
				       const struct model_event *source)
{
	const struct tcmd_record *record = source->record;
	struct script_event *event =
		lua_newuserdatauv(lua, sizeof(*event) + record->size, SLOT_COUNT);

	event->record = *record;
	event->record.data = memcpy(event->payload, record->data, record->size);
	event->route = route;
	/* An event may outlive its task, so it holds the storage itself. */
	script_push_storage(lua, source);
	lua_setiuservalue(lua, -2, SLOT_SELF);
	event->tgid = source->task->tgid;
	event->ppid = source->task->ppid;
	event->ns_pid = source->task->ns_pid;
	event->cgroup = task_cgroup(source->task);
	lua_rawgeti(lua, LUA_REGISTRYINDEX, script_of(lua)->event_metatable);
	lua_setmetatable(lua, -2);
	return event;
}

void script_attach_stack(lua_State *lua, const struct model_event *stack)
{
	const struct tcmd_record *record = stack->record;
	const struct tcmd_field *field = stack->fields->of[ROLE_CALLER];
	bool is_user = stack->role == EVENT_ROLE_USER_STACK;

	if (field->type != TCMD_TYPE_STACK)
		return;

	struct field_span frames = field_stack(field, record->data, record->size);
	size_t count = field_count(field, frames);
	const struct tcmd_catalog *catalog = record->event->catalog;
	uint32_t process = (uint32_t)record_unsigned(record, stack->fields->of[ROLE_TGID]);

	lua_createtable(lua, (int)count, 0);
	for (size_t i = 0; i < count; i++) {
		uint64_t address = (uint64_t)field_element(field, frames, i);
		const char *name =
			is_user ? tcmd_catalog_user_symbol(catalog, process, address, NULL) : NULL;

		if (name)
			lua_pushstring(lua, name);
		else
			script_push_symbol(lua, is_user ? NULL : catalog, address, record->raw_ts);
		lua_rawseti(lua, -2, (lua_Integer)i + 1);
	}
	lua_setiuservalue(lua, -2, is_user ? SLOT_USTACK : SLOT_STACK);
}

static void push_fields(lua_State *lua, const struct script_event *event)
{
	if (lua_getiuservalue(lua, 1, SLOT_FIELDS) == LUA_TNIL) {
		script_push_fields(lua, event);
		lua_pushvalue(lua, -1);
		lua_setiuservalue(lua, 1, SLOT_FIELDS);
	}
}

static void push_span_edge(lua_State *lua, const struct script_event *event)
{
	static const char *const names[] = { [SPAN_EDGE_START] = "start", [SPAN_EDGE_END] = "end" };
	struct route *route = event->route;

	if (!route->knows_edge)
		route->edge = span_edge_of(event->record.event);
	route->knows_edge = true;
	lua_pushstring(lua, names[route->edge]);
}

static void push_text(lua_State *lua, const struct tcmd_record *record)
{
	struct field_span text = message_body(&script_of(lua)->messages, record);

	lua_pushlstring(lua, text.data, text.length);
}

static void push_pid(lua_State *lua, int32_t pid)
{
	pid ? lua_pushinteger(lua, pid) : lua_pushnil(lua);
}

/* An event's own field of such a name comes first. */
static bool yields_to_field(const struct script_event *event, enum member member)
{
	return member >= MEMBER_PPID && member <= MEMBER_CGROUP &&
	       tcmd_event_find_field(event->record.event, member_names[member]);
}

static void push_member(lua_State *lua, const struct script_event *event, enum member member)
{
	const struct tcmd_record *record = &event->record;

	switch (member) {
	case MEMBER_TS:
		return lua_pushinteger(lua, (lua_Integer)record->ts);
	case MEMBER_ELAPSED:
		return lua_pushinteger(lua, (lua_Integer)(record->ts - script_of(lua)->origin_ts));
	case MEMBER_CPU:
		return lua_pushinteger(lua, record->cpu);
	case MEMBER_PID:
		return lua_pushinteger(lua, record->pid);
	case MEMBER_TGID:
		return push_pid(lua, event->tgid);
	case MEMBER_PPID:
		return push_pid(lua, event->ppid);
	case MEMBER_NS_PID:
		return push_pid(lua, event->ns_pid);
	case MEMBER_CGROUP:
		return (void)lua_pushstring(lua, event->cgroup);
	case MEMBER_COMM:
		return (void)lua_pushstring(lua, record->comm);
	case MEMBER_NAME:
		return (void)lua_pushstring(lua, record->event->name);
	case MEMBER_SYSTEM:
		return (void)lua_pushstring(lua, record->event->system);
	case MEMBER_BUFFER:
		return (void)lua_pushstring(lua, record->buffer->name);
	case MEMBER_CONTEXT:
		return (void)lua_pushstring(lua,
					    context_level_names[context_level_of(record->flags)]);
	case MEMBER_SPAN:
		return push_span_edge(lua, event);
	case MEMBER_TEXT:
		return push_text(lua, record);
	case MEMBER_SELF:
		return (void)lua_getiuservalue(lua, 1, SLOT_SELF);
	case MEMBER_FIELDS:
		return push_fields(lua, event);
	default:
		return (void)lua_getiuservalue(lua, 1,
					       member == MEMBER_STACK ? SLOT_STACK : SLOT_USTACK);
	}
}

static int get_member(lua_State *lua)
{
	const struct script_event *event = lua_touserdata(lua, 1);

	lua_pushvalue(lua, 2);
	if (lua_rawget(lua, MEMBERS) == LUA_TNUMBER &&
	    !yields_to_field(event, (enum member)lua_tointeger(lua, -1))) {
		push_member(lua, event, (enum member)lua_tointeger(lua, -1));
	} else if (lua_getiuservalue(lua, 1, SLOT_FIELDS) != LUA_TNIL ||
		   lua_type(lua, 2) != LUA_TSTRING ||
		   !script_push_plain_field(lua, event, lua_tostring(lua, 2))) {
		/* ev.NAME is short for ev.fields.NAME, but that table is costly to make. */
		push_fields(lua, event);
		lua_pushvalue(lua, 2);
		lua_rawget(lua, -2);
	}
	return 1;
}

static int event_to_string(lua_State *lua)
{
	const struct script_event *event = lua_touserdata(lua, 1);

	lua_pushfstring(lua, "%s: ", event->record.event->name);
	push_text(lua, &event->record);
	lua_concat(lua, 2);
	return 1;
}

void script_open_events(lua_State *lua)
{
	luaL_newmetatable(lua, "event");
	lua_createtable(lua, 0, MEMBER_LIMIT);
	for (int member = MEMBER_TS; member < MEMBER_LIMIT; member++) {
		lua_pushinteger(lua, member);
		lua_setfield(lua, -2, member_names[member]);
	}
	lua_pushcclosure(lua, get_member, 1);
	lua_setfield(lua, -2, "__index");
	lua_pushcfunction(lua, event_to_string);
	lua_setfield(lua, -2, "__tostring");
	/* Hidden, since its functions trust their first argument. */
	lua_pushliteral(lua, "event");
	lua_setfield(lua, -2, "__metatable");
	script_of(lua)->event_metatable = luaL_ref(lua, LUA_REGISTRYINDEX);
}

#endif
