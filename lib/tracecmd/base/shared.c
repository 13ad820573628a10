// SPDX-License-Identifier: MIT
#include "base/shared.h"

#include <pthread.h>

#include "base/map.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct map objects;

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

/* A forked child must not inherit the lock from another thread. */
static __attribute__((constructor)) void guard_forks(void)
{
	pthread_atfork(lock, unlock, unlock);
}

/* The low bits are the type's, so that no hash makes one type pass for another. */
static uint64_t key_of(uint64_t hash, shared_equal_fn *is_equal)
{
	return hash << 32 | (uint32_t)(uintptr_t)is_equal;
}

struct shared *shared_find(uint64_t hash, shared_equal_fn *is_equal, const void *wanted)
{
	lock();

	const struct map_entry *entry = map_find(&objects, key_of(hash, is_equal));
	struct shared *object = entry && is_equal(entry->ptr, wanted) ? entry->ptr : NULL;

	if (object)
		object->references++;
	unlock();
	return object;
}

void shared_offer(struct shared *object, uint64_t hash, shared_equal_fn *is_equal)
{
	lock();

	struct map_entry *entry = map_put(&objects, key_of(hash, is_equal));

	if (entry && !entry->ptr) {
		entry->ptr = object;
		object->key = entry->key;
	}
	unlock();
}

void shared_hold(struct shared *object)
{
	lock();
	object->references++;
	unlock();
}

bool shared_drop(struct shared *object)
{
	lock();

	bool is_last = !--object->references;

	if (is_last && object->key)
		map_remove(&objects, map_find(&objects, object->key));
	if (!objects.count)
		map_deinit(&objects);
	unlock();
	return is_last;
}
