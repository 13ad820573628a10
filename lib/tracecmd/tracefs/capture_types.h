/* SPDX-License-Identifier: MIT */
/* What decoding a session's records needs beyond their formats. Call these once those are in. */
#ifndef TRACEFS_CAPTURE_TYPES_H
#define TRACEFS_CAPTURE_TYPES_H

#include "tracefs/setup.h"

/* Stores the BTF of the functions whose arguments can be recorded, if there are any. */
struct tcmd_error *capture_function_types(struct session *session, struct dat_meta *meta);

/* Adds that of the modules that have come since. */
struct tcmd_error *capture_late_function_types(struct session *session, struct dat_meta *meta);

/* Stores the facts of event/btf/facts.h. */
struct tcmd_error *capture_facts(const struct session *session, struct dat_meta *meta);

#endif
