/* SPDX-License-Identifier: MIT */
/*
 * The inside of a script. All that touches Lua runs in a protected call, so a
 * failure anywhere raises a Lua error, and whatever is allocated belongs to the
 * script or to Lua, never to a C frame.
 */
#ifndef SCRIPT_SCRIPT_H
#define SCRIPT_SCRIPT_H

#include <lauxlib.h>
#include <lua.h>

#include "analyze/catalogs.h"
#include "base/map.h"
#include "event/span_edges.h"
#include "event/typed.h"
#include "model/model.h"
#include "print/message.h"
#include "private/script.h"

struct handler {
	struct tcmd_script_request request; /* its name is ours to free */
	char *expression; /* a filter, or NULL */
	char *description; /* of a probe that the trace lacks as written: its first word */
	char origin[LUA_IDSIZE + 16]; /* FILE:LINE of the call to trace.on() */
	int function; /* a reference in the registry */
};

struct bound_handler {
	int function;
	const struct filter_matcher *matcher; /* NULL for all records */
};

/* What the script does with one type of event. */
struct route {
	VEC(struct bound_handler) handlers;
	struct typed_event *typed; /* NULL for most */
	bool knows_edge;
	enum span_edge edge;
};

struct script_trace {
	const struct tcmd_catalog *catalog;
	struct route *routes; /* by the event's index */
};

/* A file that the script has made, and has yet to close. */
struct script_output {
	FILE *stream;
	char *path;
};

struct tcmd_script {
	lua_State *lua;
	const struct tcmd_observer *observer;
	int hooks; /* a reference to the table that prelude.lua returns */
	int event_metatable;
	int storage; /* a reference to the tables of ev.self, by task */
	VEC(struct handler) handlers;
	VEC(struct script_output) outputs;
	struct tcmd_error *write_error; /* the first, of one of those */
	bool exited;
	int exit_status;

	/* From tcmd_script_run() on. */
	struct tcmd_cursor *cursor;
	bool is_live;
	const struct tcmd_buffer *buffer; /* of the event whose handlers run, or NULL */
	struct catalog_list catalogs;
	struct script_trace *traces; /* one for each catalog */
	VEC(struct filter_matcher *) matchers;
	struct model *model; /* while events are read */
	VEC(const struct task *) dead_tasks; /* whose storage is yet to be let go */
	struct map leaving; /* by machine and CPU: the dead task that may still log events there */
	struct message_decoder messages;
	struct buf scratch;
	bool has_origin;
	uint64_t origin_ts; /* the time that counts as the start */
	uint64_t now; /* since the start */
	uint64_t next_tick; /* likewise; UINT64_MAX if there is none */
};

static inline struct tcmd_script *script_of(lua_State *lua)
{
	return *(struct tcmd_script **)lua_getextraspace(lua);
}

/* Calls @function with @argument as a light userdata. trace.exit() is not an error. */
struct tcmd_error *script_protect(struct tcmd_script *script, lua_CFunction function,
				  void *argument);

/* Raises @err, if there is one, as a Lua error, and destroys it. */
static inline void script_check(lua_State *lua, struct tcmd_error *err)
{
	if (!err)
		return;
	lua_pushstring(lua, tcmd_error_message(err));
	tcmd_error_destroy(err);
	lua_error(lua);
}

/* Pushes one of the prelude's hooks. */
void script_push_hook(lua_State *lua, const char *name);

/* library.c: pushes the table "trace", with its C functions. */
void script_open_library(lua_State *lua);

/* files.c: replaces io.open() and io.output(). */
void script_wrap_files(lua_State *lua);
/* Fails if any write to a file that the script made has failed. */
struct tcmd_error *script_flush_files(struct tcmd_script *script);

/* routes.c */
struct tcmd_error *script_route_events(struct tcmd_script *script);
void script_free_routes(struct tcmd_script *script);

/* tasks.c */
/* Pushes the ev.self of the task that made @event. */
void script_push_storage(lua_State *lua, const struct model_event *event);
/* Frees the storage of script->dead_tasks, once @event has taken its own. */
void script_forget_dead(lua_State *lua, const struct model_event *event);
/* For a live @event that shows a birth. */
void script_inherit_process(const struct model_event *event);

/* event.c: what a handler receives, a userdata that holds a copy of its record. */
struct script_event {
	struct tcmd_record record;
	struct route *route;
	int32_t tgid, ppid, ns_pid;
	const char *cgroup; /* lives as long as the model */
	char payload[];
};

void script_open_events(lua_State *lua);
struct script_event *script_push_event(lua_State *lua, struct route *route,
				       const struct model_event *source);
/* Gives the event at the top of the stack the frames of the record @stack. */
void script_attach_stack(lua_State *lua, const struct model_event *stack);

/* fields.c */
void script_push_fields(lua_State *lua, const struct script_event *event);
/* Pushes what that table would have under @name. Return: false, unless it is a number or text. */
bool script_push_plain_field(lua_State *lua, const struct script_event *event, const char *name);
/* The function at @address at the time @raw_ts, or the address in hex. */
void script_push_symbol(lua_State *lua, const struct tcmd_catalog *catalog, uint64_t address,
			uint64_t raw_ts);

#endif
