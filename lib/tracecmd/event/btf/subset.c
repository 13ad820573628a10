// SPDX-License-Identifier: MIT
#include "event/btf/subset.h"

#ifdef HAVE_LIBBPF

#include <bpf/btf.h>
#include <xxhash.h>

struct subset {
	struct btf *btf;
	struct map wanted, added; /* hashes of function names */
	const struct btf *source; /* the file in hand */
	uint32_t vmlinux_count; /* ids below this mean the same in every file */
	struct map vmlinux_ids, module_ids; /* from a source's id to ours */
	bool failed;
};

static void subset_deinit(struct subset *subset)
{
	btf__free(subset->btf);
	map_deinit(&subset->wanted);
	map_deinit(&subset->added);
	map_deinit(&subset->vmlinux_ids);
	map_deinit(&subset->module_ids);
}

static uint32_t copy_type(struct subset *subset, uint32_t id);

/* Adding a type moves the others, so the result lasts only until then. */
static struct btf_type *copy_at(const struct subset *subset, int id)
{
	return (struct btf_type *)btf__type_by_id(subset->btf, (uint32_t)id);
}

/* Makes the copy @id of @type refer to copies. Nothing leads in a circle without members. */
static void copy_references(struct subset *subset, const struct btf_type *type, int id)
{
	if (btf_is_array(type)) {
		uint32_t element = copy_type(subset, btf_array(type)->type);
		uint32_t index = copy_type(subset, btf_array(type)->index_type);

		btf_array(copy_at(subset, id))->type = element;
		btf_array(copy_at(subset, id))->index_type = index;
	}
	if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type) ||
	    btf_is_func_proto(type)) {
		uint32_t inner = copy_type(subset, type->type);

		copy_at(subset, id)->type = inner;
	}
	for (int i = 0; btf_is_func_proto(type) && i < btf_vlen(type); i++) {
		uint32_t parameter = copy_type(subset, btf_params(type)[i].type);

		btf_params(copy_at(subset, id))[i].type = parameter;
	}
}

static uint32_t copy_type(struct subset *subset, uint32_t id)
{
	struct map *ids = id < subset->vmlinux_count ? &subset->vmlinux_ids : &subset->module_ids;
	const struct btf_type *type = btf__type_by_id(subset->source, id);
	struct map_entry *entry = map_find(ids, id);

	if (!id || !type || entry)
		return entry ? (uint32_t)entry->value : 0;

	const char *name = btf__name_by_offset(subset->source, type->name_off);
	int copy = btf_is_struct(type) ? btf__add_struct(subset->btf, name, type->size) :
		   btf_is_union(type)  ? btf__add_union(subset->btf, name, type->size) :
					 btf__add_type(subset->btf, subset->source, type);

	if (copy < 0 || !(entry = map_put(ids, id))) {
		subset->failed = true;
		return 0;
	}
	entry->value = (uint64_t)copy;
	copy_references(subset, type, copy);
	return (uint32_t)copy;
}

static void add_function(struct subset *subset, const char *name, uint32_t prototype)
{
	struct map_entry *entry = map_put(&subset->added, XXH3_64bits(name, strlen(name)));

	if (!entry || (!entry->value++ &&
		       btf__add_func(subset->btf, name, BTF_FUNC_STATIC, (int)prototype) < 0))
		subset->failed = true;
}

static void copy_functions(struct subset *subset, const struct btf_file *file)
{
	bool is_module = btf__base_btf(file->btf);
	uint32_t end = btf__type_cnt(file->btf);
	cleanup_buf struct buf qualified = {};

	subset->source = file->btf;
	map_deinit(&subset->module_ids);
	for (uint32_t id = is_module ? subset->vmlinux_count : 1; id < end && !subset->failed;
	     id++) {
		const struct btf_type *type = btf__type_by_id(file->btf, id);
		const char *name =
			btf_is_func(type) ? btf__name_by_offset(file->btf, type->name_off) : NULL;

		if (!name || (subset->wanted.count &&
			      !map_find(&subset->wanted, XXH3_64bits(name, strlen(name)))))
			continue;

		uint32_t prototype = copy_type(subset, type->type);

		add_function(subset, name, prototype);
		if (!is_module)
			continue;
		qualified.len = 0;
		buf_printf(&qualified, "%s" BTF_SUBSET_SEPARATOR "%s", file->module, name);
		add_function(subset, buf_str(&qualified), prototype);
	}
}

/* @only is NULL for all files. */
static struct tcmd_error *write_subset(const struct btf_set *set, const struct btf_file *only,
				       char *const *names, size_t count, struct buf *out)
{
	__attribute__((cleanup(subset_deinit))) struct subset subset = {
		.btf = btf__new_empty(),
		.vmlinux_count = set->files.count ? btf__type_cnt(set->files.items[0].btf) : 0,
	};
	uint32_t size;

	subset.failed = !subset.btf;
	for (size_t i = 0; i < count; i++)
		subset.failed |= !map_put(&subset.wanted, XXH3_64bits(names[i], strlen(names[i])));
	vec_for_each(file, &set->files) {
		if (!only || file == only)
			copy_functions(&subset, file);
	}

	const void *data = subset.failed ? NULL : btf__raw_data(subset.btf, &size);

	if (!data)
		return error_nomem();
	buf_add(out, data, size);
	return buf_error(out);
}

#else

static struct tcmd_error *write_subset(const struct btf_set *set, const struct btf_file *only,
				       char *const *names, size_t count, struct buf *out)
{
	return error_new(UNSUPPORTED, "writing BTF needs libbpf, which this build lacks");
}

#endif

struct tcmd_error *btf_subset_write(const struct btf_set *set, char *const *names, size_t count,
				    struct buf *out)
{
	return write_subset(set, NULL, names, count, out);
}

struct tcmd_error *btf_subset_write_module(const struct btf_set *set, const struct btf_file *module,
					   struct buf *out)
{
	return write_subset(set, module, NULL, 0, out);
}
