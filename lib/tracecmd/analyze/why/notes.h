/* SPDX-License-Identifier: MIT */
/* What an answer lacks, and what to record to have it. */
#ifndef ANALYZE_WHY_NOTES_H
#define ANALYZE_WHY_NOTES_H

#include "analyze/why/late_timers.h"

/* What takes more than this of a finding is worth a note. */
static inline uint64_t notes_least_ns(const struct subject *subject)
{
	return window_length(subject->when) / 10;
}

/* Return: a bit for each kind of event whose lack matters to @explanation. */
unsigned int notes_find_lacks(const struct history *history, const struct subject *subject,
			      const struct explanation *explanation);

/* @late has no task if no late timer matters. */
void notes_add(struct tcmd_result *result, const struct subjects *subjects, unsigned int lacks,
	       const struct late_timer *late);

/* For subjects that were asked for by name, when there are none. */
struct tcmd_error *notes_refuse(const struct subjects *subjects);

#endif
