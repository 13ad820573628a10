// SPDX-License-Identifier: MIT
/* The script API of a build without Lua. */

#include "base/error.h"
#include "private/script.h"

#ifndef HAVE_LUA

static struct tcmd_error *missing(void)
{
	return error_new(UNSUPPORTED, "scripts need Lua, which this build lacks");
}

struct tcmd_error *tcmd_script_load(const char *path, const struct tcmd_script_opts *opts,
				    struct tcmd_script **ret)
{
	return missing();
}

void tcmd_script_destroy(struct tcmd_script *script)
{
}

const struct tcmd_script_request *tcmd_script_request(const struct tcmd_script *script,
						      size_t index)
{
	return NULL;
}

struct tcmd_error *tcmd_script_run(struct tcmd_script *script, struct tcmd_cursor *cursor)
{
	return missing();
}

bool tcmd_script_exited(const struct tcmd_script *script, int *status)
{
	return false;
}

void tcmd_script_interrupt(struct tcmd_script *script)
{
}

#endif
