// SPDX-License-Identifier: MIT
#include "probe/kernel_types.h"

#include "base/cleanup.h"
#include "event/btf/btf.h"
#include "private/parse.h"
#include "tracefs/names.h"

struct ctypes {
	struct btf_set set;
	struct tcmd_error *missing; /* why the set has integers at most */
	bool tried_kernel, tried_modules;
};

static bool find(struct ctypes *types, const char *name, enum btf_space space, struct ctype *ret)
{
	struct btf_set *set = &types->set;

	if (!types->tried_kernel) {
		types->missing = btf_set_add_running(set, BTF_VMLINUX) ?: btf_set_index(set);
		if (!set->files.count)
			tcmd_error_destroy(btf_set_add_integers(set) ?: btf_set_index(set));
	}
	types->tried_kernel = true;
	if (btf_set_find(set, space, name, strlen(name), ret))
		return true;
	if (types->missing || types->tried_modules)
		return false;
	types->tried_modules = true;
	tcmd_error_destroy(btf_set_add_kernel(set) ?: btf_set_index(set));
	return btf_set_find(set, space, name, strlen(name), ret);
}

struct ctypes *ctypes_create(void)
{
	return calloc(1, sizeof(struct ctypes));
}

void ctypes_destroy(struct ctypes *types)
{
	if (!types)
		return;
	btf_set_deinit(&types->set);
	tcmd_error_destroy(types->missing);
	free(types);
}

struct similar_names {
	enum btf_space space;
	struct tcmd_nearest nearest;
};

static void offer_name(void *context, enum btf_space space, const char *name)
{
	struct similar_names *similar = context;

	if (space == similar->space)
		tcmd_nearest_offer(&similar->nearest, name);
}

static struct tcmd_error *unknown_type(const struct ctypes *types, const char *name,
				       enum btf_space space)
{
	struct similar_names similar = { space, { .wanted = name } };

	if (types->missing)
		return tcmd_error_copy(types->missing);
	btf_file_visit(types->set.files.items, &(struct btf_visitor){ .name = offer_name },
		       &similar);
	return error_new(NOT_FOUND, "the kernel has no type '%s'%s", name,
			 tcmd_nearest_hint(&similar.nearest));
}

/* Compilers spell the longer integers differently in BTF, so the kernel's typedefs stand in. */
static const char *plain_name(const struct names *words, const char *name)
{
	bool is_unsigned = names_has(words, "unsigned");
	size_t longs = 0;

	names_each(word, words)
		longs += str_equal(word, "long");
	if (longs > 1)
		return is_unsigned ? "__u64" : "__s64";
	if (longs)
		return is_unsigned ? "__kernel_ulong_t" : "__kernel_long_t";
	if (names_has(words, "short"))
		return is_unsigned ? "__u16" : "__s16";
	if (is_unsigned)
		return names_has(words, "char") ? "__u8" : "unsigned int";
	if (names_has(words, "signed"))
		return names_has(words, "char") ? "__s8" : "int";
	return name;
}

static struct tcmd_error *parse(struct ctypes *types, const char *text, bool explain,
				struct ctype *ret)
{
	cleanup_names struct names words = {};
	enum btf_space space = BTF_SPACE_PLAIN;
	const char *name = "";

	TRY(names_split(&words, text, " \t*"));
	names_each(word, &words) {
		if (str_equal(word, "struct") || str_equal(word, "union") ||
		    str_equal(word, "enum"))
			space = BTF_SPACE_TAG;
		else if (!str_equal(word, "const") && !str_equal(word, "volatile") &&
			 !str_has_prefix(word, "__attribute") && !str_equal(word, "__user"))
			name = word;
	}
	name = plain_name(&words, name);
	if (!find(types, str_equal(name, "void") ? "int" : name, space, ret))
		return explain ? unknown_type(types, name, space) :
				 error_new(NOT_FOUND, "no such type");
	if (str_equal(name, "void"))
		ret->id = 0;
	for (; *text; text++)
		ret->pointers += *text == '*';
	return NULL;
}

struct tcmd_error *ctypes_parse(struct ctypes *types, const char *text, struct ctype *ret)
{
	return parse(types, text, true, ret);
}

bool ctypes_try(struct ctypes *types, const char *text, struct ctype *ret)
{
	*ret = (struct ctype){};

	cleanup_error struct tcmd_error *err = parse(types, text, false, ret);

	return !err;
}

bool ctypes_function(struct ctypes *types, const char *name, struct ctype *ret)
{
	return find(types, name, BTF_SPACE_FUNCTION, ret);
}
