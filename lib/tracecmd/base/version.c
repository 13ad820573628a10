// SPDX-License-Identifier: MIT
#include <tracereel/base.h>

const char *tcmd_version(void)
{
	return TCMD_VERSION;
}
