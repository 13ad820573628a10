/* SPDX-License-Identifier: MIT */
/*
 * The bridge to libtraceevent, for API users, plug-ins and fallback printing.
 *
 * Its parser and plug-in lists are global, and it can crash or hang on a
 * damaged format. So calls that touch them are made under one process-wide
 * lock, and a format that fails a structural check is registered with its
 * fields alone.
 */
#ifndef EVENT_TEP_TEP_H
#define EVENT_TEP_TEP_H

#include "event/catalog.h"

struct tep_event;
struct tep_handle;
struct tep_bridge;

enum tep_bridge_flag {
	/* Register every format now, rather than in tep_bridge_event(). */
	TEP_BRIDGE_ALL_EVENTS = 1 << 0,
	TEP_BRIDGE_SYMBOLS = 1 << 1, /* costs tens of milliseconds */
	TEP_BRIDGE_PLUGINS = 1 << 2, /* the system's and the user's */
	TEP_BRIDGE_NO_SYSTEM_PLUGINS = 1 << 3, /* with the above: the user's only */
};

/*
 * A new handle with the catalog's byte order, sizes, printk formats and saved
 * task names. One thread at a time may use it. The catalog must outlive it.
 * Plug-ins are never loaded in a set-user-ID process.
 */
struct tcmd_error *tep_bridge_create(const struct tcmd_catalog *catalog, unsigned int flags,
				     struct tep_bridge **ret);
void tep_bridge_destroy(struct tep_bridge *bridge);
DEFINE_CLEANUP(struct tep_bridge *, tep_bridge_destroy)

struct tep_handle *tep_bridge_handle(const struct tep_bridge *bridge);

/* libtraceevent's view of @event, registered on first use. NULL if it refuses. */
struct tep_event *tep_bridge_event(struct tep_bridge *bridge, const struct tcmd_event *event);

/* The process-wide lock, for other calls that use global state. It is recursive. */
void tep_bridge_lock(void);
void tep_bridge_unlock(void);

/* Return: NULL if libtraceevent may be given the print format, or else the reason. */
const char *tep_bridge_check(const struct event_layout *layout);

#endif
