// SPDX-License-Identifier: MIT
#include "arrow/memory.h"

#include <stdlib.h>

#include "base/large.h"
#include "base/util.h"

#define SHARED_BYTES (4 * MIB)

/* It stands at the start of what it describes. */
struct batch_memory {
	unsigned int references;
	size_t used, bytes;
};

char *batch_memory_take(struct batch_memory **open, size_t bytes, struct batch_memory **ret_memory)
{
	struct batch_memory *memory = *open;

	if (!memory || bytes > memory->bytes - memory->used) {
		size_t room = MAX(BUFFER_ALIGNMENT + bytes, SHARED_BYTES);

		if (!(memory = large_alloc(room)))
			return NULL;
		*memory = (struct batch_memory){ 1, BUFFER_ALIGNMENT, room };
		batch_memory_release(*open);
		*open = memory;
	}
	__atomic_add_fetch(&memory->references, 1, __ATOMIC_RELAXED);
	*ret_memory = memory;
	memory->used += bytes;
	return (char *)memory + memory->used - bytes;
}

void batch_memory_release(struct batch_memory *memory)
{
	if (memory && !__atomic_sub_fetch(&memory->references, 1, __ATOMIC_ACQ_REL))
		free(memory);
}
