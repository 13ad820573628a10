/* SPDX-License-Identifier: MIT */
/*
 * Patterns that end in ":mod:NAME". The kernel keeps one for a module that is
 * not loaded, and applies it as the module arrives, before its first call.
 */
#ifndef TRACEFS_MODULE_PATTERNS_H
#define TRACEFS_MODULE_PATTERNS_H

#include "tracefs/names.h"
#include "tracefs/plan.h"

#define MODULE_INFIX ":mod:"

/*
 * Adds to @selected those of @events that @asked names. If its module is not loaded, that is
 * instead the pattern itself as set_event shows it, and the @observer is told.
 */
struct tcmd_error *module_select_events(const struct names *events, const struct plan_event *asked,
					const struct tcmd_observer *observer,
					struct names *selected);

/* Whether the function @filter can wait for its module; if so, the @observer is told. */
bool module_filter_waits(const char *filter, const struct tcmd_observer *observer);

#endif
