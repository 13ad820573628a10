/* SPDX-License-Identifier: MIT */
/* What an answer lacks, and what to record to have it. */
#ifndef ANALYZE_WHY_NOTES_H
#define ANALYZE_WHY_NOTES_H

#include "analyze/why/walk.h"

/* Return: a bit for each kind of event whose lack matters to @explanation. */
unsigned int notes_find_lacks(const struct history *history, const struct subject *subject,
			      const struct explanation *explanation);

void notes_add(struct tcmd_result *result, const struct subjects *subjects, unsigned int lacks);

/* For subjects that were asked for by name, when there are none. */
struct tcmd_error *notes_refuse(const struct subjects *subjects);

#endif
