/* SPDX-License-Identifier: MIT */
/* Reading the text of a marker. */
#ifndef MODEL_MARKERS_H
#define MODEL_MARKERS_H

#include "model/types.h"

/* The result borrows from @text. */
struct marker marker_parse(struct field_span text);

#endif
