// SPDX-License-Identifier: MIT
#include "base/opts.h"

#include "base/util.h"

struct tcmd_error *opts_load(void *opts, size_t opts_bytes, const void *given)
{
	memset(opts, 0, opts_bytes);
	if (given) {
		size_t given_bytes = *(const size_t *)given;

		if (given_bytes < sizeof(size_t))
			return error_new(INVALID, "the option structure's size member is not set");
		for (size_t i = opts_bytes; i < given_bytes; i++) {
			if (((const char *)given)[i])
				return error_new(UNSUPPORTED,
						 "an option is set that libtracecmd %s lacks",
						 TCMD_VERSION);
		}
		memcpy(opts, given, MIN(opts_bytes, given_bytes));
	}
	*(size_t *)opts = opts_bytes;
	return NULL;
}
