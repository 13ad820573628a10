/* SPDX-License-Identifier: MIT */
/*
 * A compiled print format: a flat list of steps, each of which copies a literal and converts one
 * argument. The common conversions have steps of their own that need no printf logic.
 */
#ifndef PRINT_PROGRAM_H
#define PRINT_PROGRAM_H

#include "print/expr.h"
#include "print/spec.h"

/* A literal may be read, and the output overwritten, this far from its start. */
#define STEP_LITERAL_SLACK 32
/* The most that a bounded step writes. */
#define STEP_ROOM 40

/* Real format strings have a few KiB at most. */
#define PROGRAM_MAX_FORMAT_BYTES (16 * KIB)

enum step_kind {
	STEP_END, /* the literal alone */
	STEP_SIGNED, /* %d */
	STEP_UNSIGNED, /* %u and %0Nu */
	STEP_HEX, /* %x and %0Nx */
	STEP_POINTER, /* stock's %p */
	STEP_TASK_NAME, /* %s of a char[16] */
	/* The output of the rest has no bound. */
	STEP_SYMBOL, /* %ps */
	STEP_SYMBOL_OFFSET, /* %pS */
	STEP_STRING, /* %s of a field */
	STEP_TEXT, /* %s of anything else */
	STEP_GENERAL,
};

struct step {
	uint8_t kind;
	uint8_t digits; /* the least number of them */
	uint8_t unused_bits; /* of the 64, in the conversion's type */
	uint8_t field_unused_bits; /* likewise, in the field that is read directly */
	uint8_t dropped_bits; /* at the top of that field */
	/*
	 * A record of at least direct_end bytes has that field, in the host's order, at the end of
	 * the eight bytes before that offset. UINT32_MAX if the argument has to be evaluated.
	 */
	uint32_t direct_end;
	const char *literal;
	size_t literal_length;
	const struct expr *argument;
	const struct expr *width, *precision; /* for a '*' */
	struct spec spec;
};

struct program {
	uint32_t cost;
	uint8_t depth;
	size_t room; /* for the literals, the bounded steps and their slack */
	size_t step_count;
	struct step steps[]; /* the last is a STEP_END */
};

/* Chooses the fastest kind for a step whose spec and argument are set. */
void step_select(struct step *step, bool kernel_style);

void program_run(const struct program *program, const struct print_run *run, struct buf *out);

/* A step's conversion without its literal. */
void step_convert(const struct step *step, const struct print_run *run, struct buf *out);

/* Any conversion but %s of a number that is already known. */
void print_conversion(const struct print_run *run, const struct spec *spec, uint64_t value,
		      struct buf *out);

#endif
