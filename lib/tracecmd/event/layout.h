/* SPDX-License-Identifier: MIT */
/* The parser of a format's field list. Other modules use event_layout(). */
#ifndef EVENT_LAYOUT_H
#define EVENT_LAYOUT_H

#include "event/event.h"

/* Return: one allocation, to be freed with free(); NULL without memory. */
struct event_layout *layout_parse(const struct tcmd_event *event);

/* Stands in when there is no memory for a layout. */
extern const struct event_layout layout_unavailable;

const struct tcmd_field *layout_find_field(const struct event_layout *layout, const char *name);

/* The kernel's copy of the user memory behind the system call's argument @name, or NULL. */
const struct tcmd_field *layout_find_user_copy(const struct event_layout *layout, const char *name);

#endif
