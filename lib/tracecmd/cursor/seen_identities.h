/* SPDX-License-Identifier: MIT */
/* For a file that stores no identities: what its births, execs, user stacks and moves show. */
#ifndef CURSOR_SEEN_IDENTITIES_H
#define CURSOR_SEEN_IDENTITIES_H

#include "cursor/reader.h"
#include "event/identities.h"

/*
 * The stored identities, or else those. The first call then reads each chunk that may have such
 * events, and passes over damage. NULL without memory; catalog_error() tells of any failure.
 */
struct identities *buffer_identities(const struct tcmd_buffer *buffer);

#endif
