// SPDX-License-Identifier: MIT
/* Loading a script, and the boundary between Lua's errors and ours. */
#ifdef HAVE_LUA
#include "script/script.h"

#include <lualib.h>

#include "base/embed.h"
#include "base/opts.h"

EMBED_TEXT(script_prelude, "lib/tracecmd/script/prelude.lua");

#define PRELUDE_NAME "trace"

struct load_request {
	const char *path;
	const char *const *args;
	const char *code;
};

/* Whether @message begins with FILE:LINE of the running function @frame. */
static bool is_located(const char *message, const lua_Debug *frame)
{
	return str_has_prefix(message, frame->short_src) &&
	       message[strlen(frame->short_src)] == ':';
}

/* Makes every error name a line of the user's, even one that arose in the prelude or in C. */
static int locate_error(lua_State *lua)
{
	const char *message = luaL_tolstring(lua, 1, NULL);
	lua_Debug frame;

	if (str_has_prefix(message, PRELUDE_NAME ":") && strchr(message, ' '))
		message = strchr(message, ' ') + 1;
	for (int level = 1; lua_getstack(lua, level, &frame); level++) {
		lua_getinfo(lua, "Sl", &frame);
		if (frame.source[0] == '@' && is_located(message, &frame))
			return 1;
	}
	for (int level = 1; lua_getstack(lua, level, &frame); level++) {
		lua_getinfo(lua, "Sl", &frame);
		if (frame.source[0] == '@') {
			lua_pushfstring(lua, "%s:%d: %s", frame.short_src, frame.currentline,
					message);
			break;
		}
	}
	return 1;
}

struct tcmd_error *script_protect(struct tcmd_script *script, lua_CFunction function,
				  void *argument)
{
	lua_State *lua = script->lua;
	struct tcmd_error *err = NULL;

	lua_pushcfunction(lua, locate_error);
	lua_pushcfunction(lua, function);
	lua_pushlightuserdata(lua, argument);
	if (lua_pcall(lua, 1, 0, 1) != LUA_OK && !script->exited)
		err = error_new(OTHER, "%s", lua_tostring(lua, -1) ?: "the script failed");
	lua_settop(lua, 0);
	return err;
}

void script_push_hook(lua_State *lua, const char *name)
{
	lua_rawgeti(lua, LUA_REGISTRYINDEX, script_of(lua)->hooks);
	lua_getfield(lua, -1, name);
	lua_remove(lua, -2);
}

/* Sets the global "arg" as the stand-alone interpreter does, and pushes the arguments. */
static int push_arguments(lua_State *lua, const struct load_request *request)
{
	int count = 0;

	lua_newtable(lua);
	lua_pushstring(lua, request->path);
	lua_rawseti(lua, -2, 0);
	for (; request->args && request->args[count]; count++) {
		luaL_checkstack(lua, 2, "too many arguments");
		lua_pushstring(lua, request->args[count]);
		lua_pushvalue(lua, -1);
		lua_rawseti(lua, -3, count + 1);
		lua_insert(lua, -2);
	}
	lua_setglobal(lua, "arg");
	return count;
}

static int load(lua_State *lua)
{
	const struct load_request *request = lua_touserdata(lua, 1);

	luaL_openlibs(lua);
	script_wrap_files(lua);
	/* Events die young. */
	lua_gc(lua, LUA_GCGEN, 0, 0);
	/* While a script's data grows, Lua falls back on this: a fifth of garbage, not as much again. */
	lua_gc(lua, LUA_GCSETPAUSE, 120);
	script_open_events(lua);
	lua_newtable(lua);
	script_of(lua)->storage = luaL_ref(lua, LUA_REGISTRYINDEX);
	if (luaL_loadbuffer(lua, script_prelude, strlen(script_prelude), "=" PRELUDE_NAME))
		return lua_error(lua);
	script_open_library(lua);
	lua_call(lua, 1, 1);
	script_of(lua)->hooks = luaL_ref(lua, LUA_REGISTRYINDEX);

	if (request->code ? luaL_loadbufferx(lua, request->code, strlen(request->code),
					     "=(command line)", "t") :
			    luaL_loadfilex(lua, request->path, "t"))
		return lua_error(lua);
	lua_call(lua, push_arguments(lua, request), 0);
	return 0;
}

DEFINE_CLEANUP(struct tcmd_script *, tcmd_script_destroy)

struct tcmd_error *tcmd_script_load(const char *path, const struct tcmd_script_opts *given,
				    struct tcmd_script **ret)
{
	struct tcmd_script_opts opts;
	uid_t real_user, effective_user, saved_user;
	gid_t real_group, effective_group, saved_group;

	TRY(OPTS_LOAD(&opts, given));
	if (getresuid(&real_user, &effective_user, &saved_user) ||
	    getresgid(&real_group, &effective_group, &saved_group) || real_user != saved_user ||
	    real_user != effective_user || real_group != saved_group ||
	    real_group != effective_group)
		return error_new(PERMISSION, "scripts do not run with borrowed rights");

	cleanup_with(tcmd_script_destroy) struct tcmd_script *script = calloc(1, sizeof(*script));

	if (!script || !(script->lua = luaL_newstate()))
		return error_nomem();
	*(struct tcmd_script **)lua_getextraspace(script->lua) = script;
	script->observer = opts.observer;
	TRY(script_protect(script, load, &(struct load_request){ path, opts.args, opts.code }));
	TRY(script_flush_files(script));
	*ret = take_ptr(script);
	return NULL;
}

void tcmd_script_destroy(struct tcmd_script *script)
{
	if (!script)
		return;
	if (script->lua)
		lua_close(script->lua);
	vec_deinit(&script->outputs);
	tcmd_error_destroy(script->write_error);
	script_free_routes(script);
	vec_for_each(handler, &script->handlers) {
		free((char *)handler->request.name);
		free(handler->expression);
		free(handler->description);
	}
	vec_deinit(&script->handlers);
	vec_deinit(&script->dead_tasks);
	map_deinit(&script->leaving);
	message_decoder_deinit(&script->messages);
	buf_deinit(&script->scratch);
	free(script);
}

const struct tcmd_script_request *tcmd_script_request(const struct tcmd_script *script,
						      size_t index)
{
	return index < script->handlers.count ? &script->handlers.items[index].request : NULL;
}

bool tcmd_script_exited(const struct tcmd_script *script, int *status)
{
	*status = script->exit_status;
	return script->exited;
}

static void raise_interrupt(lua_State *lua, lua_Debug *frame)
{
	luaL_error(lua, "interrupted");
}

void tcmd_script_interrupt(struct tcmd_script *script)
{
	/* The one Lua call that is safe at any moment. */
	lua_sethook(script->lua, raise_interrupt, LUA_MASKCOUNT, 1);
}

#endif
