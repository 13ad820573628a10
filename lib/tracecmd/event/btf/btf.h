/* SPDX-License-Identifier: MIT */
/*
 * The kernel's types, read with libbpf: vmlinux's, and those of modules on top of them.
 * All zeros is an empty set. Without libbpf, adding to one fails and says so.
 */
#ifndef EVENT_BTF_BTF_H
#define EVENT_BTF_BTF_H

#include "base/error.h"
#include "base/vec.h"

struct btf;

struct btf_set {
	VEC(struct btf *) files; /* vmlinux first */
};

void btf_set_deinit(struct btf_set *set);
#define cleanup_btf_set __attribute__((cleanup(btf_set_deinit)))

/* Raw BTF, or an ELF file that has some. The first file is vmlinux's. */
struct tcmd_error *btf_set_add_file(struct btf_set *set, const char *path);

/* The running kernel's, with every loaded module's that can be read. */
struct tcmd_error *btf_set_add_kernel(struct btf_set *set);

struct btf_visitor {
	void (*enumerator)(void *context, const char *name, int64_t value);
	void (*structure)(void *context, const char *name, uint32_t bytes);
};

/* Visits the named constants and structures of one file of the set. */
void btf_set_visit(const struct btf_set *set, size_t file, const struct btf_visitor *visitor,
		   void *context);

#endif
