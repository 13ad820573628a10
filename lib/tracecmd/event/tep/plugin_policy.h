/* SPDX-License-Identifier: MIT */
/* Whether this process may load libtraceevent plug-ins. */
#ifndef EVENT_TEP_PLUGIN_POLICY_H
#define EVENT_TEP_PLUGIN_POLICY_H

#include <stdbool.h>

/* Whether the process has, or could take back, rights that its user lacks. */
bool plugin_policy_is_privileged(void);

/* Return: NULL if plug-ins may be loaded, or else the reason, as a sentence for the user. */
const char *plugin_policy_refusal(void);

#endif
