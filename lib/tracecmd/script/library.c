// SPDX-License-Identifier: MIT
/* The functions of the table "trace" that need C. prelude.lua adds the rest. */
#ifdef HAVE_LUA

#include "event/flag_names.h"
#include "event/symbols.h"
#include "private/cursor.h"
#include "private/parse.h"
#include "script/script.h"

static bool names_probe(const char *name)
{
	static const char *const providers[] = { "tracepoint:", "syscall:", "kprobe:",
						 "uprobe:",	"usdt:",    "profile:" };

	for (size_t i = 0; i < ARRAY_SIZE(providers); i++) {
		if (str_has_prefix(name, providers[i]))
			return true;
	}
	return false;
}

/* register(name, function, filter, stack, ustack), which trace.on() wraps. */
static int register_handler(lua_State *lua)
{
	struct tcmd_script *script = script_of(lua);
	const char *name = luaL_checkstring(lua, 1), *expression = luaL_optstring(lua, 3, NULL);

	if (script->cursor)
		return luaL_error(lua, "trace.on() must be called before the trace starts");
	if (names_probe(name) && (lua_toboolean(lua, 4) || lua_toboolean(lua, 5)))
		return luaL_error(lua, "a probe asks for stacks itself, as in '%s stack'", name);
	lua_pushvalue(lua, 2);

	int function = luaL_ref(lua, LUA_REGISTRYINDEX);
	struct handler *handler = vec_add(&script->handlers);

	if (handler)
		*handler = (struct handler){
			.request = { .name = strdup(name),
				     .is_probe = names_probe(name),
				     .kernel_stack = lua_toboolean(lua, 4),
				     .user_stack = lua_toboolean(lua, 5) },
			.expression = expression ? strdup(expression) : NULL,
			.function = function,
		};
	if (!handler || !handler->request.name || (expression && !handler->expression)) {
		script->handlers.count -= handler != NULL;
		script_check(lua, error_nomem());
		return 0;
	}
	luaL_where(lua, 2);

	const char *where = lua_tostring(lua, -1);

	/* Less the ":" that ends it. */
	snprintf(handler->origin, sizeof(handler->origin), "%.*s", (int)strlen(where) - 2, where);
	return 0;
}

/* The error only unwinds the script; script_protect() knows it for what it is. */
static int trace_exit(lua_State *lua)
{
	struct tcmd_script *script = script_of(lua);
	lua_Integer status =
		lua_isboolean(lua, 1) ? !lua_toboolean(lua, 1) : luaL_optinteger(lua, 1, 0);

	luaL_argcheck(lua, status >= 0 && status <= 255, 1,
		      "an exit status lies between 0 and 255");
	script->exited = true;
	script->exit_status = (int)status;
	return luaL_error(lua, "exit");
}

static int trace_elapsed(lua_State *lua)
{
	lua_pushinteger(lua, (lua_Integer)script_of(lua)->now);
	return 1;
}

static int trace_duration(lua_State *lua)
{
	uint64_t ns = 0;

	script_check(lua, tcmd_parse_duration(luaL_checkstring(lua, 1), NS_PER_S, &ns));
	lua_pushinteger(lua, (lua_Integer)ns);
	return 1;
}

static int set_next_tick(lua_State *lua)
{
	script_of(lua)->next_tick = (uint64_t)luaL_checkinteger(lua, 1);
	return 0;
}

static const struct tcmd_catalog *current_catalog(lua_State *lua)
{
	const struct tcmd_script *script = script_of(lua);

	if (!script->catalogs.all.count)
		luaL_error(lua, "symbols are not known before the trace starts");
	return script->buffer ? tcmd_buffer_catalog(script->buffer) : script->catalogs.all.items[0];
}

static int trace_symbol(lua_State *lua)
{
	uint64_t address = (uint64_t)luaL_checkinteger(lua, 1);
	struct symbol symbol = { .address = address };

	script_push_symbol(lua, current_catalog(lua), address, SYMBOLS_ANY_TIME);
	symbols_find(catalog_symbols(current_catalog(lua)), address, &symbol);
	lua_pushinteger(lua, (lua_Integer)(address - symbol.address));
	return 2;
}

static int trace_address(lua_State *lua)
{
	struct symbol symbol;

	if (symbols_find_name(catalog_symbols(current_catalog(lua)), luaL_checkstring(lua, 1),
			      &symbol))
		lua_pushinteger(lua, (lua_Integer)symbol.address);
	else
		lua_pushnil(lua);
	return 1;
}

static int trace_comm(lua_State *lua)
{
	const struct tcmd_buffer *buffer = script_of(lua)->buffer;
	struct tcmd_cursor *cursor = script_of(lua)->cursor;
	int32_t pid = (int32_t)luaL_checkinteger(lua, 1);

	lua_pushstring(
		lua, cursor ?
			     tcmd_cursor_comm(
				     cursor,
				     buffer ?: tcmd_reader_buffer(tcmd_cursor_reader(cursor, 0), 0),
				     pid) :
			     "<...>");
	return 1;
}

/* flag_table(name): a list of {name, value, mask}, and whether it is an enumeration. */
static int flag_table(lua_State *lua)
{
	struct tcmd_nearest nearest = { .wanted = luaL_checkstring(lua, 1) };
	const struct flag_table *table = flag_names_find(nearest.wanted);

	if (!table) {
		for (size_t i = 0; (table = flag_names_at(i)); i++)
			tcmd_nearest_offer(&nearest, table->name);
		return luaL_error(lua, "there is no table of names called '%s'%s", nearest.wanted,
				  tcmd_nearest_hint(&nearest));
	}
	lua_createtable(lua, (int)table->count, 0);
	for (size_t i = 0; i < table->count; i++) {
		lua_createtable(lua, 0, 3);
		lua_pushstring(lua, table->names[i].name);
		lua_setfield(lua, -2, "name");
		lua_pushinteger(lua, (lua_Integer)table->names[i].value);
		lua_setfield(lua, -2, "value");
		lua_pushinteger(lua, (lua_Integer)table->names[i].mask);
		lua_setfield(lua, -2, "mask");
		lua_rawseti(lua, -2, (lua_Integer)i + 1);
	}
	lua_pushboolean(lua, table->exclusive);
	return 2;
}

static int trace_errno(lua_State *lua)
{
	lua_Integer value = luaL_checkinteger(lua, 1);
	const char *name = flag_names_errno(value < 0 ? -(uint64_t)value : (uint64_t)value);

	if (name)
		lua_pushstring(lua, name);
	else
		lua_pushfstring(lua, "%I", value);
	return 1;
}

void script_open_library(lua_State *lua)
{
	static const luaL_Reg functions[] = {
		{ "register", register_handler },
		{ "set_next_tick", set_next_tick },
		{ "flag_table", flag_table },
		{ "errno", trace_errno },
		{ "exit", trace_exit },
		{ "elapsed", trace_elapsed },
		{ "duration", trace_duration },
		{ "symbol", trace_symbol },
		{ "address", trace_address },
		{ "comm", trace_comm },
		{},
	};

	script_of(lua)->next_tick = UINT64_MAX;
	luaL_newlib(lua, functions);
}

#endif
