/* SPDX-License-Identifier: MIT */
/* The probes that a program declares with <sys/sdt.h>, as its ELF notes describe them. */
#ifndef PROBE_USDT_H
#define PROBE_USDT_H

#include "event/elf/file.h"

#define USDT_MAX_ARGUMENTS 12
#define USDT_SOURCE_BYTES 48

struct usdt_argument {
	unsigned int bytes;
	bool is_signed;
	char source[USDT_SOURCE_BYTES]; /* how the kernel fetches it; "" if it cannot */
};

/* One place in the code. Inlining and templates give a probe many. */
struct usdt_place {
	char *name; /* PROVIDER:NAME */
	uint64_t offset; /* in the file, like the next */
	uint64_t semaphore; /* a counter that tells the program it is watched; 0: none */
	unsigned int nr_arguments;
	struct usdt_argument arguments[USDT_MAX_ARGUMENTS];
};

/* All zero is empty. */
struct usdt_places {
	VEC(struct usdt_place) list; /* those that can share an event are neighbours */
};

struct tcmd_error *usdt_places_load(const struct elf_file *file, struct usdt_places *places);
void usdt_places_deinit(struct usdt_places *places);
#define cleanup_usdt_places __attribute__((cleanup(usdt_places_deinit)))

/* Whether both are of one probe, with arguments of the same types. */
bool usdt_places_share_event(const struct usdt_place *a, const struct usdt_place *b);

#endif
