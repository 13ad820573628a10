// SPDX-License-Identifier: MIT
#include "print/lex.h"

#include <ctype.h>

static bool is_word_char(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || isdigit((unsigned char)c) ||
	       c == '_';
}

static struct token scan_quoted(const char *text)
{
	const char *at = text + 1;

	for (; *at != *text; at++) {
		at += *at == '\\';
		if (!*at)
			return (struct token){ TOKEN_UNTERMINATED, text, (size_t)(at - text) };
	}
	return (struct token){ *text == '"' ? TOKEN_STRING : TOKEN_CHARACTER, text,
			       (size_t)(at + 1 - text) };
}

static struct token scan_punctuation(const char *text)
{
	static const char pairs[][2] = { "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||" };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		if (text[0] == pairs[i][0] && text[1] == pairs[i][1])
			return (struct token){ TOKEN_ARROW + (int)i, text, 2 };
	}
	return (struct token){ (unsigned char)*text, text, 1 };
}

struct token token_scan(const char *text)
{
	while (*text == ' ' || *text == '\t' || *text == '\n' || *text == '\r')
		text++;
	if (!*text)
		return (struct token){ TOKEN_END, text, 0 };
	if (*text == '"' || *text == '\'')
		return scan_quoted(text);
	if (!is_word_char(*text))
		return scan_punctuation(text);

	size_t length = 1;

	while (is_word_char(text[length]))
		length++;
	return (struct token){ isdigit((unsigned char)*text) ? TOKEN_NUMBER : TOKEN_NAME, text,
			       length };
}

/* @at follows the backslash, and is moved past the escape. */
static char unescape_one(const char **at)
{
	static const char letters[] = "abfnrtv", codes[] = "\a\b\f\n\r\t\v";
	const char *letter = strchr(letters, **at);
	unsigned int value = 0;

	if (**at >= '0' && **at <= '7') {
		for (int i = 0; i < 3 && **at >= '0' && **at <= '7'; i++)
			value = value * 8 + (unsigned int)(*(*at)++ - '0');
		return (char)value;
	}

	char c = *(*at)++;

	if (letter)
		return codes[letter - letters];
	return c;
}

size_t token_unescape(struct token token, char *out)
{
	const char *at = token.text + 1, *end = token.text + token.length - 1;
	size_t length = 0;

	while (at < end) {
		char c = *at++;

		if (c == '\\')
			c = unescape_one(&at);
		out[length++] = c;
	}
	return length;
}

struct token token_skip_argument(struct token token)
{
	for (size_t depth = 0; token.kind != TOKEN_END && token.kind != TOKEN_UNTERMINATED;
	     token = token_after(token)) {
		bool closes = token.kind == ')' || token.kind == '}';

		if (!depth && (closes || token.kind == ',' || token.kind == ';'))
			break;
		if (token.kind == '(' || token.kind == '{')
			depth++;
		else if (closes)
			depth--;
	}
	return token;
}
