/* SPDX-License-Identifier: MIT */
/* Finds a call's arguments, and the memory that they point to, in whichever events hold them. */
#ifndef OUTPUT_CALLS_VALUES_H
#define OUTPUT_CALLS_VALUES_H

#include "event/typed_node.h"
#include "output/calls/arguments.h"

/* Where one type of event keeps the arguments of one call. */
struct form {
	struct syscall_signature signature;
	const struct tcmd_field *registers; /* of raw_syscalls */
	const struct tcmd_field *numbers[SYSCALL_MAX_PARAMETERS];
	const struct tcmd_field *copies[SYSCALL_MAX_PARAMETERS]; /* the kernel's, of memory */
	char name[];
};

/* A field of a probe's event. */
struct probed {
	const struct typed_event *typed;
	const struct typed_node *node;
	const struct tcmd_record *record;
};

/* Memory that an argument points to. */
struct memory {
	struct field_span bytes; /* data is NULL if it is not in the trace */
	bool is_cut;
};

struct call_values {
	struct call_decoder *decoder;
	const struct call *call;
	const struct form *form;
};

const struct typed_event *call_typed_of(struct call_decoder *decoder,
					const struct tcmd_record *record);
const struct form *call_form_of(struct call_decoder *decoder, const struct call *call);
uint64_t call_probed_number(const struct probed *probed, const struct tcmd_field *field);
bool call_find_in(struct call_decoder *decoder, const struct tcmd_record *record, const char *name,
		  struct probed *ret);
bool call_find_entry_data(const struct call_values *values, const char *name, struct probed *ret);
bool call_holds_memory(const struct typed_node *node);
bool call_find_probed(const struct call_values *values, const char *name, struct probed *ret);
/* Whether it is zeros that may stand for a failed read. */
bool call_may_be_unread(const struct probed *probed);
struct memory call_memory_of(const struct probed *probed);
/* What the kernel copied from or to @address within the call: a string, or else bytes. */
struct memory call_find_kernel_copy(const struct call_values *values, const uint64_t *address,
				    bool is_string);
struct memory call_event_copy(const struct tcmd_field *copy, const struct tcmd_record *record);
bool call_find_number(const struct call_values *values, unsigned int index, uint64_t *ret);

#endif
