/* SPDX-License-Identifier: MIT */
/* --weight, which says what a flame graph counts. */
#ifndef CMD_OPTIONS_WEIGHT_H
#define CMD_OPTIONS_WEIGHT_H

#include <tracereel/export.h>

#include "base/util.h"

#define WEIGHT_CHOICES "time|samples|offcpu"

/* @word is one of those, or NULL. */
static inline enum tcmd_export_weight weight_named(const char *word)
{
	if (!word)
		return TCMD_EXPORT_WEIGHT_AUTO;
	if (str_equal(word, "offcpu"))
		return TCMD_EXPORT_WEIGHT_OFFCPU;
	return str_equal(word, "time") ? TCMD_EXPORT_WEIGHT_TIME : TCMD_EXPORT_WEIGHT_SAMPLES;
}

#endif
