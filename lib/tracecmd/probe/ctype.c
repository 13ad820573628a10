/* SPDX-License-Identifier: MIT */
#include "probe/ctype.h"

#include <stdlib.h>

#include "private/parse.h"

#ifdef HAVE_LIBBPF

#include <bpf/btf.h>
#include <dirent.h>
#include <xxhash.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "base/vec.h"
#include "tracefs/names.h"

#define BTF_DIR "/sys/kernel/btf"

struct ctypes {
	VEC(struct btf *) files; /* the kernel's, then its modules' */
	struct map by_name; /* see name_key(); a value is a file's index above a type's id */
	bool tried_kernel, tried_modules;
};

/* C's name spaces, and functions apart. */
enum space {
	SPACE_NONE,
	SPACE_PLAIN,
	SPACE_TAG,
	SPACE_FUNCTION
};

static enum space space_of(const struct btf_type *type)
{
	if (btf_is_composite(type) || btf_is_any_enum(type))
		return SPACE_TAG;
	if (btf_is_int(type) || btf_is_float(type) || btf_is_typedef(type))
		return SPACE_PLAIN;
	return btf_is_func(type) ? SPACE_FUNCTION : SPACE_NONE;
}

static uint64_t name_key(const char *name, enum space space)
{
	return XXH3_64bits_withSeed(name, strlen(name), space);
}

static uint32_t first_id(const struct btf *btf)
{
	return btf__base_btf(btf) ? btf__type_cnt(btf__base_btf(btf)) : 1;
}

/* libbpf searches by name linearly, which a glob over all system calls cannot afford. */
static void load(struct ctypes *types, const char *name, struct btf *base)
{
	cleanup_buf struct buf path = {};

	buf_printf(&path, BTF_DIR "/%s", name);

	struct btf *btf = btf__parse_raw_split(buf_str(&path), base);

	if (!btf || !vec_push(&types->files, btf)) {
		btf__free(btf);
		return;
	}
	for (uint32_t id = first_id(btf); id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (!type->name_off || space_of(type) == SPACE_NONE)
			continue;

		uint64_t key = name_key(btf__name_by_offset(btf, type->name_off), space_of(type));
		struct map_entry *entry = map_put(&types->by_name, key);

		if (entry && !entry->value)
			entry->value = (uint64_t)(types->files.count - 1) << 32 | id;
	}
}

static void load_modules(struct ctypes *types)
{
	DIR *dir = types->files.count ? opendir(BTF_DIR) : NULL;

	types->tried_modules = true;
	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (entry->d_name[0] != '.' && !str_equal(entry->d_name, "vmlinux"))
			load(types, entry->d_name, types->files.items[0]);
	}
	closedir(dir);
}

static bool find(struct ctypes *types, const char *name, enum space space, struct ctype *ret)
{
	uint64_t key = name_key(name, space);

	if (!types->tried_kernel)
		load(types, "vmlinux", NULL);
	types->tried_kernel = true;
	if (!map_find(&types->by_name, key) && !types->tried_modules)
		load_modules(types);

	const struct map_entry *entry = map_find(&types->by_name, key);

	if (entry)
		*ret = (struct ctype){ types->files.items[entry->value >> 32],
				       (uint32_t)entry->value };
	return entry;
}

struct ctypes *ctypes_create(void)
{
	return calloc(1, sizeof(struct ctypes));
}

void ctypes_destroy(struct ctypes *types)
{
	if (!types)
		return;
	while (types->files.count)
		btf__free(types->files.items[--types->files.count]);
	vec_deinit(&types->files);
	map_deinit(&types->by_name);
	free(types);
}

static struct tcmd_error *unknown_type(const struct ctypes *types, const char *name,
				       enum space space)
{
	struct tcmd_nearest nearest = { .wanted = name };

	if (!types->files.count)
		return error_new(UNSUPPORTED, "types need a kernel with CONFIG_DEBUG_INFO_BTF");

	const struct btf *btf = types->files.items[0];

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (type->name_off && space_of(type) == space)
			tcmd_nearest_offer(&nearest, btf__name_by_offset(btf, type->name_off));
	}
	return error_new(NOT_FOUND, "the kernel has no type '%s'%s", name,
			 tcmd_nearest_hint(&nearest));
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
	enum space space = SPACE_PLAIN;
	const char *name = "";

	TRY(names_split(&words, text, " \t*"));
	names_each(word, &words) {
		if (str_equal(word, "struct") || str_equal(word, "union") ||
		    str_equal(word, "enum"))
			space = SPACE_TAG;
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
	if (!find(types, name, SPACE_FUNCTION, ret))
		return false;
	ret->id = btf__type_by_id(ret->btf, ret->id)->type;
	return true;
}

static const char *name_of(struct ctype type, const struct btf_type *raw)
{
	return btf__name_by_offset(type.btf, raw->name_off);
}

/* Return: NULL unless @type is one of BTF's own. @shape may be NULL. */
static const struct btf_type *strip(struct ctype type, struct ctype_shape *shape)
{
	if (!type.btf || type.pointers)
		return NULL;

	const struct btf_type *raw = btf__type_by_id(type.btf, type.id);

	for (; btf_is_mod(raw) || btf_is_typedef(raw); raw = btf__type_by_id(type.btf, raw->type)) {
		if (shape && btf_is_typedef(raw) && !*shape->alias)
			shape->alias = name_of(type, raw);
		if (shape && btf_is_const(raw))
			shape->is_const = true;
	}
	return raw;
}

