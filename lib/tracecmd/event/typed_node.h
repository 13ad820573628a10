/* SPDX-License-Identifier: MIT */
/* The parsed form of a typed event's description. */
#ifndef EVENT_TYPED_NODE_H
#define EVENT_TYPED_NODE_H

#include "base/vec.h"
#include "event/flag_names.h"
#include "event/typed.h"

/* Each is the character that introduces it in a description. */
enum typed_form {
	FORM_SIGNED = 'i',
	FORM_UNSIGNED = 'u',
	FORM_HEX = 'x',
	FORM_OCTAL = 'o',
	FORM_BYTE = 'b', /* unsigned; text shows an array of them as a string */
	FORM_FUNCTION = 'p',
	FORM_RESULT = 'r', /* signed; a small negative one is an errno */
	FORM_ADDRESS_RESULT = 'a', /* the same, but shown in hex */
	FORM_FLOAT = 'f',
	FORM_CHARS = 'c',
	FORM_STRING = 's', /* a whole field */
	FORM_ARRAY = '[', /* of a whole field, if it has no count */
	FORM_STRUCT = '{',
	FORM_POINTEE = '*', /* a whole field that holds one element */
};

struct typed_node {
	enum typed_form form;
	const char *name; /* of the member or field */
	uint32_t bytes; /* never 0 below a field */
	uint32_t count; /* of an array's elements */
	uint32_t offset; /* in its structure */
	uint8_t shift, bits; /* of a bit field; bits is 0 otherwise */
	bool flags; /* several of its names may apply at once */
	VEC(struct flag_name) names; /* an enumerator's mask is all ones */
	struct typed_node *child; /* the element, or the first member */
	struct typed_node *next; /* the next member or field */

	/* Of a whole field. Only a capture has an address, and a status may be NULL too. */
	const struct tcmd_field *field, *status, *address;
	const struct tcmd_field
		*user_copy; /* the kernel's, which text shows in place of a pointer */
	bool hidden; /* it is such a copy, and so is shown already */
};

struct typed_event {
	const struct tcmd_event *event;
	char *text; /* the description, cut into names */
	struct typed_node *fields;
};

#endif
