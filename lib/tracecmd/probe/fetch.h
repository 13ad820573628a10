/* SPDX-License-Identifier: MIT */
/* A probe's arguments, compiled: each is a parameter or the result, and a chain of loads from it. */
#ifndef PROBE_FETCH_H
#define PROBE_FETCH_H

#include "probe/site.h"

#define FETCH_MAX_LOADS 6
#define FETCH_RESULT (-1)
#define FETCH_NO_COUNT (-1)

enum fetch_kind {
	FETCH_NUMBER,
	FETCH_STRING, /* the last load gives the place of the characters */
	FETCH_CAPTURE, /* the loads give a pointer, near which memory is copied */
};

struct fetch {
	char name[SITE_NAME_BYTES]; /* of its field */
	char *expression; /* as written, if a predicate may mean this by it; else NULL */
	char *description; /* of its type; see event/typed.h */
	enum fetch_kind kind;
	int parameter; /* an index, or FETCH_RESULT */
	uint32_t loads[FETCH_MAX_LOADS]; /* the offset of each from the value before */
	unsigned int nr_loads;
	char kernel_type[24]; /* of a number: s32, x64, b1@3/8... */

	/* Of a capture. */
	uint32_t offset; /* from the pointer */
	uint32_t element_bytes;
	uint32_t window_bytes; /* how much the kernel copies; see fetches_size_windows() */
	uint32_t fixed_count;
	int count; /* the index of the fetch that counts the elements, or FETCH_NO_COUNT */
	uint32_t word_bytes; /* how much the kernel reads at once; 0: as suits the elements */
	/*
	 * Of a capture of pointers that end with NULL: which of their strings are read too. The field
	 * then holds those, and the fetch before it has a bit for each that could not be read.
	 */
	uint32_t first_string, string_count;
};

/* Set the first three members, and zero the rest. */
struct fetches {
	const struct site *site; /* needed only while adding */
	struct ctypes *types;
	bool at_return;

	VEC(struct fetch) list;
	bool wants_result; /* an entry probe was asked for the result, and left that out */
};

void fetches_deinit(struct fetches *fetches);

/* Adds an argument as the user writes it: [NAME=][TYPE] EXPRESSION[\[COUNT\]] */
struct tcmd_error *fetches_add(struct fetches *fetches, const char *text);

/* Finds or adds the number or string @expression. *@ret is FETCH_NO_COUNT if it was left out. */
struct tcmd_error *fetches_need(struct fetches *fetches, const char *expression, int *ret);

/* Adds each parameter as it is; with @strings, the text that one surely points to. */
struct tcmd_error *fetches_add_parameters(struct fetches *fetches, bool strings);

/*
 * For an event of our own in place of a system call's: makes the parameters that the kernel's
 * event would copy from read that memory too. The kernel has paged it in by then. A parameter
 * that @filter tests stays a number, as do buffers unless @captures are possible.
 */
struct tcmd_error *fetches_follow_user_copies(struct fetches *fetches, const char *filter,
					      bool captures);

/* Shares out an event's room, at most @room_bytes, among the captures. */
struct tcmd_error *fetches_size_windows(struct fetches *fetches, uint32_t room_bytes);

#endif
