/* SPDX-License-Identifier: MIT */
/* Hands pages to a sink in the form that it wants. One for each thread. */
#ifndef RECORD_PACKER_H
#define RECORD_PACKER_H

#include "base/buf.h"
#include "trace-dat/page/chunk.h"
#include "trace-dat/write/sink.h"

struct tcmd_catalog;

/* Set the first group of members and zero the rest. */
struct packer {
	struct dat_sink *sink;
	const struct tcmd_catalog *catalog;
	int level;
	const struct dat_unwanted *unwanted; /* or NULL; it needs writable pages, to be packed */
	bool draft; /* see dat_pack_view(); it may change from one chunk to the next */

	struct dat_codec *codec;
	struct buf names;
};

void packer_deinit(struct packer *packer);

/* @data is whole pages, at least one. Adds the number of their events to *@events. */
struct tcmd_error *packer_put(struct packer *packer, uint32_t buffer, uint32_t cpu,
			      const void *data, size_t bytes, uint64_t *events);

uint64_t packer_count_events(const struct dat_pages *pages);

#endif
