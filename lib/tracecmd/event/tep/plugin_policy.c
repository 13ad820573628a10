// SPDX-License-Identifier: MIT
#include "event/tep/plugin_policy.h"

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

bool plugin_policy_is_privileged(void)
{
	uid_t real, effective, saved;

	return getauxval(AT_SECURE) || getresuid(&real, &effective, &saved) || real != effective ||
	       real != saved;
}

/* The first object is the program, which names an interpreter unless it is static. */
static int find_interpreter(struct dl_phdr_info *object, size_t size, void *found)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		*(bool *)found |= object->dlpi_phdr[i].p_type == PT_INTERP;
	return 1;
}

const char *plugin_policy_refusal(void)
{
	bool is_dynamic = false;

	if (plugin_policy_is_privileged())
		return "a setuid trace-cmd loads no plug-ins";
	/* A plug-in would bring a second libc and libtraceevent, with heaps and lists of their own. */
	dl_iterate_phdr(find_interpreter, &is_dynamic);
	return is_dynamic ? NULL : "a statically linked trace-cmd loads no plug-ins";
}
