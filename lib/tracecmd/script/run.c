// SPDX-License-Identifier: MIT
/*
 * The event loop. A stack trace is a record of its own that follows its event,
 * perhaps after records of other CPUs, so each event waits in a queue until the
 * model says that no stack can come for it.
 */
#ifdef HAVE_LUA
#include "expr/match.h"
#include "private/cursor.h"
#include "script/script.h"

#define QUEUE_SLOTS 1024
#define STACK_WAIT_NS (100 * NS_PER_MS)
#define MIN_IDLE_WAIT_MS 100
#define MAX_IDLE_WAIT_MS 60000

/* Where the table that keeps the queued events alive is on Lua's stack. */
#define ANCHORS 2

struct waiting_event {
	struct script_event *event;
	bool awaits_stack;
};

struct loop {
	lua_State *lua;
	struct tcmd_script *script;
	struct waiting_event queue[QUEUE_SLOTS];
	uintptr_t head, tail; /* positions, which are the tags of their events in the model */
	bool read_all;
};

static void run_ticks(struct loop *loop, uint64_t now)
{
	struct tcmd_script *script = loop->script;

	while (script->next_tick <= now && !script->exited) {
		script->now = MAX(script->now, script->next_tick);
		script_push_hook(loop->lua, "tick");
		lua_pushinteger(loop->lua, (lua_Integer)now);
		lua_call(loop->lua, 1, 0);
	}
}

/* Moves the script's clock on, and runs the ticks that fall due. */
static inline void advance(struct loop *loop, uint64_t now)
{
	if (unlikely(loop->script->next_tick <= now))
		run_ticks(loop, now);
	loop->script->now = MAX(loop->script->now, now);
}

static inline void advance_to_ts(struct loop *loop, uint64_t ts)
{
	if (ts > loop->script->origin_ts)
		advance(loop, MIN(ts - loop->script->origin_ts, INT64_MAX / 2));
}

static void dispatch_first(struct loop *loop)
{
	lua_State *lua = loop->lua;
	lua_Integer slot = (lua_Integer)(loop->head++ % QUEUE_SLOTS);
	const struct script_event *event = loop->queue[slot].event;

	advance_to_ts(loop, event->record.ts);
	loop->script->buffer = event->record.buffer;
	vec_for_each(handler, &event->route->handlers) {
		if (loop->script->exited ||
		    (handler->matcher &&
		     filter_match(handler->matcher, &event->record) != FILTER_PASS))
			continue;
		lua_rawgeti(lua, LUA_REGISTRYINDEX, handler->function);
		lua_rawgeti(lua, ANCHORS, slot + 1);
		lua_call(lua, 1, 0);
	}
	loop->script->buffer = NULL;
	lua_pushboolean(lua, false);
	lua_rawseti(lua, ANCHORS, slot + 1);
}

static void dispatch_all(struct loop *loop)
{
	while (loop->head != loop->tail)
		dispatch_first(loop);
}

static bool first_is_ready(const struct loop *loop, uint64_t ts)
{
	const struct waiting_event *first = &loop->queue[loop->head % QUEUE_SLOTS];

	return !first->awaits_stack || loop->tail - loop->head == QUEUE_SLOTS ||
	       (int64_t)(ts - first->event->record.ts) > (int64_t)STACK_WAIT_NS;
}

static bool is_queued(const struct loop *loop, const void *tag)
{
	return tag && (uintptr_t)tag - loop->head < loop->tail - loop->head;
}

static void stop_waiting(void *context, void *tag)
{
	struct loop *loop = context;

	if (is_queued(loop, tag))
		loop->queue[(uintptr_t)tag % QUEUE_SLOTS].awaits_stack = false;
}

static void note_death(void *context, const struct task *task)
{
	struct tcmd_script *script = ((struct loop *)context)->script;

	if (task->has_died && !vec_push(&script->dead_tasks, task))
		model_fail(script->model);
}

static void take_event(struct loop *loop, const struct model_event *event)
{
	struct tcmd_script *script = loop->script;
	unsigned int trace = catalog_list_index(&script->catalogs, event->record);
	struct route *route = &script->traces[trace].routes[event->record->event->index];

	if (unlikely(event->role == EVENT_ROLE_FORK) && script->is_live)
		script_inherit_process(event);
	if (!route->handlers.count)
		return;

	struct waiting_event *waiting = &loop->queue[loop->tail % QUEUE_SLOTS];

	waiting->event = script_push_event(loop->lua, route, event);
	waiting->awaits_stack = model_tag_event(script->model, (void *)loop->tail);
	lua_rawseti(loop->lua, ANCHORS, (lua_Integer)(loop->tail++ % QUEUE_SLOTS) + 1);
}

static void take_stack(struct loop *loop, const struct model_event *event)
{
	lua_rawgeti(loop->lua, ANCHORS,
		    (lua_Integer)((uintptr_t)event->owner_tag % QUEUE_SLOTS) + 1);
	script_attach_stack(loop->lua, event);
	lua_pop(loop->lua, 1);
}

