// SPDX-License-Identifier: MIT
#include "event/btf/member.h"

#include <stdio.h>

#define MAX_UNNAMED_DEPTH 8
/* Damaged BTF could have every member lead back to its own structure. */
#define MAX_MEMBERS_SEARCHED 65536

size_t member_path(const char *c_type, const char *members, char ret[MEMBER_PATH_BYTES])
{
	const char *tag = strrchr(c_type, ' ');
	size_t length = strspn(members, IDENTIFIER_CHARACTERS ".");

	if (!tag || *members != '.' ||
	    (!str_has_prefix(c_type, "struct ") && !str_has_prefix(c_type, "union ")) ||
	    tag[1 + strspn(tag + 1, IDENTIFIER_CHARACTERS)] || length >= MEMBER_PATH_BYTES)
		return 0;
	return snprintf(ret, MEMBER_PATH_BYTES, "%s%.*s", tag + 1, (int)length, members) <
			       MEMBER_PATH_BYTES ?
		       length :
		       0;
}

struct search {
	const char *name;
	size_t length;
	unsigned int searched;
};

static bool find_named(struct search *search, struct ctype type, unsigned int depth,
		       struct ctype_member *ret)
{
	struct ctype_member member;

	for (uint32_t i = 0;
	     search->searched++ < MAX_MEMBERS_SEARCHED && ctype_member(type, i, &member); i++) {
		if (strlen(member.name) == search->length &&
		    !memcmp(member.name, search->name, search->length)) {
			*ret = member;
			return true;
		}
		if (!*member.name && depth < MAX_UNNAMED_DEPTH &&
		    find_named(search, member.type, depth + 1, ret)) {
			ret->bit_offset += member.bit_offset;
			return true;
		}
	}
	return false;
}

bool member_find(const struct btf_set *set, const char *path, int64_t *ret)
{
	struct search search = { path, strcspn(path, ".") };
	struct ctype_member member = {};
	uint64_t bit_offset = 0;

	if (!btf_set_find(set, BTF_SPACE_TAG, search.name, search.length, &member.type))
		return false;
	while (search.name[search.length]) {
		search.name += search.length + 1;
		search.length = strcspn(search.name, ".");
		if (!find_named(&search, member.type, 0, &member))
			return false;
		bit_offset += member.bit_offset;
	}

	struct ctype_shape whole = ctype_shape(member.type);
	bool is_array = whole.class == CTYPE_ARRAY;
	struct ctype_shape shape = is_array ? ctype_shape(whole.element) : whole;
	uint64_t bytes =
		shape.class == CTYPE_INTEGER || shape.class == CTYPE_POINTER ? shape.bytes : 0;
	uint64_t first_bit = member.bits && bytes ? bit_offset % (8 * bytes) : 0;
	uint64_t offset = (bit_offset - first_bit) / 8;

	if (offset > UINT16_MAX || bytes > 8 || first_bit + member.bits > 8 * bytes)
		return false;
	*ret = (int64_t)(offset | bytes << 16 | first_bit << 24 | (uint64_t)member.bits << 32 |
			 (uint64_t)shape.is_signed << 40 | (uint64_t)is_array << 41);
	return true;
}

struct member_place member_place_of(int64_t fact)
{
	return (struct member_place){
		.offset = (uint16_t)fact,
		.bytes = (uint8_t)(fact >> 16),
		.first_bit = (uint8_t)(fact >> 24),
		.bits = (uint8_t)(fact >> 32),
		.is_signed = fact >> 40 & 1,
		.is_array = fact >> 41 & 1,
	};
}
