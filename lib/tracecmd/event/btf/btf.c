// SPDX-License-Identifier: MIT
#include "event/btf/btf.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/cleanup.h"

#define KERNEL_BTF_DIR "/sys/kernel/btf"

#ifdef HAVE_LIBBPF

#include <bpf/btf.h>

static void file_deinit(struct btf_file *file)
{
	btf__free(file->btf);
	free(file->module);
	map_deinit(&file->by_name);
}

/* Takes @btf. */
static struct tcmd_error *add_parsed(struct btf_set *set, struct btf *btf, const char *module)
{
	struct btf_file file = { btf, strdup(module) };

	if (file.module && vec_push(&set->files, file))
		return NULL;
	file_deinit(&file);
	return error_nomem();
}

static bool is_elf(FILE *file)
{
	char magic[4];

	return fread(magic, sizeof(magic), 1, file) == 1 && memcmp(magic, "\177ELF", 4) == 0;
}

static struct tcmd_error *add_file(struct btf_set *set, const char *path, const char *module)
{
	struct btf *base = set->files.count ? set->files.items[0].btf : NULL;
	FILE *file = fopen(path, "rbe");

	if (!file)
		return error_from_errno(errno, "open %s", path);

	/* libbpf complains on standard error if it has to guess. */
	bool elf = is_elf(file);

	(void)fclose(file);

	struct btf *btf = elf ? btf__parse_elf_split(path, base) : btf__parse_raw_split(path, base);

	if (!btf)
		return error_new(INVALID, "%s does not hold %s BTF", path,
				 base ? "a module's" : "a kernel's");
	return add_parsed(set, btf, module);
}

struct tcmd_error *btf_set_add_data(struct btf_set *set, const void *data, size_t size)
{
	struct btf *btf = size <= UINT32_MAX ? btf__new(data, (uint32_t)size) : NULL;

	return btf ? add_parsed(set, btf, "") : error_new(INVALID, "its BTF cannot be parsed");
}

struct tcmd_error *btf_set_add_integers(struct btf_set *set)
{
	static const struct {
		size_t bytes;
		int encoding;
		const char *names[4];
	} integers[] = {
		{ 1, 0, { "char" } },
		{ 1, BTF_INT_BOOL, { "_Bool", "bool" } },
		{ 1, BTF_INT_SIGNED, { "signed char", "__s8", "s8" } },
		{ 1, 0, { "unsigned char", "__u8", "u8" } },
		{ 2, BTF_INT_SIGNED, { "short", "__s16", "s16" } },
		{ 2, 0, { "unsigned short", "__u16", "u16", "umode_t" } },
		{ 4, BTF_INT_SIGNED, { "int", "__s32", "s32", "pid_t" } },
		{ 4, 0, { "unsigned int", "__u32", "u32" } },
		{ 8, BTF_INT_SIGNED, { "long long", "__s64", "s64", "loff_t" } },
		{ 8, 0, { "unsigned long long", "__u64", "u64" } },
		{ sizeof(long), BTF_INT_SIGNED, { "long", "__kernel_long_t", "ssize_t" } },
		{ sizeof(long), 0, { "unsigned long", "__kernel_ulong_t", "size_t" } },
	};
	struct btf *btf = btf__new_empty();
	bool failed = !btf;

	for (size_t i = 0; i < ARRAY_SIZE(integers) && !failed; i++) {
		const char *const *names = integers[i].names;
		int id = btf__add_int(btf, names[0], integers[i].bytes, integers[i].encoding);

		failed = id < 0;
		for (size_t n = 1; n < ARRAY_SIZE(integers[i].names) && names[n] && !failed; n++)
			failed = btf__add_typedef(btf, names[n], id) < 0;
	}
	if (!failed)
		return add_parsed(set, btf, "");
	btf__free(btf);
	return error_nomem();
}

void btf_set_pointer_bytes(struct btf_set *set, unsigned int bytes)
{
	vec_for_each(file, &set->files)
		btf__set_pointer_size(file->btf, bytes);
}

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	return btf__name_by_offset(btf, offset) ?: "";
}

static uint32_t first_id(const struct btf *btf)
{
	return btf__base_btf(btf) ? btf__type_cnt(btf__base_btf(btf)) : 1;
}

static enum btf_space space_of(const struct btf_type *type)
{
	if (!type->name_off)
		return BTF_SPACE_NONE;
	if (btf_is_composite(type) || btf_is_any_enum(type))
		return BTF_SPACE_TAG;
	if (btf_is_int(type) || btf_is_float(type) || btf_is_typedef(type))
		return BTF_SPACE_PLAIN;
	return btf_is_func(type) ? BTF_SPACE_FUNCTION : BTF_SPACE_NONE;
}

static struct tcmd_error *index_file(struct btf_file *file)
{
	for (uint32_t id = first_id(file->btf), end = btf__type_cnt(file->btf); id < end; id++) {
		const struct btf_type *type = btf__type_by_id(file->btf, id);
		enum btf_space space = space_of(type);

		if (space == BTF_SPACE_NONE)
			continue;

		const char *name = name_at(file->btf, type->name_off);
		struct map_entry *entry =
			map_put(&file->by_name, XXH3_64bits_withSeed(name, strlen(name), space));

		if (!entry)
			return error_nomem();
		if (!entry->value)
			entry->value = space == BTF_SPACE_FUNCTION ? type->type : id;
	}
	return NULL;
}

