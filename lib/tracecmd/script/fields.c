// SPDX-License-Identifier: MIT
/* A record's fields as Lua values. */
#ifdef HAVE_LUA
#include "event/arguments.h"
#include "event/symbols.h"
#include "script/script.h"

void script_push_symbol(lua_State *lua, const struct tcmd_catalog *catalog, uint64_t address,
			uint64_t raw_ts)
{
	struct symbol symbol;
	char text[32];

	if (catalog && symbols_find_at(catalog_symbols(catalog), address, raw_ts, &symbol)) {
		lua_pushlstring(lua, symbol.name, symbol.name_length);
	} else {
		snprintf(text, sizeof(text), "0x%llx", (unsigned long long)address);
		lua_pushstring(lua, text);
	}
}

static void push_span(lua_State *lua, struct field_span span)
{
	lua_pushlstring(lua, span.data, span.length);
}

static void push_array(lua_State *lua, const struct tcmd_field *field,
		       const struct tcmd_record *record)
{
	struct field_span span = field_elements(field, record->data, record->size);
	size_t count = field->type == TCMD_TYPE_BYTES ? span.length : field_count(field, span);

	lua_createtable(lua, (int)count, 0);
	for (size_t i = 0; i < count; i++) {
		if (field->type == TCMD_TYPE_STRING_ARRAY)
			push_span(lua, field_string_element(field, record->data, record->size, i));
		else if (field->type == TCMD_TYPE_BYTES)
			lua_pushinteger(lua, (uint8_t)span.data[i]);
		else
			lua_pushinteger(lua, field_element(field, span, i));
		lua_rawseti(lua, -2, (lua_Integer)i + 1);
	}
}

/* Each open array or structure is a table on Lua's stack, above the key that it will go under. */
static void push_item(void *context, const struct typed_item *item)
{
	lua_State *lua = context;

	if (item->kind == TYPED_ARRAY_END || item->kind == TYPED_STRUCT_END)
		return lua_rawset(lua, -3);
	luaL_checkstack(lua, 2, NULL);
	if (item->name)
		lua_pushstring(lua, item->name);
	else
		lua_pushinteger(lua, (lua_Integer)item->index + 1);

	if (item->kind == TYPED_ARRAY || item->kind == TYPED_STRUCT)
		return lua_newtable(lua);
	if (item->kind == TYPED_STRING)
		push_span(lua, item->string);
	else if (item->kind == TYPED_FLOAT)
		lua_pushnumber(lua, item->f);
	else if (item->kind == TYPED_NOTHING)
		lua_pushboolean(lua, false);
	else
		lua_pushinteger(lua, item->i);
	lua_rawset(lua, -3);
}

static void push_capture(lua_State *lua, const struct script_event *event,
			 const struct tcmd_field *field)
{
	lua_newtable(lua);
	typed_event_walk(event->route->typed, field, event->record.data, event->record.size,
			 push_item, lua);
	lua_rawgeti(lua, -1, 1);
	lua_remove(lua, -2);
}

static void push_field(lua_State *lua, const struct tcmd_field *field,
		       const struct tcmd_record *record)
{
	if (!field_fits(field, record->size))
		lua_pushnil(lua);
	else if (!field_has_value(field, record->data, record->size))
		lua_pushboolean(lua, false);
	else if (field_is_number(field))
		lua_pushinteger(lua, field_number(field, record->data, record->size));
	else if (field->type == TCMD_TYPE_STRING)
		push_span(lua, message_field_text(field, record));
	else
		push_array(lua, field, record);
}

static void set_arguments(lua_State *lua, const struct tcmd_record *record)
{
	struct tcmd_argument arguments[TCMD_MAX_ARGUMENTS];
	int count = tcmd_event_arguments(record->event, record->data, record->size, arguments);

	if (count < 0)
		return;
	lua_createtable(lua, 0, count);
	for (int i = 0; i < count; i++) {
		lua_pushinteger(lua, arguments[i].value.i);
		lua_setfield(lua, -2, arguments[i].name);
	}
	lua_setfield(lua, -2, ARGUMENTS_NAME);
}

bool script_push_plain_field(lua_State *lua, const struct script_event *event, const char *name)
{
	const struct event_layout *layout = event_layout(event->record.event);

	if (str_equal(name, ARGUMENTS_NAME) || str_equal(name, "message"))
		return false;
	for (unsigned int i = layout->field_count; i-- > layout->common_count;) {
		const struct tcmd_field *field = &layout->fields[i];

		if (*field->name != *name || !str_equal(field->name, name))
			continue;
		if ((!field_is_number(field) && field->type != TCMD_TYPE_STRING) ||
		    typed_event_captures(event->route->typed, field))
			return false;
		push_field(lua, field, &event->record);
		return true;
	}
	return false;
}

void script_push_fields(lua_State *lua, const struct script_event *event)
{
	const struct tcmd_record *record = &event->record;
	const struct event_layout *layout = event_layout(record->event);

	lua_createtable(lua, 0, (int)(layout->field_count - layout->common_count));
	for (unsigned int i = layout->common_count; i < layout->field_count; i++) {
		if (typed_event_captures(event->route->typed, &layout->fields[i]))
			push_capture(lua, event, &layout->fields[i]);
		else
			push_field(lua, &layout->fields[i], record);
		lua_setfield(lua, -2, layout->fields[i].name);
	}
	set_arguments(lua, record);
	if (event_has_message(record->event)) {
		push_span(lua, message_decode(&script_of(lua)->messages, record));
		lua_setfield(lua, -2, "message");
	}
}

#endif