static enum ctype_class class_of(const struct btf_type *raw)
{
	if (btf_is_int(raw) || btf_is_any_enum(raw))
		return CTYPE_INTEGER;
	if (btf_is_composite(raw))
		return CTYPE_STRUCT;
	if (btf_is_ptr(raw))
		return CTYPE_POINTER;
	if (btf_is_array(raw))
		return CTYPE_ARRAY;
	if (btf_is_float(raw))
		return CTYPE_FLOAT;
	return btf_is_func_proto(raw) ? CTYPE_FUNCTION : CTYPE_VOID;
}

struct ctype_shape ctype_shape(struct ctype type)
{
	struct ctype_shape shape = { .alias = "", .name = "", .bytes = sizeof(long) };
	const struct btf_type *raw = strip(type, &shape);

	if (type.btf)
		shape.bytes = (uint32_t)btf__pointer_size(type.btf);
	if (type.pointers) {
		shape.class = CTYPE_POINTER;
		shape.element = (struct ctype){ type.btf, type.id, type.pointers - 1 };
	}
	if (!raw)
		return shape;

	int64_t bytes = btf__resolve_size(type.btf, type.id);

	shape.class = class_of(raw);
	shape.bytes = (uint32_t)MAX(bytes, 0);
	shape.name = name_of(type, raw);
	shape.is_char = btf_is_int(raw) && str_equal(shape.name, "char");
	shape.is_signed = btf_is_int(raw) ? btf_int_encoding(raw) & BTF_INT_SIGNED :
					    btf_is_any_enum(raw) && btf_kflag(raw);
	if (btf_is_ptr(raw) || btf_is_func_proto(raw))
		shape.element = (struct ctype){ type.btf, raw->type };
	if (btf_is_array(raw)) {
		shape.element = (struct ctype){ type.btf, btf_array(raw)->type };
		shape.count = btf_array(raw)->nelems;
	}
	return shape;
}

bool ctype_member(struct ctype type, uint32_t index, struct ctype_member *ret)
{
	const struct btf_type *raw = strip(type, NULL);

	if (!raw || index >= btf_vlen(raw))
		return false;
	if (btf_is_func_proto(raw)) {
		const struct btf_param *parameter = &btf_params(raw)[index];

		*ret = (struct ctype_member){ btf__name_by_offset(type.btf, parameter->name_off),
					      { type.btf, parameter->type } };
		return parameter->type != 0; /* "..." has none */
	}
	if (!btf_is_composite(raw))
		return false;
	*ret = (struct ctype_member){
		.name = btf__name_by_offset(type.btf, btf_members(raw)[index].name_off),
		.type = { type.btf, btf_members(raw)[index].type },
		.bit_offset = btf_member_bit_offset(raw, index),
		.bits = btf_member_bitfield_size(raw, index),
	};
	return true;
}

bool ctype_enumerator(struct ctype type, uint32_t index, struct ctype_enumerator *ret)
{
	const struct btf_type *raw = strip(type, NULL);

	if (!raw || !btf_is_any_enum(raw) || index >= btf_vlen(raw))
		return false;
	if (btf_is_enum(raw)) {
		ret->name = btf__name_by_offset(type.btf, btf_enum(raw)[index].name_off);
		ret->value = (uint32_t)btf_enum(raw)[index].val;
	} else {
		ret->name = btf__name_by_offset(type.btf, btf_enum64(raw)[index].name_off);
		ret->value = btf_enum64_value(&btf_enum64(raw)[index]);
	}
	return true;
}

static const char *keyword_of(const struct btf_type *raw)
{
	if (btf_is_union(raw) || (btf_is_fwd(raw) && btf_kflag(raw)))
		return "union ";
	if (btf_is_struct(raw) || btf_is_fwd(raw))
		return "struct ";
	return btf_is_any_enum(raw) ? "enum " : "";
}

void ctype_spell(struct ctype type, struct buf *out)
{
	if (!type.btf)
		return;

	const struct btf_type *raw = btf__type_by_id(type.btf, type.id);

	if (btf_is_const(raw) && !btf_is_ptr(btf__type_by_id(type.btf, raw->type)))
		buf_add_str(out, "const ");
	if (btf_is_mod(raw) || btf_is_ptr(raw))
		ctype_spell((struct ctype){ type.btf, raw->type, btf_is_ptr(raw) }, out);
	else if (btf_is_array(raw))
		ctype_spell((struct ctype){ type.btf, btf_array(raw)->type, 1 }, out);
	else if (btf_is_void(raw) || btf_is_func_proto(raw))
		buf_add_str(out, "void ");
	else
		buf_printf(out, "%s%s ", keyword_of(raw), name_of(type, raw));
	buf_fill(out, '*', type.pointers);
}

#else

struct ctypes {
	char nothing;
};

struct ctypes *ctypes_create(void)
{
	return calloc(1, sizeof(struct ctypes));
}

void ctypes_destroy(struct ctypes *types)
{
	free(types);
}

struct tcmd_error *ctypes_parse(struct ctypes *types, const char *text, struct ctype *ret)
{
	return error_new(UNSUPPORTED, "types need libbpf, which this build lacks");
}

bool ctypes_try(struct ctypes *types, const char *text, struct ctype *ret)
{
	*ret = (struct ctype){};
	return false;
}

bool ctypes_function(struct ctypes *types, const char *name, struct ctype *ret)
{
	return false;
}

struct ctype_shape ctype_shape(struct ctype type)
{
	return (struct ctype_shape){ .alias = "", .name = "", .bytes = sizeof(long) };
}

bool ctype_member(struct ctype type, uint32_t index, struct ctype_member *ret)
{
	return false;
}

bool ctype_enumerator(struct ctype type, uint32_t index, struct ctype_enumerator *ret)
{
	return false;
}

void ctype_spell(struct ctype type, struct buf *out)
{
}

#endif
