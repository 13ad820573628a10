/* SPDX-License-Identifier: MIT */
/* A tally of the private data in a trace, by kind. All zeros is an empty one. */
#ifndef REDACT_FINDINGS_H
#define REDACT_FINDINGS_H

#include "base/buf.h"
#include "base/map.h"

enum private_kind {
	PRIVATE_HOST,
	PRIVATE_TASK,
	PRIVATE_CGROUP,
	PRIVATE_STRING,
	PRIVATE_MARKER,
	PRIVATE_BYTES,
	PRIVATE_NETWORK,
	PRIVATE_NUMBER,
	PRIVATE_POINTER,
	PRIVATE_SYMBOL,
	PRIVATE_EVENT,
	PRIVATE_BUFFER,
	PRIVATE_METADATA,
	PRIVATE_KINDS,
};

struct finding {
	uint64_t count; /* of different values */
	struct map seen, shown;
	struct buf examples; /* with commas between */
};

struct findings {
	struct finding of[PRIVATE_KINDS];
	bool failed; /* memory ran out */
};

void findings_deinit(struct findings *findings);

/* These accept NULL for @findings. A text is its own example. */
void findings_add_text(struct findings *findings, enum private_kind kind, const char *text,
		       size_t length);

/* The example of any other @value, or of its hash, is the @place that holds it. */
void findings_add_value(struct findings *findings, enum private_kind kind, uint64_t value,
			const char *place);

#endif