static void take_loss(struct loop *loop, const struct tcmd_record *record)
{
	dispatch_all(loop);
	advance_to_ts(loop, record->ts);
	script_push_hook(loop->lua, "lost");
	lua_pushinteger(loop->lua, record->cpu);
	if (record->lost > 0)
		lua_pushinteger(loop->lua, record->lost);
	else
		lua_pushnil(loop->lua);
	lua_call(loop->lua, 2, 0);
}

static void take(struct loop *loop, const struct model_event *event)
{
	const struct tcmd_record *record = event->record;
	struct tcmd_script *script = loop->script;

	if (unlikely(!script->has_origin)) {
		script->origin_ts = record->ts - MIN(script->now, record->ts);
		script->has_origin = true;
	}
	if (record->kind != TCMD_RECORD_EVENT)
		take_loss(loop, record);
	else if (record->event)
		take_event(loop, event);

	while (loop->head != loop->tail && first_is_ready(loop, record->ts))
		dispatch_first(loop);
	if (loop->head == loop->tail)
		advance_to_ts(loop, record->ts);
}

/* Without an event only a queued one or a tick needs the script, and a stop ends any wait. */
static unsigned int idle_wait_ms(const struct loop *loop)
{
	const struct tcmd_script *script = loop->script;

	if (loop->head != loop->tail || script->next_tick <= script->now)
		return MIN_IDLE_WAIT_MS;

	uint64_t until_tick_ms = (script->next_tick - script->now) / NS_PER_MS + 1;

	return (unsigned int)MIN(MAX(until_tick_ms, MIN_IDLE_WAIT_MS), MAX_IDLE_WAIT_MS);
}

/* While a live trace is quiet, its time is taken to pass as the wall clock's does. */
static void await_record(struct loop *loop)
{
	struct tcmd_script *script = loop->script;

	if (tcmd_cursor_wait(script->cursor, 0))
		return;
	fflush(stdout);

	uint64_t quiet_from = clock_ns(CLOCK_MONOTONIC), now = UINT64_MAX;

	while (!script->exited && !tcmd_cursor_wait(script->cursor, idle_wait_ms(loop))) {
		dispatch_all(loop);
		now = MIN(now, script->now);
		advance(loop, now + clock_ns(CLOCK_MONOTONIC) - quiet_from);
		fflush(stdout);
	}
}

static int run_events(lua_State *lua)
{
	struct loop *loop = lua_touserdata(lua, 1);
	struct tcmd_script *script = loop->script;
	uint64_t last_ts = 0;

	lua_createtable(lua, QUEUE_SLOTS, 0);
	script_push_hook(lua, "start");
	lua_call(lua, 0, 0);
	while (!script->exited && !ferror_unlocked(stdout)) {
		if (script->is_live)
			await_record(loop);

		const struct model_event *event = script->exited ? NULL : model_next(script->model);

		if (!event) {
			loop->read_all = !script->exited;
			break;
		}
		if (unlikely(is_queued(loop, event->owner_tag)))
			take_stack(loop, event);
		if (event->is_wanted) {
			last_ts = event->record->ts;
			take(loop, event);
		}
		if (unlikely(script->dead_tasks.count))
			script_forget_dead(lua, event);
	}
	script_check(lua, model_error(script->model));
	dispatch_all(loop);
	advance_to_ts(loop, last_ts);
	return 0;
}

static int run_finish(lua_State *lua)
{
	script_push_hook(lua, "finish");
	lua_call(lua, 0, 0);
	return 0;
}

/* trace.exit() ends only the finish handler that calls it. */
static struct tcmd_error *finish(struct tcmd_script *script)
{
	bool exited = false;

	do {
		exited |= script->exited;
		script->exited = false;
		TRY(script_protect(script, run_finish, NULL));
	} while (script->exited);
	script->exited = exited;
	return NULL;
}

struct tcmd_error *tcmd_script_run(struct tcmd_script *script, struct tcmd_cursor *cursor)
{
	if (script->cursor)
		return error_new(INVALID, "a script runs only once");
	script->cursor = cursor;
	script->is_live = !reader_file(tcmd_cursor_reader(cursor, 0));
	TRY(script_route_events(script));

	/* A tag cannot be NULL. */
	struct loop loop = { .lua = script->lua, .script = script, .head = 1, .tail = 1 };
	struct model_opts opts = { { &loop, .tag_expires = stop_waiting, .task_ends = note_death },
				   .tags = true };

	TRY(model_create(cursor, &opts, &script->model));

	struct tcmd_error *err = script_protect(script, run_events, &loop) ?:
					 finish(script)			   ?:
					 script_flush_files(script);
	uint64_t lost_events, losses = tcmd_cursor_losses(cursor, &lost_events);

	model_destroy(take_ptr(script->model));
	fflush(stdout);
	if (losses)
		notice_warning(script->observer,
			       "the script missed events: at least %llu were lost, in %llu places",
			       (unsigned long long)MAX(lost_events, losses),
			       (unsigned long long)losses);
	return err || !loop.read_all ? err : tcmd_cursor_error(cursor);
}

#endif
