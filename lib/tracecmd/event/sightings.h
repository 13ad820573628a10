/* SPDX-License-Identifier: MIT */
/* What one record shows of who has a pid: births, names and deaths. */
#ifndef EVENT_SIGHTINGS_H
#define EVENT_SIGHTINGS_H

#include "event/catalog.h"

/* The numbers are stored in indexes. */
enum sighting_kind {
	SIGHTING_RUNS, /* a CPU's records go over to this pid from another */
	SIGHTING_NAME,
	SIGHTING_DEATH, /* its last switch */
	/* A birth has up to three events, in this order. */
	SIGHTING_NEWTASK,
	SIGHTING_FORK,
	SIGHTING_FIRST_WAKEUP,
	/* The pids of a chunk's first and last records. */
	SIGHTING_CHUNK_START,
	SIGHTING_CHUNK_END,
};

struct sighting {
	uint64_t raw_ts;
	int32_t pid;
	enum sighting_kind kind;
	struct field_span name; /* empty if it shows none */
};

static inline bool sighting_is_birth(enum sighting_kind kind)
{
	return kind >= SIGHTING_NEWTASK && kind <= SIGHTING_FIRST_WAKEUP;
}

#define SIGHTING_COMM_BYTES 16

/* Where one type of event has its tasks. */
struct sighting_fields {
	struct {
		const struct tcmd_field *pid, *comm;
	} tasks[2];
	const struct tcmd_field *state; /* of the first task */
	/*
	 * A record of this size or more has only SIGHTING_NAMEs and deaths, with the pids as this
	 * machine's ints, and the names in arrays of SIGHTING_COMM_BYTES. UINT32_MAX if none has.
	 */
	uint32_t plain_bytes;
	uint16_t dead_states;
	uint8_t task_count;
	uint8_t kind; /* enum sighting_kind */
};

#define SIGHTING_MAX_EVENTS 15

struct sighting_events {
	const struct tcmd_catalog *catalog;
	bool can_show_reuse; /* there is a format for births or for switches */
	struct sighting_fields fields[1 + SIGHTING_MAX_EVENTS];
	size_t id_limit;
	uint8_t by_id[]; /* an index into fields; 0 for other events */
};

/* To be freed with free(). NULL without memory. */
struct sighting_events *sighting_events_create(const struct tcmd_catalog *catalog);

/* NULL for an event that shows nothing. */
static inline const struct sighting_fields *sighting_fields_of(const struct sighting_events *events,
							       uint32_t id)
{
	return id < events->id_limit && events->by_id[id] ? &events->fields[events->by_id[id]] :
							    NULL;
}

#define SIGHTINGS_PER_RECORD 3

/* Leaves the times to the caller. Return: how many there are. */
static inline unsigned int sightings_of_record(const struct sighting_fields *fields,
					       const void *data, size_t size,
					       struct sighting ret[SIGHTINGS_PER_RECORD])
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < fields->task_count; i++) {
		const struct tcmd_field *comm = fields->tasks[i].comm;
		int32_t pid = (int32_t)field_unsigned(fields->tasks[i].pid, data, size);

		if (pid <= 0)
			continue;
		ret[count++] = (struct sighting){
			.pid = pid,
			.kind = fields->kind,
			.name = comm ? field_string(comm, data, size) :
				       (struct field_span){ "", 0 },
		};
		if (!i && fields->state &&
		    (field_unsigned(fields->state, data, size) & fields->dead_states))
			ret[count++] = (struct sighting){ .pid = pid, .kind = SIGHTING_DEATH };
	}
	return count;
}

#endif
