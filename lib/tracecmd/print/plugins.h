/* SPDX-License-Identifier: MIT */
/*
 * Users' libtraceevent plug-ins. Those that ship with libtraceevent are never loaded: their
 * rewrites are built in. With a plug-in loaded, libtraceevent prints the events that it handles,
 * and those whose formats call functions that we lack.
 */
#ifndef PRINT_PLUGINS_H
#define PRINT_PLUGINS_H

#include "print/event_printer.h"

struct plugins;

/* Sets *@ret to NULL if there is nothing to load. Problems with one plug-in are notices. */
struct tcmd_error *plugins_load(const struct tcmd_catalog *catalog,
				const struct print_options *options, struct plugins **ret);
void plugins_destroy(struct plugins *plugins);

/* Takes the event over if a plug-in has a handler for it, or can print what we cannot. */
bool event_printer_plugin(struct event_printer *how, const struct tcmd_event *event,
			  struct plugins *plugins, bool use_handler);

#endif
