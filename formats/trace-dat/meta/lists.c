// SPDX-License-Identifier: MIT
#include "trace-dat/meta/lists.h"

#include "base/shared.h"
#include "trace-dat/page/codec.h"

struct shared_span {
	struct shared shared;
	size_t size;
	char data[];
};

static struct shared_span *owner_of(struct dat_span span)
{
	return (void *)((char *)span.data - offsetof(struct shared_span, data));
}

static struct dat_span span_in(struct shared *shared)
{
	const struct shared_span *owner = container_of(shared, struct shared_span, shared);

	return (struct dat_span){ owner->data, owner->size };
}

static bool has_bytes(struct shared *shared, const void *wanted)
{
	return dat_span_equal(span_in(shared), *(const struct dat_span *)wanted);
}

struct dat_span dat_span_copy(const void *data, size_t size)
{
	uint64_t sum = dat_sum(data, size);
	struct shared *known = shared_find(sum, has_bytes, &(struct dat_span){ data, size });

	if (known)
		return span_in(known);

	struct shared_span *copy = malloc(sizeof(*copy) + size + 1);

	if (!copy)
		return (struct dat_span){};
	*copy = (struct shared_span){ SHARED_INIT, size };
	if (size)
		memcpy(copy->data, data, size);
	copy->data[size] = '\0';
	shared_offer(&copy->shared, sum, has_bytes);
	return span_in(&copy->shared);
}

struct dat_span dat_span_share(struct dat_span span)
{
	shared_hold(&owner_of(span)->shared);
	return span;
}

void dat_span_free(struct dat_span span)
{
	if (span.data && shared_drop(&owner_of(span)->shared))
		free(owner_of(span));
}
