/* SPDX-License-Identifier: MIT */
/* Where the running kernel's probes differ from others', and only its version tells. */
#ifndef PROBE_QUIRKS_H
#define PROBE_QUIRKS_H

#include <stdbool.h>

/*
 * An event probe got only the first byte of a field of type "char *" until Linux 6.1.178,
 * 6.12.97 and a release not later than 7.3.
 */
bool kernel_may_cut_pointers(void);

/*
 * Whether, if its guards show no failures, that is because it stores zeros for a failed read.
 * Linux 6.1.196 began that. Before 6.5, guards may also be mute while such a read leaves old bytes.
 */
bool kernel_may_zero_failed_reads(void);

#endif
