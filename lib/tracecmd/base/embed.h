/* SPDX-License-Identifier: MIT */
/* Text files built into the program. Each lies beside the source file that embeds it. */
#ifndef BASE_EMBED_H
#define BASE_EMBED_H

/* Define the string @name as the contents of @path, which counts from the top of the source. */
#define EMBED_TEXT(name, path)                    \
	__asm__(".pushsection .rodata\n"          \
		".global " #name "\n"             \
		".hidden " #name "\n" #name ":\n" \
		".incbin \"" path "\"\n"          \
		".byte 0\n"                       \
		".popsection");                   \
	extern const char name[] __attribute__((visibility("hidden")))

#endif
