/* SPDX-License-Identifier: MIT */
/*
 * Constant objects that a process keeps once, however many files hold them: the pieces of a
 * recording each have the same megabytes of symbols and formats. Any thread may make these calls.
 */
#ifndef BASE_SHARED_H
#define BASE_SHARED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A member of the object. Start from SHARED_INIT, which holds one reference. */
struct shared {
	uint64_t key; /* 0 unless it can be found */
	size_t references;
};

#define SHARED_INIT ((struct shared){ .references = 1 })

/* One for each type of object. It must not make any of these calls. */
typedef bool shared_equal_fn(struct shared *object, const void *wanted);

/* Return: a new reference, or NULL. */
struct shared *shared_find(uint64_t hash, shared_equal_fn *is_equal, const void *wanted);

/* Lets a finished object be found, unless another has its hash or memory is short. */
void shared_offer(struct shared *object, uint64_t hash, shared_equal_fn *is_equal);

void shared_hold(struct shared *object);

/* Return: true if that was the last reference, so that the caller frees the object. */
bool shared_drop(struct shared *object);

#endif
