// SPDX-License-Identifier: MIT
/*
 * The iterators of libtracecmd 1.3, which only a negative result stops. A
 * program linked against that unversioned library gets the oldest version of
 * each symbol, and so these. Nothing else refers to this file, which keeps
 * its versioned names out of static links.
 */
#include "compat/input.h"

TCMD_API int compat_iterate_1_3(struct tracecmd_input *handle, cpu_set_t *cpus, int cpu_size,
				iterate_fn *callback, void *data);
TCMD_API int compat_iterate_multi_1_3(struct tracecmd_input **handles, int count,
				      iterate_fn *callback, void *data);

__asm__(".symver compat_iterate_1_3, tracecmd_iterate_events@LIBTRACECMD_1.3");
__asm__(".symver compat_iterate_multi_1_3, tracecmd_iterate_events_multi@LIBTRACECMD_1.3");

int compat_iterate_1_3(struct tracecmd_input *handle, cpu_set_t *cpus, int cpu_size,
		       iterate_fn *callback, void *data)
{
	return compat_iterate(&(struct iterate_request){ &handle, 1, cpus, cpu_size, callback, data,
							 .only_negative_stops = true });
}

int compat_iterate_multi_1_3(struct tracecmd_input **handles, int count, iterate_fn *callback,
			     void *data)
{
	return compat_iterate(&(struct iterate_request){ handles, count, NULL, 0, callback, data,
							 .only_negative_stops = true });
}
