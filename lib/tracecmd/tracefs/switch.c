// SPDX-License-Identifier: MIT
/* Turning writing to one buffer on and off, so that it can be put back. */
#include "tracefs/change.h"
#include "tracefs/ftrace.h"
#include "tracefs/setup.h"

struct tcmd_error *target_switch(struct session *session, struct target *target, bool on)
{
	const char *path = instance_path(target->instance, "tracing_on");

	if (!target->switch_saved)
		TRY(change_remember(session->journal, path));
	target->switch_saved = true;
	return ftrace_write(path, on ? "1" : "0");
}
