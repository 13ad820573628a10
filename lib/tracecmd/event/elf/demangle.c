// SPDX-License-Identifier: MIT
#include "event/elf/demangle.h"

#ifdef HAVE_LIBIBERTY

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* Back references let a short symbol stand for a name of any length. */
#define MAX_NAME_BYTES (16 * KIB)

struct demangling {
	struct buf *out;
	size_t start;
	jmp_buf too_long;
};

static void append(const char *text, size_t length, void *context)
{
	struct demangling *demangling = context;
	struct buf *out = demangling->out;

	if (out->failed || out->len - demangling->start + length > MAX_NAME_BYTES)
		longjmp(demangling->too_long, 1);
	buf_add(out, text, length);
}

static bool try_languages(const char *symbol, struct demangling *demangling)
{
	if (setjmp(demangling->too_long))
		return false;
	/* Rust's older names are valid C++ too. */
	if (rust_demangle_callback(symbol, 0, append, demangling))
		return true;
	demangling->out->len = demangling->start;
	if (!cplus_demangle_v3_callback(symbol, 0, append, demangling))
		return false;
	buf_add_str(demangling->out, strchrnul(symbol, '.'));
	return true;
}

void demangle(const char *symbol, struct buf *out)
{
	struct demangling demangling = { out, out->len };

	if (*symbol == '_' && try_languages(symbol, &demangling))
		return;
	out->len = demangling.start;
	buf_add_str(out, symbol);
}

#else

void demangle(const char *symbol, struct buf *out)
{
	buf_add_str(out, symbol);
}

#endif
