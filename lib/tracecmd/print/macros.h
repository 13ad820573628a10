/* SPDX-License-Identifier: MIT */
/*
 * Kernel functions that are easiest said in the language of print formats. Beside the kernel's
 * own calls, a body may use rewrite_printf(FORMAT, ...), which is the text that it prints, and
 * rewrite_name(VALUE, "otherwise", { KEY, "name" }, ...).
 */
#ifndef PRINT_MACROS_H
#define PRINT_MACROS_H

struct macro {
	const char *name; /* without leading underscores */
	/* Names, divided by spaces. "_" is a buffer for the result, and is skipped. */
	const char *parameters;
	const char *body;
};

/* Bodies are written as C, not as strings. */
#define MACRO(name, parameters, ...)            \
	{                                       \
#name, parameters, #__VA_ARGS__ \
	}

/* Each ends with an empty entry. Of several with one name, the number of arguments picks one. */
extern const struct macro macros_storage[], macros_usb[];

#endif
