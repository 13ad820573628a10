// SPDX-License-Identifier: MIT
#include "event/btf/ctype.h"

#ifdef HAVE_LIBBPF

#include <bpf/btf.h>

/* Real types stay far below this, and damaged ones may lead in a circle. */
#define MAX_TYPE_DEPTH 16

/* BTF may come from a damaged file: an id that leads nowhere is void. */
static const struct btf_type *type_at(const struct btf *btf, uint32_t id)
{
	return btf__type_by_id(btf, id) ?: btf__type_by_id(btf, 0);
}

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	return btf__name_by_offset(btf, offset) ?: "";
}

static const char *name_of(struct ctype type, const struct btf_type *raw)
{
	return name_at(type.btf, raw->name_off);
}

/* Return: NULL unless @type is one of BTF's own. @shape may be NULL. */
static const struct btf_type *strip(struct ctype type, struct ctype_shape *shape)
{
	if (!type.btf || type.pointers)
		return NULL;

	const struct btf_type *raw = type_at(type.btf, type.id);

	for (int depth = 0; depth < MAX_TYPE_DEPTH && (btf_is_mod(raw) || btf_is_typedef(raw));
	     depth++) {
		if (shape && btf_is_typedef(raw) && !*shape->alias)
			shape->alias = name_of(type, raw);
		if (shape && btf_is_const(raw))
			shape->is_const = true;
		raw = type_at(type.btf, raw->type);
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
	shape.is_enum = btf_is_any_enum(raw);
	shape.is_union = btf_is_union(raw);
	shape.is_char = btf_is_int(raw) && str_equal(shape.name, "char");
	shape.is_signed = btf_is_int(raw) ? btf_int_encoding(raw) & BTF_INT_SIGNED :
					    btf_is_any_enum(raw) && btf_kflag(raw);
	if (btf_is_ptr(raw) || btf_is_func_proto(raw))
		shape.element = (struct ctype){ type.btf, raw->type };
	shape.is_variadic =
		btf_is_func_proto(raw) && btf_vlen(raw) && !btf_params(raw)[btf_vlen(raw) - 1].type;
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

		*ret = (struct ctype_member){ name_at(type.btf, parameter->name_off),
					      { type.btf, parameter->type } };
		return parameter->type != 0; /* "..." has none */
	}
	if (!btf_is_composite(raw))
		return false;
	*ret = (struct ctype_member){
		.name = name_at(type.btf, btf_members(raw)[index].name_off),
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
		ret->name = name_at(type.btf, btf_enum(raw)[index].name_off);
		ret->value = (uint32_t)btf_enum(raw)[index].val;
	} else {
		ret->name = name_at(type.btf, btf_enum64(raw)[index].name_off);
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

static void spell(struct ctype type, const char *function, unsigned int depth, struct buf *out)
{
	const struct btf_type *raw = type_at(type.btf, depth > MAX_TYPE_DEPTH ? 0 : type.id);

	/* In front of a pointer it would be read as the pointee's. */
	if (btf_is_const(raw) && !btf_is_ptr(type_at(type.btf, raw->type)))
		buf_add_str(out, "const ");
	if (btf_is_mod(raw) || btf_is_ptr(raw))
		spell((struct ctype){ type.btf, raw->type, btf_is_ptr(raw) }, function, depth + 1,
		      out);
	else if (btf_is_array(raw))
		spell((struct ctype){ type.btf, btf_array(raw)->type, 1 }, function, depth + 1,
		      out);
	else if (btf_is_void(raw) || btf_is_func_proto(raw))
		buf_printf(out, "%s ", btf_is_void(raw) ? "void" : function);
	else
		buf_printf(out, "%s%s ", keyword_of(raw), name_of(type, raw));
	buf_fill(out, '*', type.pointers);
}

void ctype_spell(struct ctype type, struct buf *out)
{
	if (type.btf)
		spell(type, "void", 0, out);
}

void ctype_spell_parameters(struct ctype function, struct buf *out)
{
	struct ctype_member parameter;
	uint32_t count = 0;

	buf_add_char(out, '(');
	for (; ctype_member(function, count, &parameter); count++) {
		buf_add_str(out, count ? ", " : "");
		spell(parameter.type, "function", 0, out);
		buf_add_str(out, parameter.name);
	}
	if (ctype_shape(function).is_variadic)
		buf_add_str(out, count ? ", ...)" : "...)");
	else
		buf_add_str(out, count ? ")" : "void)");
}

#else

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

void ctype_spell_parameters(struct ctype function, struct buf *out)
{
}

#endif
