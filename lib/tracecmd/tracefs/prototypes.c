// SPDX-License-Identifier: MIT
/* Kernel functions with their parameters, from the kernel's and its modules' BTF. */
#include "tracefs/prototypes.h"

#ifdef HAVE_LIBBPF

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/cleanup.h"
#include "base/map.h"

#define MAX_TYPE_DEPTH 16

/* The functions of the kernel or of one module. */
struct unit {
	struct btf *btf;
	struct map
		ids; /* a hash of the name to the type id; libbpf would search them all each time */
	char module[64];
};

static uint64_t hash(const char *name, size_t length)
{
	return XXH3_64bits(name, length);
}

static void unit_deinit(struct unit *unit)
{
	btf__free(unit->btf);
	map_deinit(&unit->ids);
	*unit = (struct unit){};
}

static struct tcmd_error *unit_load(struct unit *unit, const char *module, struct btf *base)
{
	char path[128];

	snprintf(unit->module, sizeof(unit->module), "%s", module);
	snprintf(path, sizeof(path), "/sys/kernel/btf/%s", unit->module);
	unit->btf = access(path, R_OK) == 0 ? btf__parse_raw_split(path, base) : NULL;
	for (uint32_t id = base ? btf__type_cnt(base) : 1;
	     unit->btf && id < btf__type_cnt(unit->btf); id++) {
		const struct btf_type *type = btf__type_by_id(unit->btf, id);

		if (!btf_is_func(type))
			continue;

		const char *name = btf__name_by_offset(unit->btf, type->name_off);
		struct map_entry *entry = map_put(&unit->ids, hash(name, strlen(name)));

		if (!entry)
			return error_nomem();
		entry->value = id;
	}
	return NULL;
}

static void print_type(const struct btf *btf, uint32_t id, unsigned int depth, struct buf *out)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	if (!id || !type || depth > MAX_TYPE_DEPTH) {
		buf_add_str(out, "void ");
	} else if (btf_is_ptr(type) || btf_is_array(type)) {
		print_type(btf, btf_is_ptr(type) ? type->type : btf_array(type)->type, depth + 1,
			   out);
		buf_add_char(out, '*');
	} else if (btf_is_mod(type)) {
		const struct btf_type *inner = btf__type_by_id(btf, type->type);

		/* In front of a pointer it would be read as the pointee's. */
		if (btf_is_const(type) && inner && !btf_is_ptr(inner))
			buf_add_str(out, "const ");
		print_type(btf, type->type, depth + 1, out);
	} else if (btf_is_func_proto(type)) {
		buf_add_str(out, "function ");
	} else {
		bool is_union = btf_is_union(type) || (btf_is_fwd(type) && btf_kflag(type));

		buf_printf(out, "%s%s ",
			   is_union				   ? "union " :
			   btf_is_struct(type) || btf_is_fwd(type) ? "struct " :
			   btf_is_any_enum(type)		   ? "enum " :
								     "",
			   btf__name_by_offset(btf, type->name_off));
	}
}

static void print_parameters(const struct unit *unit, const char *name, size_t length,
			     struct buf *out)
{
	const struct map_entry *entry = map_find(&unit->ids, hash(name, length));

	if (!entry)
		return;

	const struct btf *btf = unit->btf;
	const struct btf_type *proto =
		btf__type_by_id(btf, btf__type_by_id(btf, (uint32_t)entry->value)->type);

	buf_add_str(out, btf_vlen(proto) ? "(" : "(void");
	for (unsigned int i = 0; i < btf_vlen(proto); i++) {
		const struct btf_param *parameter = &btf_params(proto)[i];

		buf_add_str(out, i ? ", " : "");
		if (parameter->type)
			print_type(btf, parameter->type, 0, out);
		buf_add_str(out, parameter->type ? btf__name_by_offset(btf, parameter->name_off) :
						   "...");
	}
	buf_add_char(out, ')');
}

struct tcmd_error *prototypes_print(const struct names *functions, struct buf *out)
{
	__attribute__((cleanup(unit_deinit))) struct unit kernel = {}, loaded = {};

	TRY(unit_load(&kernel, "vmlinux", NULL));
	if (!kernel.btf)
		return error_new(UNSUPPORTED,
				 "this kernel has no BTF: it needs CONFIG_DEBUG_INFO_BTF");
	names_each(line, functions) {
		size_t length = strcspn(line, " ");
		char module[sizeof(loaded.module)] = "";

		if (sscanf(line + length, " [%63[^]]", module) == 1 &&
		    !str_equal(module, loaded.module)) {
			unit_deinit(&loaded);
			TRY(unit_load(&loaded, module, kernel.btf));
		}
		buf_add(out, line, length);
		print_parameters(*module ? &loaded : &kernel, line, length, out);
		buf_printf(out, "%s\n", line + length);
	}
	return NULL;
}

#else

struct tcmd_error *prototypes_print(const struct names *functions, struct buf *out)
{
	return error_new(UNSUPPORTED, "this build lacks libbpf, which reads function prototypes");
}

#endif
