// SPDX-License-Identifier: MIT
#include "event/btf/btf.h"

#ifdef HAVE_LIBBPF

#include <bpf/btf.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define KERNEL_BTF_DIR "/sys/kernel/btf"

void btf_set_deinit(struct btf_set *set)
{
	while (set->files.count)
		btf__free(set->files.items[--set->files.count]);
	vec_deinit(&set->files);
}

static bool is_elf(FILE *file)
{
	char magic[4];

	return fread(magic, sizeof(magic), 1, file) == 1 && memcmp(magic, "\177ELF", 4) == 0;
}

struct tcmd_error *btf_set_add_file(struct btf_set *set, const char *path)
{
	struct btf *base = set->files.count ? set->files.items[0] : NULL;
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
	if (vec_push(&set->files, btf))
		return NULL;
	btf__free(btf);
	return error_nomem();
}

struct tcmd_error *btf_set_add_kernel(struct btf_set *set)
{
	TRY(btf_set_add_file(set, KERNEL_BTF_DIR "/vmlinux"));

	DIR *dir = opendir(KERNEL_BTF_DIR);

	if (!dir)
		return error_from_errno(errno, "open " KERNEL_BTF_DIR);
	for (const struct dirent *entry; (entry = readdir(dir));) {
		char path[sizeof(KERNEL_BTF_DIR) + NAME_MAX + 1];

		if (entry->d_name[0] == '.' || str_equal(entry->d_name, "vmlinux"))
			continue;
		(void)snprintf(path, sizeof(path), KERNEL_BTF_DIR "/%s", entry->d_name);
		/* The module may just have been unloaded. */
		tcmd_error_destroy(btf_set_add_file(set, path));
	}
	closedir(dir);
	return NULL;
}

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	return btf__name_by_offset(btf, offset) ?: "";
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

void btf_set_visit(const struct btf_set *set, size_t file, const struct btf_visitor *visitor,
		   void *context)
{
	const struct btf *btf = set->files.items[file];
	uint32_t end = btf__type_cnt(btf);

	for (uint32_t id = file ? btf__type_cnt(set->files.items[0]) : 1; id < end; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_any_enum(type))
			visit_enum(btf, type, visitor, context);
		else if (btf_is_composite(type) && type->name_off)
			visitor->structure(context, name_at(btf, type->name_off), type->size);
	}
}

#else

void btf_set_deinit(struct btf_set *set)
{
}

struct tcmd_error *btf_set_add_file(struct btf_set *set, const char *path)
{
	return btf_set_add_kernel(set);
}

struct tcmd_error *btf_set_add_kernel(struct btf_set *set)
{
	return error_new(UNSUPPORTED, "reading BTF needs libbpf, which this build lacks");
}

void btf_set_visit(const struct btf_set *set, size_t file, const struct btf_visitor *visitor,
		   void *context)
{
}

#endif
