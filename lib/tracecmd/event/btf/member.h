/* SPDX-License-Identifier: MIT */
/* Where a member lies in a structure that an event holds, for formats such as REC->fid.vnode. */
#ifndef EVENT_BTF_MEMBER_H
#define EVENT_BTF_MEMBER_H

#include "event/btf/btf.h"

#define MEMBER_PATH_BYTES 128

struct member_place {
	uint16_t offset; /* of the member, or of the word that holds a bit field */
	uint16_t bytes; /* of a number or an array's element; 0 for a structure */
	uint8_t first_bit, bits; /* of a bit field, counted in memory order; else 0 */
	bool is_signed, is_array;
};

/*
 * Writes "TAG.MEMBER..." for a field of the type @c_type and the ".MEMBER..." at @members.
 * Return: how much of @members that took; 0 if the type is no structure or the path too long.
 */
size_t member_path(const char *c_type, const char *members, char ret[MEMBER_PATH_BYTES]);

/* @set is indexed. *@ret is the place as the value of a fact. */
bool member_find(const struct btf_set *set, const char *path, int64_t *ret);

struct member_place member_place_of(int64_t fact);

#endif
