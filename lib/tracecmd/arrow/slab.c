// SPDX-License-Identifier: MIT
#include "arrow/slab.h"

#include <stdlib.h>

#include "base/large.h"
#include "base/util.h"

#define SLAB_BYTES (8 * MIB)

/* It stands at the start of its memory. */
struct slab {
	unsigned int references;
	size_t used, bytes;
};

char *slab_take(struct slab **open, size_t bytes, struct slab **ret_slab)
{
	struct slab *slab = *open;

	if (!slab || bytes > slab->bytes - slab->used) {
		size_t room = MAX(SLAB_ALIGNMENT + bytes, SLAB_BYTES);

		if (!(slab = large_alloc(room)))
			return NULL;
		*slab = (struct slab){ 1, SLAB_ALIGNMENT, room };
		slab_release(*open);
		*open = slab;
	}
	__atomic_add_fetch(&slab->references, 1, __ATOMIC_RELAXED);
	*ret_slab = slab;
	slab->used += bytes;
	return (char *)slab + slab->used - bytes;
}

void slab_release(struct slab *slab)
{
	if (slab && !__atomic_sub_fetch(&slab->references, 1, __ATOMIC_ACQ_REL))
		free(slab);
}
