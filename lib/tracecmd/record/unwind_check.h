/* SPDX-License-Identifier: MIT */
/*
 * Whether libdw may be given a file's .eh_frame. It makes room for whatever register a rule names,
 * so a few bytes in any traced program could take gigabytes of the recorder's memory.
 */
#ifndef RECORD_UNWIND_CHECK_H
#define RECORD_UNWIND_CHECK_H

#include "event/elf/file.h"

#define UNWIND_REGISTER_LIMIT 256 /* above every number that the machines' ABIs assign */
#define UNWIND_MAX_REMEMBERED 256 /* sets of rules that one function holds at a time */

/* Whether all the rules that libdw can reach keep to those limits, in a form that linkers write. */
bool unwind_rules_are_bounded(const struct elf_file *file);

#endif
