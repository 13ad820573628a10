// SPDX-License-Identifier: MIT
#include "trace-dat/meta/text.h"

#include <pthread.h>

#include "base/cleanup.h"
#include "base/large.h"
#include "base/shared.h"
#include "trace-dat/meta/lists.h"
#include "trace-dat/page/codec.h"

struct dat_text {
	struct shared shared;
	pthread_mutex_t lock;

	char *storage; /* NULL until there are plain bytes, which have DAT_TEXT_HEADROOM before them */
	struct dat_span plain;

	struct buf packed; /* empty until there are packed bytes */
	uint32_t unpacked_bytes;
	uint64_t given_sum; /* of the packed bytes that it was created from, if any */
	enum dat_compression compression;
	struct dat_text_framing framing;
	char *what;
};

DEFINE_CLEANUP(struct dat_text *, dat_text_release)

static struct dat_text *text_new(void)
{
	struct dat_text *text = calloc(1, sizeof(*text));

	if (text) {
		text->shared = SHARED_INIT;
		pthread_mutex_init(&text->lock, NULL);
	}
	return text;
}

struct tcmd_error *dat_text_adopt(struct buf *storage, struct dat_text **ret)
{
	TRY(buf_error(storage));

	size_t size = storage->len - DAT_TEXT_HEADROOM;

	if (size > DAT_MAX_SECTION_BYTES - sizeof(uint64_t))
		return error_new(LIMIT, "a text of %zu bytes is past the limit of %u MiB", size,
				 DAT_MAX_SECTION_BYTES >> 20);

	cleanup_with(dat_text_release) struct dat_text *text = text_new();

	if (!text || !(text->storage = buf_take(storage)))
		return error_nomem();
	text->plain = (struct dat_span){ text->storage + DAT_TEXT_HEADROOM, size };
	*ret = take_ptr(text);
	return NULL;
}

static struct dat_text *text_in(struct shared *shared)
{
	return shared ? container_of(shared, struct dat_text, shared) : NULL;
}

static bool has_plain(struct shared *shared, const void *wanted)
{
	return dat_span_equal(text_in(shared)->plain, *(const struct dat_span *)wanted);
}

struct tcmd_error *dat_text_create(const void *data, size_t size, struct dat_text **ret)
{
	cleanup_buf struct buf storage = {};
	uint64_t sum = dat_sum(data, size);

	if ((*ret = text_in(shared_find(sum, has_plain, &(struct dat_span){ data, size }))))
		return NULL;
	buf_fill(&storage, 0, DAT_TEXT_HEADROOM);
	buf_add(&storage, data, size);
	TRY(dat_text_adopt(&storage, ret));
	shared_offer(&(*ret)->shared, sum, has_plain);
	return NULL;
}

static bool has_packed(struct shared *shared, const void *other)
{
	struct dat_text *text = text_in(shared);
	const struct dat_text *wanted = other;

	/* Another thread may hold it for long, or for good if this process was forked. */
	if (pthread_mutex_trylock(&text->lock))
		return false;

	bool is_equal =
		text->compression == wanted->compression &&
		text->unpacked_bytes == wanted->unpacked_bytes &&
		text->framing.length_bytes == wanted->framing.length_bytes &&
		text->framing.big_endian == wanted->framing.big_endian &&
		dat_span_equal((struct dat_span){ text->packed.data, text->packed.len },
			       (struct dat_span){ wanted->packed.data, wanted->packed.len });

	pthread_mutex_unlock(&text->lock);
	return is_equal;
}

struct tcmd_error *dat_text_create_packed(struct buf *packed, uint32_t plain_bytes,
					  enum dat_compression compression,
					  struct dat_text_framing framing, const char *what,
					  struct dat_text **ret)
{
	cleanup_with(dat_text_release) struct dat_text *text = text_new();

	if (!text || !(text->what = strdup(what)))
		return error_nomem();
	TRY(buf_error(packed));
	text->packed = *packed;
	*packed = (struct buf){};
	text->given_sum = dat_sum(text->packed.data, text->packed.len);
	text->unpacked_bytes = plain_bytes;
	text->compression = compression;
	text->framing = framing;
	if ((*ret = text_in(shared_find(text->given_sum, has_packed, text))))
		return NULL;
	shared_offer(&text->shared, text->given_sum, has_packed);
	*ret = take_ptr(text);
	return NULL;
}

struct dat_text *dat_text_share(struct dat_text *text)
{
	if (text)
		shared_hold(&text->shared);
	return text;
}

void dat_text_release(struct dat_text *text)
{
	if (!text || !shared_drop(&text->shared))
		return;
	pthread_mutex_destroy(&text->lock);
	buf_deinit(&text->packed);
	free(text->storage);
	free(text->what);
	free(text);
}

/* @start has room for the unpacked bytes and a NUL, or is NULL for lack of memory. */
static struct tcmd_error *unpack_into(const struct dat_text *text, char *start,
				      struct dat_span *ret)
{
	size_t skip = text->framing.length_bytes;
	size_t bytes = text->unpacked_bytes;

	if (!start)
		return error_nomem();
	TRY(dat_decompress(NULL, text->compression, text->packed.data, text->packed.len, start,
			   bytes));
	if (bytes < skip)
		return error_new(CORRUPT, "it lacks its length");

	uint64_t size = skip ? load_uint(start, skip, text->framing.big_endian) : bytes;

	if (size != bytes - skip)
		return error_new(CORRUPT, "its length disagrees with its section's");
	start[bytes] = '\0';
	*ret = (struct dat_span){ start + skip, bytes - skip };
	return NULL;
}

