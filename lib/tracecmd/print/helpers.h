/* SPDX-License-Identifier: MIT */
/* The functions of print formats that yield text. Each finds its arguments in a, b and c. */
#ifndef PRINT_HELPERS_H
#define PRINT_HELPERS_H

#include "print/expr.h"

expr_helper_fn helper_hex; /* (bytes, count) */
expr_helper_fn helper_hex_string; /* (bytes, count) */
expr_helper_fn helper_array; /* (bytes, count, element size) */
expr_helper_fn helper_whole_array; /* the same, always in the kernel's style */
expr_helper_fn helper_escaped; /* (bytes, count) */
expr_helper_fn helper_flag_sets; /* (bytes, the flags of a value) */
expr_helper_fn helper_bitmask; /* (bytes) */
expr_helper_fn helper_cpumask; /* (bytes) */
expr_helper_fn helper_device; /* (dev_t) */
expr_helper_fn helper_jiffies; /* (jiffies), where HZ is unknown */
expr_helper_fn helper_xen_hypercall; /* (number) */
expr_helper_fn helper_memory_error; /* (EDAC error type) */
expr_helper_fn helper_scsi_command; /* (bytes, count) */
expr_helper_fn helper_stack; /* (bytes) */

/* The op of a hex dump. */
enum hex_dump_layout {
	HEX_DUMP_GROUP_BYTES = 0xf,
	HEX_DUMP_WIDE = 1 << 4, /* 32 bytes a row, not 16 */
	HEX_DUMP_OFFSETS = 1 << 5,
	HEX_DUMP_TEXT = 1 << 6,
};

expr_helper_fn helper_hex_dump; /* (bytes, count, prefix of each row) */

/* For the built-in rewrites. */
expr_helper_fn helper_symbol; /* (address, enum symbol_form) */
expr_helper_fn helper_probe_string; /* (string) */
expr_helper_fn helper_user_buffer; /* (a system call's copy of a buffer) */
expr_helper_fn helper_guest_symbol; /* (address) */
expr_helper_fn helper_kvm_exit; /* (isa, reason) */

#endif
