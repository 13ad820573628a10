/* SPDX-License-Identifier: MIT */
/* The formats of redacted events, and the blobs that go with them. */
#ifndef REDACT_FORMATS_H
#define REDACT_FORMATS_H

#include "redact/state.h"

struct tcmd_error *redactor_copy_formats(struct redactor *redactor,
					 const struct tcmd_catalog *catalog, struct dat_meta *out);

#endif
