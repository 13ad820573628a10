/* SPDX-License-Identifier: MIT */
/* Storing the formats of the kernel's events in a file's metadata. */
#ifndef TRACEFS_FORMATS_H
#define TRACEFS_FORMATS_H

#include "tracefs/setup.h"

/* Stores those that can reach the session's buffers. */
struct tcmd_error *formats_capture(struct session *session, struct dat_meta *meta);

/* Adds those of @enabled, which others have switched on, and with @new_modules those of these. */
struct tcmd_error *formats_refresh(struct session *session, struct names *enabled, bool new_modules,
				   struct dat_meta *meta, bool *changed);

#endif
