// SPDX-License-Identifier: MIT
/* Has the files that a script writes made by the rules of every output. */
#ifdef HAVE_LUA
#include <fcntl.h>
#include <lualib.h>
#include <stdio.h>

#include "base/staged.h"
#include "script/script.h"

/* The file gets its name at once, since a script may read it back or never close it. */
static struct tcmd_error *create(const char *path, const struct tcmd_observer *observer,
				 int *ret_fd)
{
	const struct tcmd_file_opts opts = { .size = sizeof(opts), .observer = observer };
	cleanup_with(tcmd_file_close) struct tcmd_file *file = NULL;

	TRY(tcmd_file_create(path, &opts, &file));
	*ret_fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	if (*ret_fd < 0)
		return error_from_errno(errno, "cannot write %s", path);
	return tcmd_file_commit(file);
}

static struct tcmd_error *open_stream(struct tcmd_script *script, const char *path,
				      const char *mode, FILE **ret)
{
	cleanup_free char *name = strdup(path);
	cleanup_close int fd = -1;

	if (!name || !vec_reserve(&script->outputs, script->outputs.count + 1))
		return error_nomem();
	TRY(create(path, script->observer, &fd));
	*ret = fdopen(fd, mode);
	if (!*ret)
		return error_from_errno(errno, "cannot write %s", path);
	fd = -1; /* the stream closes it */
	script->outputs.items[script->outputs.count++] =
		(struct script_output){ *ret, take_ptr(name) };
	return NULL;
}

/* Scripts seldom check a write, so one that failed fails the run. Return: false, with errno. */
static bool flush_output(struct tcmd_script *script, const struct script_output *output)
{
	int errnum = fflush(output->stream) ? errno : 0;

	if (!errnum && !ferror(output->stream))
		return true;
	if (!script->write_error)
		script->write_error =
			errnum ? error_from_errno(errnum, "cannot write %s", output->path) :
				 error_new(OS, "cannot write all of %s; is there room for it?",
					   output->path);
	errno = errnum ?: EIO;
	return false;
}

struct tcmd_error *script_flush_files(struct tcmd_script *script)
{
	vec_for_each(output, &script->outputs)
		flush_output(script, output);
	return take_ptr(script->write_error);
}

static int close_stream(lua_State *lua)
{
	const luaL_Stream *stream = luaL_checkudata(lua, 1, LUA_FILEHANDLE);
	struct tcmd_script *script = script_of(lua);
	struct script_output *output = script->outputs.items;

	while (output->stream != stream->f)
		output++;

	bool is_whole = flush_output(script, output);

	free(output->path);
	*output = script->outputs.items[--script->outputs.count];
	return luaL_fileresult(lua, fclose(stream->f) == 0 && is_whole, NULL);
}

static bool makes_file(const char *path, const char *mode)
{
	const char *rest = *mode ? mode + 1 + (mode[1] == '+') : mode;

	/* Lua's own function refuses a bad mode. */
	if (rest[strspn(rest, "b")])
		return false;
	return *mode == 'w' || (*mode == 'a' && access(path, F_OK));
}

/* Calls Lua's own function, which is the upvalue. */
static int pass_on(lua_State *lua)
{
	lua_pushvalue(lua, lua_upvalueindex(1));
	lua_insert(lua, 1);
	lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
	return lua_gettop(lua);
}

/* Pushes a file, or else nil, a message and an errno. */
static int push_new_file(lua_State *lua, const char *path, const char *mode)
{
	luaL_Stream *stream = lua_newuserdatauv(lua, sizeof(*stream), 0);

	*stream = (luaL_Stream){};
	luaL_setmetatable(lua, LUA_FILEHANDLE);

	struct tcmd_error *err = open_stream(script_of(lua), path, mode, &stream->f);

	if (!err) {
		stream->closef = close_stream;
		return 1;
	}
	lua_pushnil(lua);
	lua_pushstring(lua, tcmd_error_message(err));
	lua_pushinteger(lua, tcmd_error_errno(err) ?: EPERM);
	tcmd_error_destroy(err);
	return 3;
}

static int io_open(lua_State *lua)
{
	const char *path = luaL_checkstring(lua, 1), *mode = luaL_optstring(lua, 2, "r");

	return makes_file(path, mode) ? push_new_file(lua, path, mode) : pass_on(lua);
}

static int io_output(lua_State *lua)
{
	if (lua_isstring(lua, 1)) {
		if (push_new_file(lua, lua_tostring(lua, 1), "w") != 1)
			return luaL_error(lua, "%s", lua_tostring(lua, -2));
		lua_replace(lua, 1);
	}
	return pass_on(lua);
}

static void wrap(lua_State *lua, const char *name, lua_CFunction function)
{
	lua_getfield(lua, -1, name);
	lua_pushcclosure(lua, function, 1);
	lua_setfield(lua, -2, name);
}

void script_wrap_files(lua_State *lua)
{
	lua_getglobal(lua, LUA_IOLIBNAME);
	wrap(lua, "open", io_open);
	wrap(lua, "output", io_output);
	lua_pop(lua, 1);
}

#endif
