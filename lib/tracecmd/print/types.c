// SPDX-License-Identifier: MIT
/* C type names, with the kernel's common typedefs. */
#include "event/btf/facts.h"
#include "print/compiler.h"

#define AS_LONG 0

/* Leading underscores are ignored. Widths in the name, as in u32 and int64_t, need no entry. */
static const struct {
	const char *name;
	uint8_t bytes;
	bool is_signed;
} typedefs[] = {
	{ "uint", 4, false },		{ "ulong", AS_LONG, false },
	{ "ushort", 2, false },		{ "size_t", AS_LONG, false },
	{ "ssize_t", AS_LONG, true },	{ "uintptr_t", AS_LONG, false },
	{ "ptrdiff_t", AS_LONG, true }, { "off_t", AS_LONG, true },
	{ "pgoff_t", AS_LONG, false },	{ "loff_t", 8, true },
	{ "ktime_t", 8, true },		{ "time64_t", 8, true },
	{ "sector_t", 8, false },	{ "pid_t", 4, true },
	{ "uid_t", 4, false },		{ "gid_t", 4, false },
	{ "dev_t", 4, false },		{ "gfp_t", 4, false },
	{ "fmode_t", 4, false },	{ "blk_opf_t", 4, false },
	{ "umode_t", 2, false },	{ "kernel_rwf_t", 4, true },
};

static bool find_sized_typedef(struct token name, struct c_type *ret)
{
	static const char *const prefixes[] = { "s", "int", "u", "uint", "le", "be" };
	static const char *const widths[] = { "8", "16", "32", "64" };

	if (name.length > 2 && memcmp(name.text + name.length - 2, "_t", 2) == 0)
		name.length -= 2;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		size_t skip = strlen(prefixes[i]);

		if (skip >= name.length || !str_has_prefix(name.text, prefixes[i]))
			continue;

		struct token width = { TOKEN_NAME, name.text + skip, name.length - skip };

		for (size_t j = 0; j < ARRAY_SIZE(widths); j++) {
			if (token_is(width, widths[j])) {
				*ret = (struct c_type){ .bytes = (uint8_t)(1 << j),
							.is_signed = i < 2 };
				return true;
			}
		}
	}
	return false;
}

static bool find_typedef(const struct compiler *cc, struct token name, struct c_type *ret)
{
	name = token_without_underscores(name);
	if (token_is(name, "bool") || token_is(name, "Bool")) {
		*ret = (struct c_type){ .bytes = 1, .is_bool = true };
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(typedefs); i++) {
		if (token_is(name, typedefs[i].name)) {
			*ret = (struct c_type){ .bytes = typedefs[i].bytes ?:
									     (uint8_t)cc->long_bytes,
						.is_signed = typedefs[i].is_signed };
			return true;
		}
	}
	return find_sized_typedef(name, ret);
}

static bool is_any_of(struct token token, const char *const *words)
{
	while (*words && !token_is(token, *words))
		words++;
	return *words;
}

#define IS_ANY_OF(token, ...) is_any_of(token, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_qualifier(struct token token)
{
	return IS_ANY_OF(token, "const", "volatile", "static", "__force", "__user");
}

static bool is_basic(struct token token)
{
	return IS_ANY_OF(token, "unsigned", "signed", "int", "long", "short", "char", "void");
}

static bool is_typeof(struct token token)
{
	return IS_ANY_OF(token, "typeof", "__typeof__", "__typeof");
}

/* An unknown name is a type where nothing else would parse: "T x", "T *)" and "T) x". */
static bool is_used_as_type(struct token name)
{
	struct token next = token_after(name);

	if (next.kind == '*')
		return token_after(next).kind == ')';
	if (next.kind != ')')
		return next.kind == TOKEN_NAME;
	/* "(T) - x" parses either way, but only types end in _t. */
	if (name.length > 2 && memcmp(name.text + name.length - 2, "_t", 2) == 0)
		return true;

	int kind = token_after(next).kind;

	return kind == TOKEN_NAME || kind == TOKEN_NUMBER || kind == '(' || kind == '~' ||
	       kind == '!' || kind == '{';
}

bool starts_type(struct compiler *cc, struct token token)
{
	struct c_type type;

	if (token.kind != TOKEN_NAME || token_is(token, "REC") || token_is(token, "sizeof") ||
	    compiler_find_variable(cc, token))
		return false;
	return is_basic(token) || is_qualifier(token) || is_typeof(token) ||
	       find_typedef(cc, token, &type) || is_used_as_type(token);
}

static struct c_type parse_basic(struct compiler *cc)
{
	struct c_type type = C_INT;
	unsigned int longs = 0;

	while (is_basic(cc->token) || is_qualifier(cc->token)) {
		struct token word = compiler_advance(cc);

		if (token_is(word, "unsigned"))
			type.is_signed = false;
		else if (token_is(word, "long"))
			type.bytes = longs++ ? 8 : (uint8_t)cc->long_bytes;
		else if (token_is(word, "short"))
			type.bytes = 2;
		else if (token_is(word, "char") || token_is(word, "void"))
			type.bytes = 1;
	}
	return type;
}

static struct parsed_type parse_specifiers(struct compiler *cc)
{
	struct parsed_type parsed = {};
	int64_t size;

	if (is_basic(cc->token)) {
		parsed.type = parse_basic(cc);
	} else if (compiler_accept_word(cc, "enum")) {
		compiler_expect(cc, TOKEN_NAME);
		parsed.type = C_INT;
	} else if (is_typeof(cc->token)) {
		compiler_advance(cc);
		compiler_expect(cc, '(');
		if (starts_type(cc, cc->token) && compiler_enter(cc)) {
			parsed = parse_type(cc);
			compiler_leave(cc);
		} else {
			parsed.type = parse_expression(cc)->type;
		}
		compiler_expect(cc, ')');
	} else if (compiler_accept_word(cc, "struct") || compiler_accept_word(cc, "union")) {
		parsed.tag = cc->token;
		compiler_expect(cc, TOKEN_NAME);
		if (facts_find(cc->job->facts, FACT_STRUCT_SIZE, parsed.tag.text, parsed.tag.length,
			       &size))
			parsed.size = (uint32_t)size;
	} else {
		find_typedef(cc, cc->token, &parsed.type);
		compiler_expect(cc, TOKEN_NAME);
	}
	parsed.size = parsed.size ?: parsed.type.bytes;
	return parsed;
}

struct parsed_type parse_type(struct compiler *cc)
{
	while (is_qualifier(cc->token))
		compiler_advance(cc);

	struct parsed_type parsed = parse_specifiers(cc);

	while (is_qualifier(cc->token) || cc->token.kind == '*') {
		if (compiler_advance(cc).kind != '*')
			continue;

		bool pointee_signed = parsed.type.is_signed;

		parsed.type = c_pointer(cc, (uint32_t)parsed.size ?: POINTEE_UNKNOWN);
		parsed.type.pointee_signed = pointee_signed;
		parsed.size = cc->long_bytes;
	}
	return parsed;
}
