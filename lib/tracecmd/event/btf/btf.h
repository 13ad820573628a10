/* SPDX-License-Identifier: MIT */
/*
 * A kernel's types, read with libbpf: vmlinux's, and those of modules on top of them.
 * All zeros is an empty set. Without libbpf, adding to one fails and says so.
 */
#ifndef EVENT_BTF_BTF_H
#define EVENT_BTF_BTF_H

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"
#include "event/btf/ctype.h"

#define BTF_VMLINUX "vmlinux"

struct btf_file {
	struct btf *btf;
	char *module; /* BTF_VMLINUX or a module's name, if it is the running kernel's; else "" */
	struct map by_name; /* see btf_set_index() */
};

struct btf_set {
	VEC(struct btf_file) files; /* vmlinux first */
	size_t indexed_count;
};

void btf_set_deinit(struct btf_set *set);
#define cleanup_btf_set __attribute__((cleanup(btf_set_deinit)))

/* Raw BTF, or an ELF file that has some. The first file is vmlinux's. */
struct tcmd_error *btf_set_add_file(struct btf_set *set, const char *path);

/* Raw BTF that needs no other. It is copied. */
struct tcmd_error *btf_set_add_data(struct btf_set *set, const void *data, size_t size);

/* For a running kernel without BTF: C's integer types, and the kernel's names for them. */
struct tcmd_error *btf_set_add_integers(struct btf_set *set);

/* For BTF of another machine, which does not state it. */
void btf_set_pointer_bytes(struct btf_set *set, unsigned int bytes);

/* One file of the running kernel: BTF_VMLINUX first, then modules by name. */
struct tcmd_error *btf_set_add_running(struct btf_set *set, const char *module);

/* What the set lacks of the running kernel's, with every loaded module's that can be read. */
struct tcmd_error *btf_set_add_kernel(struct btf_set *set);

/* Return: the running kernel's file of that name, or NULL if the set lacks it. */
const struct btf_file *btf_set_module(const struct btf_set *set, const char *module);

/* C's name spaces, and functions apart. */
enum btf_space {
	BTF_SPACE_NONE,
	BTF_SPACE_PLAIN,
	BTF_SPACE_TAG,
	BTF_SPACE_FUNCTION,
};

/* Makes the files added so far searchable. libbpf itself would walk all types for each name. */
struct tcmd_error *btf_set_index(struct btf_set *set);

/* The first type of that name, which has @length bytes. For a function, its prototype. */
bool btf_file_find(const struct btf_file *file, enum btf_space space, const char *name,
		   size_t length, struct ctype *ret);
bool btf_set_find(const struct btf_set *set, enum btf_space space, const char *name, size_t length,
		  struct ctype *ret);

/* Any member may be NULL. */
struct btf_visitor {
	void (*enumerator)(void *context, const char *name, int64_t value);
	void (*structure)(void *context, const char *name, uint32_t bytes);
	void (*name)(void *context, enum btf_space space, const char *name);
};

/* Visits the named constants and types that @file itself defines. */
void btf_file_visit(const struct btf_file *file, const struct btf_visitor *visitor, void *context);

#endif
