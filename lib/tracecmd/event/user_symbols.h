/* SPDX-License-Identifier: MIT */
/*
 * The functions that the frames of user stacks lie in. The recorder looks up each new
 * address while the process's mappings are known, and stores the answers as two blobs
 * of lines, the numbers in hex:
 *
 *	user-symbols	PROCESS ADDRESS OFFSET NAME
 *	user-files	PROCESS ADDRESS LINK_ADDRESS IS_RETURN BUILD_ID
 *
 * Where no symbol covers an address, the name is the mapped file's, the offset is into
 * that, and the second blob has what is needed to look it up later. Its BUILD_ID may be "-".
 *
 * A live recorder adds to a table while it is read, so those calls take a lock.
 */
#ifndef EVENT_USER_SYMBOLS_H
#define EVENT_USER_SYMBOLS_H

#include "base/buf.h"
#include "base/vec.h"

#define USER_SYMBOLS_TAG "user-symbols"
#define USER_FILES_TAG "user-files"

/* The recorder ends a stack with this address where the rest is unknown, and gives it this name. */
#define USER_STACK_CUT 1
#define USER_STACK_CUT_NAME "[cut]"

struct dat_meta;
struct user_frame;
struct user_symbols;

/* The table of @meta's blobs; empty if it has none. Return: NULL without memory. */
struct user_symbols *user_symbols_create(const struct dat_meta *meta);
void user_symbols_destroy(struct user_symbols *table);

/*
 * @process is the tgid field of the user_stack event. @table may be NULL. So may @ret_offset,
 * and then the name of a frame that has only a file is FILE+0xOFFSET.
 * Return: a name that lives as long as the table, or NULL.
 */
const char *user_symbols_find(struct user_symbols *table, uint32_t process, uint64_t address,
			      uint64_t *ret_offset);

/* Adds lines of each blob, up to the first that is malformed. The first answer for an address stays. */
void user_symbols_add(struct user_symbols *table, const char *symbols, size_t symbols_bytes,
		      const char *files, size_t files_bytes);

/* The rest is for naming frames later, before anyone else uses the table. */

struct user_file_frame {
	struct user_frame *frame;
	uint64_t link_address;
	bool is_return; /* it follows a call, which may be its function's last instruction */
};

/* A file with a build id, and those of its frames that the recorder could not name. */
struct user_file {
	const char *name;
	VEC(struct user_file_frame) frames;
	bool has_names; /* some have been named since */
	struct user_file *next;
	char build_id[];
};

/* Return: NULL if no such file has unnamed frames. */
struct user_file *user_symbols_file(const struct user_symbols *table, const char *build_id);

/* The file after @previous, the first for NULL, and NULL at the end. */
const struct user_file *user_symbols_next_file(const struct user_symbols *table,
					       const struct user_file *previous);

/* Does nothing to a frame that has a function. Return: false without memory. */
bool user_frame_set_function(struct user_frame *frame, const char *name, uint64_t offset);

#endif
