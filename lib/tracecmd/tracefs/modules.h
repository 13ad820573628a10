/* SPDX-License-Identifier: MIT */
/*
 * Following the kernel modules that come and go during a recording. A *look* at the list of modules
 * is quick, and tells between which two times each came or went. Reading their symbols is slow, so
 * it is done apart, and may come too late. One thread at a time may use a tracker.
 */
#ifndef TRACEFS_MODULES_H
#define TRACEFS_MODULES_H

#include "tracefs/setup.h"

struct modules;

/* Call it before reading the first symbols. *@ret is NULL if the kernel has no modules. */
struct tcmd_error *modules_create(struct session *session, struct modules **ret);
void modules_destroy(struct modules *modules);

/* Readable when it is time for a look; -1 if the kernel will not say. */
int modules_fd(const struct modules *modules);

struct tcmd_error *modules_look(struct modules *modules);

/* Whether a module is there whose symbols are not yet known. */
bool modules_want_symbols(const struct modules *modules);

/* Between these two calls read the kernel's symbols into @kallsyms. Looks may go on meanwhile. */
void modules_expect_symbols(struct modules *modules);
struct tcmd_error *modules_take_symbols(struct modules *modules, const char *kallsyms);

/* Whether any module has come, or finished loading, since the last call. */
bool modules_take_arrivals(struct modules *modules);

/* Stores what is new in @meta, which at the first call has the symbols of the start. */
struct tcmd_error *modules_save(struct modules *modules, struct dat_meta *meta, bool *changed);

#endif
