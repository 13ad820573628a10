/* SPDX-License-Identifier: MIT */
/*
 * What the index stores about a chunk's tasks; file-format.md has the encoding.
 *
 * The names are the first that the chunk teaches for each pid. With these a cursor that skips the
 * chunk still learns each name at the very moment when it would have read it. The sightings show
 * who had each pid; those that only repeat an earlier one of the chunk are left out.
 */
#ifndef CURSOR_NAMES_H
#define CURSOR_NAMES_H

#include "base/buf.h"
#include "base/bytes.h"
#include "event/sightings.h"
#include "trace-dat/read/file.h"

/*
 * Appends to @names the sightings and names of @pages. @catalog is the const struct tcmd_catalog
 * of their buffer. It is a dat_names_fn, and thread-safe.
 */
struct tcmd_error *names_summarise(void *catalog, const struct dat_pages *pages, struct buf *names);

/* Appends only the sightings, in the form that sightings_next() reads. */
struct tcmd_error *sightings_summarise(const struct sighting_events *events,
				       const struct dat_pages *pages, struct buf *out);

struct name_entry {
	uint64_t raw_ts; /* zero it before reading a chunk's first entry */
	int32_t pid;
	const char *text; /* not NUL-terminated */
	size_t length;
};

/* Steps @entry on. Return: false at the end, or at a malformed entry. */
bool names_next(struct bytes *in, struct name_entry *entry);

/* Return: false if there is no @summary, or it lists no sightings. */
bool summary_sightings(const struct dat_summary *summary, struct bytes *ret);

/* Whether the chunk has events that teach names. */
bool summary_teaches_names(const struct tcmd_catalog *catalog, const struct dat_summary *summary);

/* Whether the chunk may have births, names or deaths that @summary, which may be NULL, lacks. */
bool summary_hides_sightings(const struct sighting_events *events,
			     const struct dat_summary *summary);

/* As names_next(). Zero @sighting before reading a chunk's first. */
bool sightings_next(struct bytes *in, struct sighting *sighting);

#endif
