// SPDX-License-Identifier: MIT
/* The compiler's state: the next token, its memory, its variables and its first failure. */
#include "print/compiler.h"

#include <stdio.h>

const struct expr *compiler_fail(struct compiler *cc, const char *format, ...)
{
	static const struct expr failed = { .kind = EXPR_UNKNOWN, .type.bytes = 4 };
	va_list args;

	if (cc->failed)
		return &failed;
	va_start(args, format);
	(void)vsnprintf(cc->job->problem, sizeof(cc->job->problem), format, args);
	va_end(args);
	cc->failed = true;
	cc->token = token_scan("");
	return &failed;
}

const struct expr *compiler_unexpected(struct compiler *cc)
{
	unsigned char first = (unsigned char)cc->token.text[0];

	if (cc->token.kind == TOKEN_END || cc->token.kind == TOKEN_UNTERMINATED)
		return compiler_fail(cc, "it ends too soon");
	if (cc->token.kind == TOKEN_STRING || cc->token.kind == TOKEN_CHARACTER)
		return compiler_fail(cc, "unexpected string");
	if (first < ' ' || first > '~')
		return compiler_fail(cc, "unexpected byte 0x%02x", first);
	return compiler_fail(cc, "unexpected '%.*s'", (int)cc->token.length, cc->token.text);
}

void *compiler_alloc(struct compiler *cc, size_t bytes)
{
	struct arena *arena = cc->job->arena;

	if (arena->used_bytes + bytes > COMPILER_MAX_BYTES)
		compiler_fail(cc, "it is too large");

	void *memory = cc->failed ? NULL : arena_alloc(arena, bytes);

	if (!memory)
		compiler_fail(cc, "out of memory");
	return memory;
}

struct token compiler_advance(struct compiler *cc)
{
	struct token token = cc->token;

	cc->token = token_after(token);
	return token;
}

bool compiler_accept(struct compiler *cc, int kind)
{
	if (cc->token.kind != kind)
		return false;
	compiler_advance(cc);
	return true;
}

bool compiler_accept_word(struct compiler *cc, const char *word)
{
	return token_is(cc->token, word) && compiler_accept(cc, TOKEN_NAME);
}

void compiler_expect(struct compiler *cc, int kind)
{
	if (!compiler_accept(cc, kind))
		compiler_unexpected(cc);
}

bool compiler_enter(struct compiler *cc)
{
	if (cc->nesting >= COMPILER_MAX_NESTING)
		compiler_fail(cc, "it nests more than %d deep", COMPILER_MAX_NESTING);
	cc->nesting += !cc->failed;
	return !cc->failed;
}

void compiler_leave(struct compiler *cc)
{
	cc->nesting--;
}

struct variable *compiler_find_variable(struct compiler *cc, struct token name)
{
	for (size_t i = cc->variable_count; i--;) {
		struct variable *variable = &cc->variables[i];

		if (token_equal(variable->name, name))
			return variable;
	}
	return NULL;
}
