/* SPDX-License-Identifier: MIT */
/*
 * Event types and their fields.
 *
 * A catalog describes the kernel behind a trace buffer: its event types,
 * symbols and task names. It belongs to the reader that it came from, as do
 * the events, fields and strings that it hands out.
 *
 * Threads: every function here may be called from any thread at any time.
 */
#ifndef TRACEREEL_EVENT_H
#define TRACEREEL_EVENT_H

#include <tracereel/base.h>

TCMD_BEGIN_DECLS

struct tcmd_catalog;
struct tcmd_event;
struct tcmd_field;

enum tcmd_type {
	TCMD_TYPE_SIGNED,
	TCMD_TYPE_UNSIGNED,
	TCMD_TYPE_STRING,
	TCMD_TYPE_BYTES, /* an array of u8, or a structure */
	TCMD_TYPE_SIGNED_ARRAY,
	TCMD_TYPE_UNSIGNED_ARRAY,
	TCMD_TYPE_STRING_ARRAY,
	TCMD_TYPE_STACK, /* unsigned return addresses, innermost first */
};

/* A field's value. It borrows from the record that it was read from. */
struct tcmd_value {
	enum tcmd_type type;
	union {
		int64_t i; /* SIGNED */
		uint64_t u; /* UNSIGNED */
	};
	/* STRING (not NUL-terminated, any bytes) and BYTES; otherwise opaque. */
	const char *data;
	/* Bytes of a STRING or BYTES; elements of an array or a stack. */
	size_t length;
};

/* The event types, in the order of the file. NULL past the end. */
TCMD_API size_t tcmd_catalog_event_count(const struct tcmd_catalog *catalog);
TCMD_API const struct tcmd_event *tcmd_catalog_event(const struct tcmd_catalog *catalog,
						     size_t index);

/* The type of the record with this payload, or NULL if its format is missing. */
TCMD_API const struct tcmd_event *tcmd_catalog_record_event(const struct tcmd_catalog *catalog,
							    const void *data, size_t size);

/* Find "EVENT", "SYSTEM:EVENT" or "SYSTEM/EVENT". The error offers the nearest name. */
TCMD_API struct tcmd_error *tcmd_catalog_find_event(const struct tcmd_catalog *catalog,
						    const char *name,
						    const struct tcmd_event **ret);

/*
 * The kernel symbol that holds @address, or NULL: *@ret_length bytes, not
 * NUL-terminated. @ret_offset, if given, gets the distance from its start.
 */
TCMD_API const char *tcmd_catalog_symbol(const struct tcmd_catalog *catalog, uint64_t address,
					 size_t *ret_length, uint64_t *ret_offset);

/* The function of a user_stack frame in process @tgid, if the recorder saved it; or NULL. */
TCMD_API const char *tcmd_catalog_user_symbol(const struct tcmd_catalog *catalog, uint32_t tgid,
					      uint64_t address, uint64_t *ret_offset);

/* The size of the traced kernel's long: 4 or 8. */
TCMD_API unsigned int tcmd_catalog_long_bytes(const struct tcmd_catalog *catalog);

TCMD_API unsigned int tcmd_event_id(const struct tcmd_event *event);
TCMD_API const char *tcmd_event_name(const struct tcmd_event *event);
TCMD_API const char *tcmd_event_system(const struct tcmd_event *event);
TCMD_API const struct tcmd_catalog *tcmd_event_catalog(const struct tcmd_event *event);

/* The event's tracefs format file: *@ret_length bytes, not NUL-terminated. */
TCMD_API const char *tcmd_event_format(const struct tcmd_event *event, size_t *ret_length);

/* The fields, common ones first. NULL past the end, or for an unknown name. */
TCMD_API size_t tcmd_event_field_count(const struct tcmd_event *event);
TCMD_API const struct tcmd_field *tcmd_event_field(const struct tcmd_event *event, size_t index);
TCMD_API const struct tcmd_field *tcmd_event_find_field(const struct tcmd_event *event,
							const char *name);

TCMD_API const char *tcmd_field_name(const struct tcmd_field *field);
TCMD_API enum tcmd_type tcmd_field_type(const struct tcmd_field *field);
/* The declared type, such as "unsigned long" or "char[16]". */
TCMD_API const char *tcmd_field_c_type(const struct tcmd_field *field);
/* Whether every event has this field, like common_pid. */
TCMD_API bool tcmd_field_is_common(const struct tcmd_field *field);

/**
 * tcmd_field_read - decode a field of one record
 * @data, @size: the payload of a record of the field's event
 *
 * Return: false if the record is too short to hold the field, or the kernel
 * failed to read the user memory that it copies; *@ret is then zero or empty.
 */
TCMD_API bool tcmd_field_read(const struct tcmd_field *field, const void *data, size_t size,
			      struct tcmd_value *ret);

/**
 * tcmd_field_read_element - decode one element of an array or a stack
 *
 * Return: false if there is no element @index.
 */
TCMD_API bool tcmd_field_read_element(const struct tcmd_field *field, const void *data, size_t size,
				      size_t index, struct tcmd_value *ret);

#define TCMD_MAX_ARGUMENTS 8

struct tcmd_argument {
	const char *name;
	struct tcmd_value value; /* SIGNED or UNSIGNED, as its C type is */
};

/**
 * tcmd_event_arguments - decode the arguments in the record of a kernel function's call
 *
 * The ftrace options func-args and funcgraph-args record them. One that no single
 * register holds is left out.
 *
 * Return: how many of @ret are set; -1 if the record has none, or the trace lacks
 * the function's prototype.
 */
TCMD_API int tcmd_event_arguments(const struct tcmd_event *event, const void *data, size_t size,
				  struct tcmd_argument ret[TCMD_MAX_ARGUMENTS]);

struct tcmd_buffer;

enum tcmd_record_kind {
	TCMD_RECORD_EVENT,
	/* The last two come only if asked for. They have no event or payload, and pid -1. */
	TCMD_RECORD_LOSS, /* the kernel dropped events on this CPU */
	TCMD_RECORD_DAMAGE, /* a part of this CPU's data could not be read */
};

/* The value of tcmd_record.lost when the kernel did not count. */
#define TCMD_LOST_UNKNOWN (-1)

/* Only the library makes records, and later releases may add members at the end. */
struct tcmd_record {
	uint64_t ts; /* corrected: see tcmd_reader_ts_is_ns() */
	uint64_t raw_ts; /* as the page has it */
	uint64_t ordinal; /* how many events precede it on its CPU in its buffer of this file */
	int64_t lost; /* events lost on its CPU just before it: 0, a count or TCMD_LOST_UNKNOWN */
	const void *data; /* the payload from common_type on, in the trace's byte order */
	const struct tcmd_event *event; /* NULL if the trace has no format for event_id */
	const struct tcmd_buffer *buffer;
	const char *comm; /* "<idle>" for pid 0, "<...>" if unknown; lives as long as the cursor */
	uint32_t size; /* of the payload */
	uint32_t cpu;
	int32_t pid;
	uint16_t event_id;
	uint8_t kind; /* enum tcmd_record_kind */
	uint8_t flags; /* common_flags */
};

TCMD_END_DECLS

#endif
