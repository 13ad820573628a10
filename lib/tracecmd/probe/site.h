/* SPDX-License-Identifier: MIT */
/* The places in the running kernel, or in a program, that a probe's description matches. */
#ifndef PROBE_SITE_H
#define PROBE_SITE_H

#include "base/vec.h"
#include "probe/kernel_types.h"
#include "probe/setuid.h"
#include "probe/spec.h"
#include "probe/usdt.h"

#define SITE_NAME_BYTES 48

enum site_copy {
	SITE_COPY_NONE,
	SITE_COPY_STRING,
	SITE_COPY_COUNTED, /* as many bytes as the next parameter says */
};

struct site_parameter {
	char name[SITE_NAME_BYTES];
	char source[SITE_NAME_BYTES]; /* how the kernel fetches it on entry; "" if it cannot */
	char spelling[2 * SITE_NAME_BYTES]; /* its type, as written before the name */
	struct ctype type;
	bool inline_string; /* a tracepoint's field that holds the characters themselves */
	bool surely_text; /* it points to a string, by all appearances */
	enum site_copy copy; /* what the kernel's own event copies from behind it */
};

/* Which event of probe/syscall_data.h a site is for. */
enum site_data {
	SITE_DATA_NONE,
	SITE_DATA_ENTRY, /* at a system call's entry, as is the next */
	SITE_DATA_ARGV_REST,
	SITE_DATA_PATH, /* at the return of a kernel function */
	SITE_DATA_PEER, /* at the entry of one */
};

struct site {
	enum provider provider;
	const char *scope; /* a tracepoint's system or the file of a probe in a program; else "" */
	const char *name;
	const char *target; /* what a kprobe or uprobe is set on; a USDT probe's file */
	VEC(struct site_parameter) parameters;
	bool typed; /* the parameters are all there are, and not just arg0, arg1... */
	bool has_result;
	struct ctype result;
	enum site_data data;
	bool has_path_probe; /* a SITE_DATA_PATH site comes after it */
	const struct usdt_place *places; /* of a USDT probe, each with sources of its own */
	size_t nr_places;
};

/* Caches what is slow to read. All zero but for the first two at first. */
struct site_finder {
	struct ctypes *types;
	struct held_files *held; /* NULL if no probe will be set on what is found */
	struct names events, functions;
	/* What plain probes on classes have found in one buffer, and is not found again. */
	unsigned int classes_found, kinds_found;
};

void site_finder_deinit(struct site_finder *finder);

typedef struct tcmd_error *site_fn(void *context, const struct site *site);

/* Calls @found for each match. If there is none, the error is TCMD_ERROR_NOT_FOUND. */
struct tcmd_error *site_find(struct site_finder *finder, const struct probe_spec *spec,
			     site_fn *found, void *context);

#endif
