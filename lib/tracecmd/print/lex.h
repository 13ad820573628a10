/* SPDX-License-Identifier: MIT */
/* C tokens, as the preprocessor left them in a print format. */
#ifndef PRINT_LEX_H
#define PRINT_LEX_H

#include "base/util.h"

/* Any other punctuation is its own character. */
enum token_kind {
	TOKEN_END,
	TOKEN_NAME = 256,
	TOKEN_NUMBER,
	TOKEN_CHARACTER,
	TOKEN_STRING,
	TOKEN_ARROW,
	TOKEN_SHIFT_LEFT,
	TOKEN_SHIFT_RIGHT,
	TOKEN_LESS_EQUAL,
	TOKEN_GREATER_EQUAL,
	TOKEN_EQUAL,
	TOKEN_NOT_EQUAL,
	TOKEN_AND,
	TOKEN_OR,
	TOKEN_UNTERMINATED,
};

struct token {
	int kind;
	const char *text; /* quotes included */
	size_t length;
};

/* The first token of the NUL-terminated @text. */
struct token token_scan(const char *text);

static inline struct token token_after(struct token token)
{
	return token_scan(token.text + token.length);
}

static inline bool token_is(struct token token, const char *word)
{
	return token.kind == TOKEN_NAME && token.text[0] == word[0] &&
	       strncmp(token.text, word, token.length) == 0 && !word[token.length];
}

static inline bool token_equal(struct token a, struct token b)
{
	return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

/* Decodes a string or character token into @out, of @token.length bytes. Returns the length. */
size_t token_unescape(struct token token, char *out);

/* The comma, semicolon or closing bracket that ends what starts at @token. */
struct token token_skip_argument(struct token token);

static inline struct token token_without_underscores(struct token name)
{
	while (name.length > 1 && name.text[0] == '_') {
		name.text++;
		name.length--;
	}
	return name;
}

#endif
