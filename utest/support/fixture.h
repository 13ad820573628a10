/* SPDX-License-Identifier: MIT */
/*
 * Builds trace files for units, through the product's own writer. Any failure
 * fails the test.
 *
 *	struct fixture *trace = fixture_create(2);
 *
 *	fixture_add_marker(trace, 0, 1000, 100, "hello");
 *	assert_ok(tcmd_reader_open(fixture_write(trace, NULL), NULL, &reader));
 *	...
 *	fixture_destroy(trace);
 */
#ifndef SUPPORT_FIXTURE_H
#define SUPPORT_FIXTURE_H

#include "trace-dat/write/writer.h"

#define FIXTURE_MARKER_ID 5
#define FIXTURE_SWITCH_ID 300
#define FIXTURE_START_NS 1000000000000ULL

struct fixture {
	/* Knows print and sched_switch, in a 64-bit kernel's layout. Add to it freely. */
	struct dat_meta *meta;
	uint32_t buffer; /* the one that records are added to */
	uint8_t common_flags; /* of the records that are added */
	size_t chunk_bytes; /* DAT_CHUNK_BYTES, unless changed */
	char folder[64]; /* removed with all its files by fixture_destroy() */
	char path[96];
	struct fixture_lanes *lanes;
};

/* Little-endian, with 4096-byte pages. */
struct fixture *fixture_create(uint32_t cpus);
struct fixture *fixture_create_as(uint32_t cpus, struct dat_page_format format);
void fixture_destroy(struct fixture *trace);

/* Add later records to the buffer @name, which is created if need be. */
void fixture_use_buffer(struct fixture *trace, const char *name);

/* @fields is the text of a format file between the common fields and "print fmt:". */
void fixture_define(struct fixture *trace, const char *system, const char *name, uint16_t id,
		    const char *fields, const char *print_format);

/* @body is what follows the 8 bytes of common fields. */
void fixture_add(struct fixture *trace, uint32_t cpu, uint64_t ts, uint16_t id, int32_t pid,
		 const void *body, size_t bytes);
void fixture_add_marker(struct fixture *trace, uint32_t cpu, uint64_t ts, int32_t pid,
			const char *text);
/* The tasks are called "task-PID". */
void fixture_add_switch(struct fixture *trace, uint32_t cpu, uint64_t ts, int32_t prev_pid,
			int32_t next_pid);
/* One a microsecond from FIXTURE_START_NS on, to each CPU in turn. */
void fixture_add_switches(struct fixture *trace, size_t count);
/* Mark @count events, or DAT_LOST_UNKNOWN, as lost before the CPU's next record. */
void fixture_lose(struct fixture *trace, uint32_t cpu, int64_t count);

/* All pages of one CPU so far, valid until the next record is added. */
struct dat_pages fixture_pages(struct fixture *trace, uint32_t buffer, uint32_t cpu);

/* Write, or write again, the file at trace->path, and return that. @storage may be NULL. */
const char *fixture_write(struct fixture *trace, const struct dat_storage *storage);

#endif
