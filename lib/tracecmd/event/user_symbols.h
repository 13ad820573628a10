/* SPDX-License-Identifier: MIT */
/*
 * The functions that the frames of user stacks lie in. The recorder looks up each
 * new address while the process's mappings are known, and stores the answers as a
 * blob of lines "PROCESS ADDRESS OFFSET NAME", the numbers in hex. Where no symbol
 * covers an address, the name is the mapped file's, and the offset is into that.
 *
 * A live recorder adds to a table while it is read, so every call takes a lock.
 */
#ifndef EVENT_USER_SYMBOLS_H
#define EVENT_USER_SYMBOLS_H

#include "base/buf.h"

#define USER_SYMBOLS_TAG "user-symbols"

struct dat_meta;
struct user_symbols;

/* The table of @meta's blob; empty if it has none. Return: NULL without memory. */
struct user_symbols *user_symbols_create(const struct dat_meta *meta);
void user_symbols_destroy(struct user_symbols *table);

/*
 * @process is the tgid field of the user_stack event. @table and @ret_offset may be NULL.
 * Return: a name that lives as long as the table, or NULL.
 */
const char *user_symbols_find(struct user_symbols *table, uint32_t process, uint64_t address,
			      uint64_t *ret_offset);

/* Adds the lines of a blob, up to the first that is malformed. The first answer for an address stays. */
void user_symbols_add(struct user_symbols *table, const char *lines, size_t length);

#endif
