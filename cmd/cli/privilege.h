/* SPDX-License-Identifier: MIT */
/* What a setuid-root installation lets its users do: trace, and nothing else. */
#ifndef CLI_PRIVILEGE_H
#define CLI_PRIVILEGE_H

#include <tracereel/base.h>

/*
 * Gives up whatever rights @command, which may be NULL, does not need. Call it
 * before anything else. Without a setuid or setgid bit it does nothing.
 */
struct tcmd_error *privilege_settle(const char *command);

#endif
