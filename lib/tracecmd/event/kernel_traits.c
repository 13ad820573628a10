// SPDX-License-Identifier: MIT
#include "event/kernel_traits.h"

#include "base/util.h"
#include "trace-dat/meta/options.h"

#define RELEASE(major, minor) ((major)*1000ul + (minor))

/* The option is "SYSTEM HOST RELEASE MACHINE", and a host's name may be empty. 0 if unknown. */
static unsigned long uname_release(const struct tcmd_catalog *catalog)
{
	const struct dat_option *uname = dat_meta_option(catalog->meta, DAT_OPT_UNAME);
	const char *text = uname ? uname->data.data : "";
	const char *machine = strrchr(text, ' ');
	const char *release = machine ? memrchr(text, ' ', (size_t)(machine - text)) : NULL;
	char *dot;

	if (!release)
		return 0;

	unsigned long major = strtoul(release, &dot, 10);

	return *dot == '.' ? RELEASE(major, strtoul(dot + 1, NULL, 10)) : 0;
}

/* Since Linux 6.15. */
static bool has_function_arguments(const struct tcmd_catalog *catalog)
{
	const struct tcmd_event *function = catalog_event_by_name(catalog, "ftrace", "function");

	return function && tcmd_event_find_field(function, "args");
}

/* Since Linux 6.19. */
static bool has_user_copies(const struct tcmd_catalog *catalog)
{
	static const char mark[] = "field:__data_loc char[] __";

	for (size_t i = 0; i < catalog->event_count; i++) {
		const struct tcmd_event *event = &catalog->events[i];

		if (str_equal(event->system, "syscalls") &&
		    memmem(event->format, event->format_bytes, mark, strlen(mark)))
			return true;
	}
	return false;
}

bool kernel_has_lazy_flag(const struct tcmd_catalog *catalog)
{
	return has_function_arguments(catalog) || uname_release(catalog) >= RELEASE(6, 13);
}

bool kernel_widens_printk_numbers(const struct tcmd_catalog *catalog)
{
	return has_function_arguments(catalog) || uname_release(catalog) >= RELEASE(6, 14);
}

bool kernel_prefixes_syscall_numbers(const struct tcmd_catalog *catalog)
{
	return has_user_copies(catalog) || uname_release(catalog) >= RELEASE(6, 18);
}
