/* SPDX-License-Identifier: MIT */
/* One C type of a kernel's BTF: its shape, its members and its spelling. */
#ifndef EVENT_BTF_CTYPE_H
#define EVENT_BTF_CTYPE_H

#include "base/buf.h"

struct btf;

/* A value that lives as long as its struct btf_set. All zero is a number of unknown type. */
struct ctype {
	const struct btf *btf;
	uint32_t id;
	unsigned int pointers; /* how many levels of pointer lead to the type @id */
};

enum ctype_class {
	CTYPE_UNKNOWN,
	CTYPE_VOID,
	CTYPE_INTEGER,
	CTYPE_FLOAT,
	CTYPE_POINTER,
	CTYPE_ARRAY,
	CTYPE_STRUCT, /* or union */
	CTYPE_FUNCTION,
};

/* A type seen through its typedefs and qualifiers. */
struct ctype_shape {
	enum ctype_class class;
	uint32_t bytes;
	bool is_signed, is_char, is_const, is_enum, is_union, is_variadic;
	const char *alias; /* the outermost typedef, or "" */
	const char *name; /* of a structure, or "" */
	struct ctype element; /* of a pointer or an array */
	uint32_t count; /* of an array */
};

struct ctype_member {
	const char *name; /* "" if it has none */
	struct ctype type;
	uint32_t bit_offset;
	uint32_t bits; /* 0 unless it is a bit field */
};

struct ctype_enumerator {
	const char *name;
	uint64_t value;
};

struct ctype_shape ctype_shape(struct ctype type);

/* Each returns false past the last. */
bool ctype_member(struct ctype type, uint32_t index, struct ctype_member *ret);
bool ctype_enumerator(struct ctype type, uint32_t index, struct ctype_enumerator *ret);

/* Appends the type as C would write it before a name, such as "int " or "struct file *". */
void ctype_spell(struct ctype type, struct buf *out);

/* Appends a function's parameters, such as "(int fd, const char *name)". */
void ctype_spell_parameters(struct ctype function, struct buf *out);

#endif
