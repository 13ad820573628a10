// SPDX-License-Identifier: MIT
#include "probe/quirks.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

struct version {
	unsigned int major, minor, patch;
};

/* Zeros if it is unknown. Debian 12 gives the last number in the version only. */
static struct version running_version(void)
{
	struct version version = {};
	struct utsname machine;

	if (uname(&machine))
		return version;

	const char *debian = strstr(machine.version, "Debian ");

	/* NOLINTNEXTLINE(cert-err34-c) */
	sscanf(debian ? debian + strlen("Debian ") : machine.release, "%u.%u.%u", &version.major,
	       &version.minor, &version.patch);
	return version;
}

static bool is_stable_since(struct version version, unsigned int major, unsigned int minor,
			    unsigned int patch)
{
	return version.major == major && version.minor == minor && version.patch >= patch;
}

static bool is_since(struct version version, unsigned int major, unsigned int minor)
{
	return version.major > major || (version.major == major && version.minor >= minor);
}

bool kernel_may_cut_pointers(void)
{
	struct version version = running_version();

	return !is_stable_since(version, 6, 1, 178) && !is_stable_since(version, 6, 12, 97) &&
	       !is_since(version, 7, 3);
}

bool kernel_may_zero_failed_reads(void)
{
	struct version version = running_version();

	return is_stable_since(version, 6, 1, 196) || is_since(version, 6, 5);
}
