/* SPDX-License-Identifier: MIT */
/* From the assembler's operand for an argument of a USDT probe to the kernel's fetch. */
#ifndef PROBE_USDT_OPERAND_H
#define PROBE_USDT_OPERAND_H

#include "probe/usdt.h"

struct usdt_context {
	const struct elf_file *file;
	uint64_t address, offset; /* of the probed place */
};

/* Leaves @source alone if the kernel has no such fetch, as for an indexed address. */
void usdt_operand_translate(const char *operand, const struct usdt_context *context,
			    char source[USDT_SOURCE_BYTES]);

#endif
