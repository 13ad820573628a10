/* SPDX-License-Identifier: MIT */
/* The symbols of modules that came or went: picking them out of kallsyms, and storing them. */
#ifndef TRACEFS_MODULE_SYMBOLS_H
#define TRACEFS_MODULE_SYMBOLS_H

#include "base/vec.h"
#include "trace-dat/meta/modules.h"

struct module_span {
	struct dat_module_span stored; /* its range holds all of its code, and may be too wide */
	char *name;
	char *symbols; /* what @stored points to, or NULL */
	bool is_whole; /* the symbols tell all that it held, which the range only bounds */
	bool original; /* its symbols are still to be taken from those of the start */
};

struct module_spans {
	VEC(struct module_span) list;
};

void module_spans_deinit(struct module_spans *spans);

/* Takes the module's functions from @kallsyms. Those in the range of @init, if any, go there. */
struct tcmd_error *module_span_take_symbols(struct module_span *span, const char *kallsyms,
					    bool with_data, struct module_span *init);

/*
 * Stores the spans in @meta. Its kallsyms, which other programs read without regard to time,
 * becomes @first_kallsyms with those of the spans' symbols that are right at any time.
 */
struct tcmd_error *module_spans_store(struct module_spans *spans, const char *first_kallsyms,
				      struct dat_meta *meta);

#endif
