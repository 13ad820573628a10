/* SPDX-License-Identifier: MIT */
/*
 * A made-up layout for the kernel. Each symbol and constant string that a record refers to gets the
 * next free address, so names and offsets stay and nothing else does. All zeros is an empty one.
 */
#ifndef REDACT_RELOCATION_H
#define REDACT_RELOCATION_H

#include "base/buf.h"
#include "base/map.h"
#include "event/catalog.h"

struct relocation {
	struct map places; /* from a symbol or string to its new address */
	struct buf symbols, strings; /* as in kallsyms and printk_formats */
	uint64_t symbol_bytes, string_count;
	bool failed; /* memory ran out */
};

void relocation_deinit(struct relocation *relocation);

/* The new address of _stext. */
uint64_t relocation_base(const struct tcmd_catalog *catalog);

/* The new place of an @address in @record. Return: 0 if no symbol or string has it. */
uint64_t relocation_move(struct relocation *relocation, const struct tcmd_record *record,
			 uint64_t address);

/* Likewise for a format of trace_printk(), which will then print itself and take no arguments. */
uint64_t relocation_move_format(struct relocation *relocation, const struct tcmd_catalog *catalog,
				uint64_t address);

struct tcmd_error *relocation_store(const struct relocation *relocation, struct dat_meta *meta);

#endif
