/* SPDX-License-Identifier: MIT */
/* When a function_graph entry and the record after it are printed as one line, "f();". */
#ifndef PRINT_FOLD_H
#define PRINT_FOLD_H

#include <stdbool.h>
#include <stdint.h>

/* An entry or an exit. */
struct graph_record {
	uint64_t function;
	int32_t pid;
	uint32_t cpu;
};

/* @after_gap: events were lost just before @exit, so it may end another call. */
static inline bool graph_call_folds(struct graph_record entry, struct graph_record exit,
				    bool after_gap)
{
	/* Every CPU has an idle task of its own, though all have pid 0. */
	return !after_gap && exit.function == entry.function && exit.pid == entry.pid &&
	       (entry.pid || exit.cpu == entry.cpu);
}

#endif
