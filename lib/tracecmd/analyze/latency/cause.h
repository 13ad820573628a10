/* SPDX-License-Identifier: MIT */
/* An incident's cause in a few words. */
#ifndef ANALYZE_LATENCY_CAUSE_H
#define ANALYZE_LATENCY_CAUSE_H

#include "analyze/latency/worst.h"
#include "base/buf.h"

/* The system call that @culprit, of part @which, was in throughout; or NULL. */
const char *incident_culprit_call(const struct incident *incident, enum timer_part which,
				  const struct culprit *culprit);

/* Such as "31.1 ms waiting for CPU 1, held by hog-172". The names in it are not yet escaped. */
void incident_add_part(struct buf *out, const struct incident *incident, enum timer_part which,
		       bool is_ns);

/* That of its longest part, or else what kind of span it is. */
void incident_add_cause(struct buf *out, const struct incident *incident, bool is_ns);

#endif
