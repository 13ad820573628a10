/* SPDX-License-Identifier: MIT */
/* The names of C++ and Rust functions, as their source has them. */
#ifndef EVENT_ELF_DEMANGLE_H
#define EVENT_ELF_DEMANGLE_H

#include "base/buf.h"

/*
 * Appends the qualified name, without parameters or Rust's hash. The suffix of a compiler's
 * clone stays, as in "app::run.cold". A @symbol that cannot be demangled is appended as it is.
 */
void demangle(const char *symbol, struct buf *out);

#endif
