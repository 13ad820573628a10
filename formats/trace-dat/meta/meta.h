/* SPDX-License-Identifier: MIT */
/*
 * Everything in a trace file except its pages, the same for versions 6 and 7.
 *
 * Read the public members freely. Scalars may be assigned; lists and texts
 * change only through the functions here, which copy what they are given. Any
 * number of threads may use a const dat_meta at once.
 */
#ifndef TRACE_DAT_META_META_H
#define TRACE_DAT_META_META_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trace-dat/meta/bounds.h"
#include "trace-dat/page/page.h"

struct buf;
struct dat_text;
struct tcmd_error;

/* Borrowed bytes. Those that a dat_meta lends are followed by a NUL and never NULL. */
struct dat_span {
	const char *data;
	size_t size;
};

/* The texts bear no length prefix: each is the kernel's file as it was read. */
enum dat_text_id {
	DAT_TEXT_HEADER_PAGE,
	DAT_TEXT_HEADER_EVENT,
	DAT_TEXT_KALLSYMS,
	DAT_TEXT_PRINTK,
	DAT_TEXT_CMDLINES,
	DAT_TEXT_BTF,
	DAT_TEXT_MODULES,
	DAT_TEXT_COUNT,
};

/* One event's format file. The events of block 17 have the system "ftrace". */
struct dat_format {
	const char *system;
	struct dat_span text;
};

/* An option that describes the trace; see options.h. Numbers are in the file's byte order. */
struct dat_option {
	uint16_t id;
	struct dat_span data;
};

/* Data that only we read. A tag is a short word chosen by the module that defines it. */
struct dat_blob {
	const char *tag;
	struct dat_span data;
};

struct dat_buffer {
	const char *name; /* "" for the top buffer */
	const char *clock; /* such as "local"; "" if unknown */
	uint32_t page_bytes;
	struct dat_text *latency; /* not NULL: it holds text, not pages; see dat_meta_latency() */
};

#define DAT_ID_BYTES 16

struct dat_meta {
	bool big_endian;
	uint8_t user_long_bytes;
	uint8_t long_bytes; /* the kernel's, which governs pages */
	uint32_t page_bytes; /* the top buffer's */
	uint32_t cpu_count; /* every CPU number in every buffer is below this */
	/* Shared by the pieces of one recording. All zero in other programs' files. */
	uint8_t recording_id[DAT_ID_BYTES];

	struct dat_buffer *buffers; /* [0] is the top buffer, which always exists */
	size_t buffer_count;
	struct dat_format *formats;
	size_t format_count;
	struct dat_option *options; /* in file order; no pointers, buffers or CPU count */
	size_t option_count;
	struct dat_blob *blobs;
	size_t blob_count;

	struct dat_text *texts[DAT_TEXT_COUNT]; /* private; see dat_meta_text() */
	struct dat_format_set *format_set; /* private; see format_set.h */
};

/*
 * Start with this machine's byte order and word size, one CPU, a fresh random
 * recording id and a top buffer of 4096-byte pages on the clock "local".
 */
struct tcmd_error *dat_meta_create(struct dat_meta **ret);
void dat_meta_destroy(struct dat_meta *meta);

static inline void dat_meta_destroyp(struct dat_meta **meta)
{
	dat_meta_destroy(*meta);
}
#define cleanup_dat_meta __attribute__((cleanup(dat_meta_destroyp)))

/* Make it the metadata of a recording of its own. */
void dat_meta_new_id(struct dat_meta *meta);

/* The copy is independent of @meta and of its file. Large texts are shared, so it is cheap. */
struct tcmd_error *dat_meta_copy(const struct dat_meta *meta, struct dat_meta **ret);

/*
 * Borrow a text, empty if absent, until it is replaced. Large ones are
 * decompressed by the first call, which is the only one that can fail.
 */
struct tcmd_error *dat_meta_text(const struct dat_meta *meta, enum dat_text_id id,
				 struct dat_span *ret);
/* For one look: a large text is unpacked into @scratch, and so is not kept in memory. */
struct tcmd_error *dat_meta_peek_text(const struct dat_meta *meta, enum dat_text_id id,
				      struct buf *scratch, struct dat_span *ret);
/* Setting DAT_TEXT_HEADER_PAGE also takes long_bytes from its "commit" field. */
struct tcmd_error *dat_meta_set_text(struct dat_meta *meta, enum dat_text_id id, const void *data,
				     size_t size);
/* These two unpack a text only if they must. */
void dat_meta_share_text(struct dat_meta *meta, enum dat_text_id id, const struct dat_meta *from);
bool dat_meta_same_text(const struct dat_meta *a, const struct dat_meta *b, enum dat_text_id id);

/* Spares a large text a copy: takes the memory of @storage, whose first bytes are room to spare. */
#define DAT_TEXT_HEADROOM 8
struct tcmd_error *dat_meta_take_kallsyms(struct dat_meta *meta, struct buf *storage);

struct tcmd_error *dat_meta_add_format(struct dat_meta *meta, const char *system, const char *text,
				       size_t size);
void dat_meta_clear_formats(struct dat_meta *meta);

/* Add the buffer @name, or update it if it exists ("" always does). @ret_index may be NULL. */
struct tcmd_error *dat_meta_set_buffer(struct dat_meta *meta, const char *name, const char *clock,
				       uint32_t page_bytes, uint32_t *ret_index);
/* Return: the index of the buffer @name, or -1. */
int dat_meta_find_buffer(const struct dat_meta *meta, const char *name);
/* Later buffers move down by one. The top buffer cannot be removed. */
void dat_meta_remove_buffer(struct dat_meta *meta, uint32_t index);

struct tcmd_error *dat_meta_latency(const struct dat_meta *meta, uint32_t buffer,
				    struct dat_span *ret);
struct tcmd_error *dat_meta_set_latency(struct dat_meta *meta, uint32_t buffer, const char *text,
					size_t size);

/* Replaces a blob with the same tag. Blobs survive split, convert and the wire. */
struct tcmd_error *dat_meta_set_blob(struct dat_meta *meta, const char *tag, const void *data,
				     size_t size);
/* Return: NULL if there is none. */
const struct dat_span *dat_meta_blob(const struct dat_meta *meta, const char *tag);
void dat_meta_remove_blob(struct dat_meta *meta, const char *tag);

static inline struct dat_page_format dat_meta_page_format(const struct dat_meta *meta,
							  uint32_t buffer)
{
	return (struct dat_page_format){ .page_bytes = meta->buffers[buffer].page_bytes,
					 .long_bytes = meta->long_bytes,
					 .big_endian = meta->big_endian };
}

/*
 * A compressed, machine-independent form for the wire, appended to @out. With
 * a @base, which may be NULL, what equals it is left out, and decoding needs
 * the same base: a checkpoint then costs only what changed. Decoding checks
 * everything, so the bytes may come from anyone.
 */
struct tcmd_error *dat_meta_encode(const struct dat_meta *meta, const struct dat_meta *base,
				   struct buf *out);
struct tcmd_error *dat_meta_decode(const void *data, size_t size, const struct dat_meta *base,
				   struct dat_meta **ret);
/* What the encoding claims to unpack to, up to any malformed part: ask before decoding it. */
uint64_t dat_meta_encoded_plain_bytes(const void *data, size_t size);

#endif