static void visit_enum(const struct btf *btf, const struct btf_type *type,
		       const struct btf_visitor *visitor, void *context)
{
	for (int i = 0; i < btf_vlen(type); i++) {
		if (btf_is_enum64(type)) {
			const struct btf_enum64 *member = btf_enum64(type) + i;

			visitor->enumerator(context, name_at(btf, member->name_off),
					    (int64_t)btf_enum64_value(member));
		} else {
			const struct btf_enum *member = btf_enum(type) + i;

			/* Older encoders mark no enum as signed, so a small negative is taken as one. */
			bool is_signed = btf_kflag(type) || member->val > -4096;

			visitor->enumerator(context, name_at(btf, member->name_off),
					    is_signed ? (int64_t)member->val :
							(uint32_t)member->val);
		}
	}
}

void btf_file_visit(const struct btf_file *file, const struct btf_visitor *visitor, void *context)
{
	const struct btf *btf = file->btf;

	for (uint32_t id = first_id(btf), end = btf__type_cnt(btf); id < end; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (visitor->enumerator && btf_is_any_enum(type))
			visit_enum(btf, type, visitor, context);
		if (visitor->structure && btf_is_composite(type) && type->name_off)
			visitor->structure(context, name_at(btf, type->name_off), type->size);
		if (visitor->name && space_of(type) != BTF_SPACE_NONE)
			visitor->name(context, space_of(type), name_at(btf, type->name_off));
	}
}

#else

static void file_deinit(struct btf_file *file)
{
}

static struct tcmd_error *add_file(struct btf_set *set, const char *path, const char *module)
{
	return error_new(UNSUPPORTED, "reading BTF needs libbpf, which this build lacks");
}

struct tcmd_error *btf_set_add_data(struct btf_set *set, const void *data, size_t size)
{
	return add_file(set, "", "");
}

struct tcmd_error *btf_set_add_integers(struct btf_set *set)
{
	return add_file(set, "", "");
}

void btf_set_pointer_bytes(struct btf_set *set, unsigned int bytes)
{
}

static struct tcmd_error *index_file(struct btf_file *file)
{
	return NULL;
}

void btf_file_visit(const struct btf_file *file, const struct btf_visitor *visitor, void *context)
{
}

#endif

void btf_set_deinit(struct btf_set *set)
{
	while (set->files.count)
		file_deinit(&set->files.items[--set->files.count]);
	vec_deinit(&set->files);
	set->indexed_count = 0;
}

struct tcmd_error *btf_set_add_file(struct btf_set *set, const char *path)
{
	return add_file(set, path, "");
}

const struct btf_file *btf_set_module(const struct btf_set *set, const char *module)
{
	vec_for_each(file, &set->files) {
		if (str_equal(file->module, module))
			return file;
	}
	return NULL;
}

struct tcmd_error *btf_set_add_running(struct btf_set *set, const char *module)
{
	char path[sizeof(KERNEL_BTF_DIR) + NAME_MAX + 1];

	if (btf_set_module(set, module))
		return NULL;
	(void)snprintf(path, sizeof(path), KERNEL_BTF_DIR "/%s", module);

	struct tcmd_error *err = add_file(set, path, module);

	if (!err || set->files.count || tcmd_error_errno(err) != ENOENT)
		return err;
	tcmd_error_destroy(err);
	return error_new(UNSUPPORTED, "this kernel has no BTF: it needs CONFIG_DEBUG_INFO_BTF");
}

struct tcmd_error *btf_set_add_kernel(struct btf_set *set)
{
	TRY(btf_set_add_running(set, BTF_VMLINUX));

	DIR *dir = opendir(KERNEL_BTF_DIR);

	if (!dir)
		return error_from_errno(errno, "open " KERNEL_BTF_DIR);
	for (const struct dirent *entry; (entry = readdir(dir));) {
		/* The module may just have been unloaded. */
		if (entry->d_name[0] != '.')
			tcmd_error_destroy(btf_set_add_running(set, entry->d_name));
	}
	closedir(dir);
	return NULL;
}

struct tcmd_error *btf_set_index(struct btf_set *set)
{
	for (; set->indexed_count < set->files.count; set->indexed_count++)
		TRY(index_file(&set->files.items[set->indexed_count]));
	return NULL;
}

bool btf_file_find(const struct btf_file *file, enum btf_space space, const char *name,
		   size_t length, struct ctype *ret)
{
	const struct map_entry *entry =
		map_find(&file->by_name, XXH3_64bits_withSeed(name, length, space));

	if (entry)
		*ret = (struct ctype){ file->btf, (uint32_t)entry->value };
	return entry;
}

bool btf_set_find(const struct btf_set *set, enum btf_space space, const char *name, size_t length,
		  struct ctype *ret)
{
	vec_for_each(file, &set->files) {
		if (btf_file_find(file, space, name, length, ret))
			return true;
	}
	return false;
}