static struct tcmd_error *unpack(struct dat_text *text)
{
	cleanup_free char *storage =
		large_alloc(DAT_TEXT_HEADROOM + (size_t)text->unpacked_bytes + 1);

	TRY(unpack_into(text, storage ? storage + DAT_TEXT_HEADROOM : NULL, &text->plain));
	text->storage = take_ptr(storage);
	return NULL;
}

struct tcmd_error *dat_text_peek(struct dat_text *text, struct buf *scratch, struct dat_span *ret)
{
	struct tcmd_error *err = NULL;

	*ret = (struct dat_span){ "", 0 };
	if (!text)
		return NULL;
	scratch->len = 0;
	pthread_mutex_lock(&text->lock);
	if (text->storage)
		*ret = text->plain;
	else
		err = unpack_into(text, buf_reserve(scratch, (size_t)text->unpacked_bytes + 1),
				  ret);
	pthread_mutex_unlock(&text->lock);
	return error_wrap(err, "%s", text->what);
}

struct tcmd_error *dat_text_get(struct dat_text *text, struct dat_span *ret)
{
	struct tcmd_error *err = NULL;

	*ret = (struct dat_span){ "", 0 };
	if (!text)
		return NULL;
	pthread_mutex_lock(&text->lock);
	if (!text->storage)
		err = error_wrap(unpack(text), "%s", text->what);
	if (!err)
		*ret = text->plain;
	pthread_mutex_unlock(&text->lock);
	return err;
}

bool dat_text_equal(struct dat_text *a, struct dat_text *b)
{
	cleanup_buf struct buf a_scratch = {}, b_scratch = {};
	struct dat_span left, right;

	if (a == b || (a && b && a->given_sum && a->given_sum == b->given_sum))
		return true;

	cleanup_error struct tcmd_error *err =
		dat_text_peek(a, &a_scratch, &left) ?: dat_text_peek(b, &b_scratch, &right);

	return !err && left.size == right.size && memcmp(left.data, right.data, left.size) == 0;
}

struct tcmd_error *dat_text_emit(struct dat_text *text, struct dat_text_framing framing,
				 struct buf *out)
{
	struct dat_span plain;

	TRY(dat_text_get(text, &plain));
	if (framing.length_bytes)
		buf_add_uint(out, plain.size, framing.length_bytes, framing.big_endian);
	buf_add(out, plain.data, plain.size);
	return buf_error(out);
}

struct tcmd_error *dat_emit_packed_sizes(size_t packed_bytes, size_t size, uint32_t most,
					 bool big_endian, struct buf *out)
{
	if (size > most)
		return error_new(LIMIT, "a section of %zu bytes is past the limit of %u MiB", size,
				 most >> 20);
	buf_add_uint(out, packed_bytes, 4, big_endian);
	buf_add_uint(out, size, 4, big_endian);
	return buf_error(out);
}

struct tcmd_error *dat_emit_packed(const void *data, size_t size, bool big_endian, struct buf *out)
{
	size_t start = out->len;

	TRY(dat_emit_packed_sizes(0, size, DAT_MAX_SECTION_BYTES, big_endian, out) ?:
		    dat_compress(NULL, data, size, out));
	store_u32(out->data + start, (uint32_t)(out->len - start - 8), big_endian);
	return NULL;
}

static bool emit_kept(struct dat_text *text, struct dat_text_framing framing, struct buf *out)
{
	pthread_mutex_lock(&text->lock);

	bool usable = text->packed.len && text->compression == DAT_COMPRESSION_ZSTD &&
		      text->framing.length_bytes == framing.length_bytes &&
		      text->framing.big_endian == framing.big_endian;

	if (usable) {
		buf_add_uint(out, text->packed.len, 4, framing.big_endian);
		buf_add_uint(out, text->unpacked_bytes, 4, framing.big_endian);
		buf_add(out, text->packed.data, text->packed.len);
	}
	pthread_mutex_unlock(&text->lock);
	return usable;
}

/* With the lock held. The length goes into the room before the text, which saves copying that. */
static struct tcmd_error *emit_in_place(struct dat_text *text, struct dat_text_framing framing,
					struct buf *out)
{
	char *start = (char *)text->plain.data - framing.length_bytes;
	size_t bytes = text->plain.size + framing.length_bytes;
	size_t frame = out->len + 8;

	if (framing.length_bytes == sizeof(uint64_t))
		store_u64(start, text->plain.size, framing.big_endian);
	else if (framing.length_bytes)
		store_u32(start, (uint32_t)text->plain.size, framing.big_endian);
	TRY(dat_emit_packed(start, bytes, framing.big_endian, out));
	text->packed.len = 0;
	buf_add(&text->packed, out->data + frame, out->len - frame);
	text->unpacked_bytes = (uint32_t)bytes;
	text->compression = DAT_COMPRESSION_ZSTD;
	text->framing = framing;
	return NULL;
}

struct tcmd_error *dat_text_emit_packed(struct dat_text *text, struct dat_text_framing framing,
					struct buf *out)
{
	static const char no_length[DAT_TEXT_HEADROOM];
	struct dat_span plain;

	if (!text)
		return dat_emit_packed(no_length, framing.length_bytes, framing.big_endian, out);
	if (emit_kept(text, framing, out))
		return buf_error(out);
	TRY(dat_text_get(text, &plain));
	pthread_mutex_lock(&text->lock);

	struct tcmd_error *err = emit_in_place(text, framing, out);

	pthread_mutex_unlock(&text->lock);
	return err;
}
