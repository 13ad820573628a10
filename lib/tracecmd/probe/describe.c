/* SPDX-License-Identifier: MIT */
#include "probe/describe.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "event/flag_names.h"
#include "event/typed.h"

static const struct {
	const char *owner, *name, *table; /* the first two are globs */
} flag_uses[] = {
	{ "pollfd", "*events", "poll" },
	{ "epoll_event", "events", "epoll" },
	{ "*epoll_ctl", "op", "epoll_ctl" },
	{ "open", "flags", "open" },
	{ "openat", "flags", "open" },
	{ "open_by_handle_at", "flags", "open" },
	{ "do_sys_open", "flags", "open" },
	{ "filp_open", "flags", "open" },
	{ "open_how", "flags", "open" },
	{ "open_flags", "open_flag", "open" },
	{ "file", "f_flags", "open" },
	{ "*", "*dfd", "dirfd" },
	{ "*mmap*", "prot", "prot" },
	{ "*mprotect*", "prot", "prot" },
	{ "*mmap", "flags", "mmap" },
	{ "*mmap_pgoff", "flags", "mmap" },
	{ "clone_args", "flags", "clone" },
	{ "clone_args", "exit_signal", "signal" },
	{ "*", "sig", "signal" },
	{ "*", "si_signo", "signal" },
};

static const struct flag_table *flags_of(const struct ctype_shape *shape, const char *owner,
					 const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(flag_uses); i++) {
		if (!fnmatch(flag_uses[i].owner, owner, 0) && !fnmatch(flag_uses[i].name, name, 0))
			return flag_names_find(flag_uses[i].table);
	}
	return str_equal(shape->alias, "__poll_t") ? flag_names_find("epoll") : NULL;
}

static void describe_flags(const struct flag_table *table, struct buf *out)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct flag_name *flag = &table->names[i];
		const char *opening = table->exclusive ? "(" : "<";

		buf_printf(out, "%s%s=%" PRIu64, i ? "," : opening, flag->name, flag->value);
		if (!table->exclusive && flag->mask != flag->value)
			buf_printf(out, "/%" PRIu64, flag->mask);
	}
	buf_add_char(out, table->exclusive ? ')' : '>');
}

static void describe_enumerators(struct ctype type, struct buf *out)
{
	struct ctype_enumerator enumerator;
	uint32_t count = 0;

	for (; ctype_enumerator(type, count, &enumerator); count++)
		buf_printf(out, "%c%s=%" PRIu64, count ? ',' : '(', enumerator.name,
			   enumerator.value);
	if (count)
		buf_add_char(out, ')');
}

/* A bit field is read from the smallest run of bytes that holds it. */
static bool place_bits(const struct ctype_member *member, uint32_t struct_bytes, uint32_t *offset,
		       uint32_t *bytes, uint32_t *shift)
{
	for (*bytes = 1; *bytes <= MIN(sizeof(uint64_t), struct_bytes); *bytes *= 2) {
		*offset = MIN(member->bit_offset / 8, struct_bytes - *bytes);
		*shift = member->bit_offset - 8 * *offset;
		if (*shift + member->bits > 8 * *bytes)
			continue;
		if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
			*shift = 8 * *bytes - *shift - member->bits;
		return true;
	}
	return false;
}

static bool describe(struct ctype type, const char *owner, const char *name, unsigned int depth,
		     struct buf *out);

/* The members of a nameless structure or union count as those of the one around it. */
static void describe_members(struct ctype type, const struct ctype_shape *outer, uint32_t base_bits,
			     unsigned int depth, struct buf *out)
{
	struct ctype_member member;

	for (uint32_t i = 0; ctype_member(type, i, &member); i++) {
		size_t length = out->len;
		uint32_t offset, bytes, shift;

		member.bit_offset += base_bits;
		if (!*member.name) {
			describe_members(member.type, outer, member.bit_offset, depth, out);
		} else if (!member.bits) {
			buf_printf(out, ";%s@%u=", member.name, member.bit_offset / 8);
			if (!describe(member.type, outer->name, member.name, depth + 1, out))
				out->len = length;
		} else if (place_bits(&member, outer->bytes, &offset, &bytes, &shift)) {
			buf_printf(out, ";%s@%u=%c%u:%u:%u", member.name, offset,
				   ctype_shape(member.type).is_signed ? 'i' : 'u', bytes, shift,
				   member.bits);
			describe_enumerators(member.type, out);
		}
	}
}

static void describe_integer(struct ctype type, const struct ctype_shape *shape, const char *owner,
			     const char *name, struct buf *out)
{
	const struct flag_table *flags = flags_of(shape, owner, name);
	char form = shape->is_signed ? 'i' : 'u';

	if (shape->bytes > sizeof(uint64_t)) {
		buf_printf(out, "[%u]x8", shape->bytes / 8);
		return;
	}
	if (str_equal(shape->alias, "umode_t"))
		form = 'o';
	else if (shape->class == CTYPE_UNKNOWN || (!shape->is_signed && strstr(name, "addr")))
		form = 'x';
	buf_printf(out, "%c%u", form, shape->bytes);
	if (flags)
		describe_flags(flags, out);
	else
		describe_enumerators(type, out);
}

static bool describe(struct ctype type, const char *owner, const char *name, unsigned int depth,
		     struct buf *out)
{
	struct ctype_shape shape = ctype_shape(type);

	/* Two levels are kept for the field above and a wide integer below. */
	if (!shape.bytes || depth + 2 >= TYPED_MAX_DEPTH)
		return false;
	switch (shape.class) {
	case CTYPE_UNKNOWN:
	case CTYPE_INTEGER:
		describe_integer(type, &shape, owner, name, out);
		return true;
	case CTYPE_FLOAT:
		buf_printf(out, "f%u", shape.bytes);
		return shape.bytes == sizeof(float) || shape.bytes == sizeof(double);
	case CTYPE_POINTER:
		buf_printf(out, "%c%u",
			   ctype_shape(shape.element).class == CTYPE_FUNCTION ? 'p' : 'x',
			   shape.bytes);
		return true;
	case CTYPE_ARRAY:
		if (ctype_shape(shape.element).is_char) {
			buf_printf(out, "c%u", shape.bytes);
			return true;
		}
		buf_printf(out, "[%u]", shape.count);
		return describe(shape.element, owner, "", depth + 1, out);
	case CTYPE_STRUCT:
		buf_printf(out, "{%u", shape.bytes);
		describe_members(type, &shape, 0, depth, out);
		buf_add_char(out, '}');
		return true;
	default:
		return false;
	}
}

bool describe_type(struct ctype type, const char *owner, const char *name, struct buf *out)
{
	return describe(type, owner, name, 0, out);
}
