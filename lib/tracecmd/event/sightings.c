// SPDX-License-Identifier: MIT
#include "event/sightings.h"

#include "event/tasks.h"

static void add_task(struct sighting_fields *fields, const struct tcmd_field *pid,
		     const struct tcmd_field *comm)
{
	if (!field_is_number(pid))
		return;
	fields->tasks[fields->task_count].pid = pid;
	fields->tasks[fields->task_count++].comm = comm && !field_is_number(comm) ? comm : NULL;
}

static enum sighting_kind kind_of(const struct tcmd_event *event)
{
	if (!event_shows_birth(event))
		return SIGHTING_NAME;
	if (event->role == EVENT_ROLE_WAKEUP)
		return SIGHTING_FIRST_WAKEUP;
	return str_equal(event->system, "task") ? SIGHTING_NEWTASK : SIGHTING_FORK;
}

static bool shows_tasks(enum event_role role)
{
	return role == EVENT_ROLE_SWITCH || role == EVENT_ROLE_WAKEUP || role == EVENT_ROLE_FORK ||
	       role == EVENT_ROLE_RENAME || role == EVENT_ROLE_TASK_EXIT;
}

static uint32_t plain_bytes_of(const struct sighting_fields *fields)
{
	uint32_t end = 0;

	for (unsigned int i = 0; i < fields->task_count; i++) {
		const struct tcmd_field *pid = fields->tasks[i].pid, *comm = fields->tasks[i].comm;

		if (fields->kind != SIGHTING_NAME || pid->size != sizeof(int32_t) ||
		    (pid->flags & FIELD_SWAPPED) || !comm || comm->size != SIGHTING_COMM_BYTES ||
		    (comm->flags & (FIELD_DYNAMIC | FIELD_TAIL)))
			return UINT32_MAX;
		end = MAX(end, MAX(pid->offset + pid->size, comm->offset + comm->size));
	}
	return end;
}

static bool find_fields(const struct tcmd_event *event, struct sighting_fields *ret)
{
	struct role_fields roles;

	*ret = (struct sighting_fields){ .kind = kind_of(event), .plain_bytes = UINT32_MAX };
	/* Whatever teaches the task table is listed, so that one test finds both. */
	if (!event_role_fields(event, &roles))
		return tasks_event_teaches(event);

	const struct tcmd_field *pid = roles.of[ROLE_PID] ?: event_layout(event)->pid;

	if (roles.of[ROLE_OLD_COMM])
		add_task(ret, pid, roles.of[ROLE_OLD_COMM]);
	add_task(ret, pid, roles.of[ROLE_COMM]);
	if (event->role == EVENT_ROLE_SWITCH && ret->task_count) {
		add_task(ret, roles.of[ROLE_NEXT_PID], roles.of[ROLE_NEXT_COMM]);
		ret->state = field_is_number(roles.of[ROLE_STATE]) ? roles.of[ROLE_STATE] : NULL;
		ret->dead_states = state_bits_of(event).dead;
	}
	if (ret->task_count)
		ret->plain_bytes = plain_bytes_of(ret);
	return true;
}

struct sighting_events *sighting_events_create(const struct tcmd_catalog *catalog)
{
	struct sighting_events *events = calloc(1, sizeof(*events) + catalog->id_limit);
	uint8_t count = 0;

	if (!events)
		return NULL;
	events->catalog = catalog;
	events->id_limit = catalog->id_limit;
	for (size_t id = 0; id < catalog->id_limit && count < SIGHTING_MAX_EVENTS; id++) {
		struct sighting_fields *fields = &events->fields[count + 1];

		if (!catalog->by_id[id] || !shows_tasks(catalog->by_id[id]->role) ||
		    !find_fields(catalog->by_id[id], fields))
			continue;
		events->by_id[id] = ++count;
		events->can_show_reuse |= fields->dead_states || sighting_is_birth(fields->kind);
	}
	return events;
}
