// SPDX-License-Identifier: MIT
/*
 * Dormant threads, compressed. One that sleeps in a system call takes some 350 bytes, and a trace
 * may have hundreds of thousands. Neighbours differ little, so a page of them shrinks tenfold.
 */
#include <zstd.h>

#include "base/buf.h"
#include "model/private.h"

/* Each thread is followed by its spans, and each of those by any record and its data. */
struct packed_threads {
	uint32_t bytes;
	uint32_t slots; /* a bit for each of the page's that has a thread */
	char frame[];
};

static void add_thread(struct buf *out, const struct thread *thread)
{
	buf_add(out, thread, sizeof(*thread));
	for (const struct open_span *open = thread->spans; open; open = open->outer) {
		buf_add(out, open, sizeof(*open));
		if (open->first)
			buf_add(out, open->first, sizeof(*open->first) + open->first->size);
	}
}

static void free_spans(struct model *model, struct thread *thread)
{
	while (thread->spans) {
		struct open_span *open = thread->spans;

		thread->spans = open->outer;
		free(open->first);
		slab_give_back(&model->spans, open);
	}
}

bool dormant_pack(struct model *model, struct pid_page *page)
{
	cleanup_buf struct buf plain = {}, frame = {};
	uint32_t slots = 0;

	for (unsigned int i = 0; i < PAGE_PIDS; i++) {
		if (!page->threads[i])
			continue;
		/* Its CPU points to it. */
		if (page->threads[i]->kind == STATE_RUNNING)
			return false;
		slots |= 1U << i;
		add_thread(&plain, page->threads[i]);
	}

	size_t room = ZSTD_compressBound(plain.len);

	if (!slots || plain.failed || !buf_reserve(&frame, room))
		return false;

	size_t bytes = ZSTD_compress(frame.data, room, plain.data, plain.len, 1);

	if (ZSTD_isError(bytes) || !(page->packed = malloc(sizeof(*page->packed) + bytes)))
		return false;
	*page->packed = (struct packed_threads){ (uint32_t)bytes, slots };
	memcpy(page->packed->frame, frame.data, bytes);
	for (unsigned int i = 0; i < PAGE_PIDS; i++) {
		if (page->threads[i])
			free_spans(model, page->threads[i]);
	}
	return true;
}

static void take(const char **at, void *object, size_t bytes)
{
	memcpy(object, *at, bytes);
	*at += bytes;
}

/* The pointers that were stored say only whether something follows. */
static bool take_spans(struct model *model, const char **at, struct thread *thread)
{
	for (struct open_span **link = &thread->spans; *link; link = &(*link)->outer) {
		struct open_span *open = *link = slab_alloc(&model->spans);
		struct tcmd_record record;

		if (!open)
			return false;
		take(at, open, sizeof(*open));
		if (!open->first)
			continue;
		take(at, &record, sizeof(record));
		record.data = *at;
		*at += record.size;
		if (!(open->first = copy_record(&record))) {
			open->outer = NULL;
			return false;
		}
	}
	return true;
}

bool dormant_unpack(struct model *model, struct pid_page *page)
{
	cleanup_free struct packed_threads *packed = take_ptr(page->packed);
	size_t bytes = ZSTD_getFrameContentSize(packed->frame, packed->bytes);
	cleanup_free char *plain = malloc(bytes);
	const char *at = plain;

	if (!plain || ZSTD_isError(ZSTD_decompress(plain, bytes, packed->frame, packed->bytes)))
		return false;
	for (unsigned int i = 0; i < PAGE_PIDS; i++) {
		if (!(packed->slots >> i & 1))
			continue;

		struct thread *thread = page->threads[i] = slab_alloc(&model->threads);

		if (!thread)
			return false;
		take(&at, thread, sizeof(*thread));
		if (thread->is_watched) {
			thread->is_watched = false;
			thread_watch(machine_state_of(thread->task->machine), thread);
		}
		if (!take_spans(model, &at, thread))
			return false;
	}
	return true;
}
