// SPDX-License-Identifier: MIT
#include "event/btf/source.h"

#include <pthread.h>

#include "base/bytes.h"
#include "base/cleanup.h"
#include "event/btf/subset.h"
#include "trace-dat/meta/meta.h"

struct btf_source {
	const struct dat_meta *meta;
	pthread_mutex_t lock;
	const struct btf_set *current;
	VEC(struct btf_set *) sets; /* all that were ever loaded, since threads may hold any */
	struct tcmd_error *error;
};

struct btf_source *btf_source_create(const struct dat_meta *meta)
{
	struct btf_source *source = malloc(sizeof(*source));

	if (source)
		*source = (struct btf_source){ meta, PTHREAD_MUTEX_INITIALIZER };
	return source;
}

void btf_source_destroy(struct btf_source *source)
{
	if (!source)
		return;
	vec_for_each(set, &source->sets) {
		btf_set_deinit(*set);
		free(*set);
	}
	vec_deinit(&source->sets);
	tcmd_error_destroy(source->error);
	pthread_mutex_destroy(&source->lock);
	free(source);
}

/* With the lock held. Empties @set. */
static struct tcmd_error *make_current(struct btf_source *source, struct btf_set *set)
{
	btf_set_pointer_bytes(set, source->meta->long_bytes == 4 ? 4 : 8);
	TRY(btf_set_index(set));

	cleanup_free struct btf_set *kept = malloc(sizeof(*kept));

	if (!kept || !vec_push(&source->sets, kept))
		return error_nomem();
	*kept = *set;
	*set = (struct btf_set){};
	__atomic_store_n(&source->current, take_ptr(kept), __ATOMIC_RELEASE);
	return NULL;
}

static void add_late_modules(const struct dat_meta *meta, struct btf_set *set)
{
	const struct dat_span *blob = dat_meta_blob(meta, LATE_BTF_TAG);
	struct bytes in =
		bytes_over(blob ? blob->data : "", blob ? blob->size : 0, false, LATE_BTF_TAG);

	for (uint32_t size; bytes_u32(&in, &size) && size <= bytes_left(&in);)
		tcmd_error_destroy(btf_set_add_data(set, bytes_take(&in, size), size));
}

static struct tcmd_error *load_own(struct btf_source *source)
{
	cleanup_btf_set struct btf_set set = {};
	cleanup_buf struct buf scratch = {};
	struct dat_span data;

	TRY(dat_meta_peek_text(source->meta, DAT_TEXT_BTF, &scratch, &data));
	/* A later kernel's BTF may have kinds that this libbpf lacks, and that is no damage. */
	if (data.size)
		tcmd_error_destroy(btf_set_add_data(&set, data.data, data.size));
	if (set.files.count)
		add_late_modules(source->meta, &set);
	return make_current(source, &set);
}

const struct btf_set *btf_source_types(struct btf_source *source)
{
	static const struct btf_set empty;

	if (unlikely(!__atomic_load_n(&source->current, __ATOMIC_ACQUIRE))) {
		pthread_mutex_lock(&source->lock);
		if (!source->current && (source->error = load_own(source)))
			__atomic_store_n(&source->current, &empty, __ATOMIC_RELEASE);
		pthread_mutex_unlock(&source->lock);
	}
	return __atomic_load_n(&source->current, __ATOMIC_ACQUIRE);
}

struct tcmd_error *btf_source_use_files(struct btf_source *source, const char *const *paths)
{
	cleanup_btf_set struct btf_set set = {};

	for (; paths && *paths; paths++)
		TRY(btf_set_add_file(&set, *paths));
	if (!set.files.count)
		return NULL;
	pthread_mutex_lock(&source->lock);

	struct tcmd_error *err = make_current(source, &set);

	pthread_mutex_unlock(&source->lock);
	return err;
}

struct tcmd_error *btf_source_error(struct btf_source *source)
{
	pthread_mutex_lock(&source->lock);

	struct tcmd_error *err = tcmd_error_copy(source->error);

	pthread_mutex_unlock(&source->lock);
	return err;
}
