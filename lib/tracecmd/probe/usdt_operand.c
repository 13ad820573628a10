// SPDX-License-Identifier: MIT
#include "probe/usdt_operand.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "event/elf/functions.h"

#define REGISTER_BYTES 8
#define DIGITS "0123456789"

/* The kernel's name for the whole register of which @name is the low part. */
static bool find_register(const char *name, char ret[REGISTER_BYTES])
{
	name += *name == '%';

	size_t digits = *name ? strspn(name + 1, DIGITS) : 0;
	const char *after = digits ? name + 1 + digits : "?";

#if defined(__x86_64__) || defined(__i386__)
	static const char *const parts[][4] = {
		{ "ax", "rax", "eax", "al" },  { "bx", "rbx", "ebx", "bl" },
		{ "cx", "rcx", "ecx", "cl" },  { "dx", "rdx", "edx", "dl" },
		{ "si", "rsi", "esi", "sil" }, { "di", "rdi", "edi", "dil" },
		{ "bp", "rbp", "ebp", "bpl" }, { "sp", "rsp", "esp", "spl" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(*parts); j++) {
			if (str_equal(name, parts[i][j]))
				return snprintf(ret, REGISTER_BYTES, "%s", parts[i][0]);
		}
	}
	return *name == 'r' && digits <= 2 && !after[strspn(after, "dwb")] &&
	       snprintf(ret, REGISTER_BYTES, "r%.*s", (int)digits, name + 1);
#else
	/* Elsewhere the kernel's names are the assembler's, but for Arm's halves. */
	if (!str_equal(name, "sp") && (*after || digits > 2 || !strchr("arswtx", *name)))
		return false;
	return snprintf(ret, REGISTER_BYTES, "%c%.2s", *name == 'w' ? 'x' : *name, name + 1);
#endif
}

static bool parse_number(const char *text, int64_t *ret)
{
	char *end;

	*ret = (int64_t)strtoull(text, &end, 0);
	return end != text && !*end;
}

/* @sum is one variable and any numbers, as in "8+totals". */
static bool find_address(char *sum, const struct elf_file *file, uint64_t *ret)
{
	unsigned int variables = 0;

	*ret = 0;
	for (char *term; (term = strsep(&sum, "+"));) {
		uint64_t address;
		int64_t number;

		if (parse_number(term, &number))
			address = (uint64_t)number;
		else if (variables++ || !elf_find_variable(file, term, &address))
			return false;
		*ret += address;
	}
	return variables;
}

/* The kernel adds such an offset to where the probed place is, less that place's own offset. */
static void write_variable(char *sum, const struct usdt_context *context, char *source)
{
	uint64_t address;

	if (find_address(sum, context->file, &address))
		snprintf(source, USDT_SOURCE_BYTES, "@+%" PRId64,
			 (int64_t)(address - context->address + context->offset));
}

static void write_memory(const char *base, const char *displacement, char *source)
{
	char name[REGISTER_BYTES];
	int64_t offset = 0;

	if (find_register(base, name) && (!*displacement || parse_number(displacement, &offset)))
		snprintf(source, USDT_SOURCE_BYTES, "%+" PRId64 "(%%%s)", offset, name);
}

void usdt_operand_translate(const char *operand, const struct usdt_context *context,
			    char source[USDT_SOURCE_BYTES])
{
	cleanup_free char *text = strdup(operand);
	char name[REGISTER_BYTES];
	int64_t number;

	if (!text || !*text)
		return;

	char *last = text + strlen(text) - 1, *bracket = strchr(text, '(');

	if (parse_number(text + (*text == '$' || *text == '#'), &number)) {
		snprintf(source, USDT_SOURCE_BYTES, "\\%" PRId64, number);
	} else if (*text == '[' && *last == ']') {
		char *comma = strchr(text, ',') ?: last;

		*last = *comma = '\0';
		write_memory(text + 1, comma == last ? "" : comma + 1 + strspn(comma + 1, " #"),
			     source);
	} else if (bracket && *last == ')') {
		*last = *bracket = '\0';
		if (str_equal(bracket + 1, "%rip"))
			write_variable(text, context, source);
		else
			write_memory(bracket + 1, text, source);
	} else if (find_register(text, name)) {
		snprintf(source, USDT_SOURCE_BYTES, "%%%s", name);
	}
}
