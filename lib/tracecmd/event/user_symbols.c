/* SPDX-License-Identifier: MIT */
#include "event/user_symbols.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"
#include "trace-dat/meta/meta.h"

struct frame {
	uint32_t process;
	uint64_t address, offset;
	struct frame *next; /* with the same key */
	char name[];
};

struct user_symbols {
	pthread_mutex_t lock;
	struct map frames;
};

static uint64_t key_of(uint32_t process, uint64_t address)
{
	return address ^ (uint64_t)process << 42;
}

struct user_symbols *user_symbols_create(const struct dat_meta *meta)
{
	struct user_symbols *table = calloc(1, sizeof(*table));
	const struct dat_span *blob = dat_meta_blob(meta, USER_SYMBOLS_TAG);

	if (!table)
		return NULL;
	pthread_mutex_init(&table->lock, NULL);
	if (blob)
		user_symbols_add(table, blob->data, blob->size);
	return table;
}

void user_symbols_destroy(struct user_symbols *table)
{
	if (!table)
		return;
	map_for_each(entry, &table->frames) {
		for (struct frame *frame = entry->ptr, *next; frame; frame = next) {
			next = frame->next;
			free(frame);
		}
	}
	map_deinit(&table->frames);
	pthread_mutex_destroy(&table->lock);
	free(table);
}

static const struct frame *find(const struct user_symbols *table, uint32_t process,
				uint64_t address)
{
	const struct map_entry *entry = map_find(&table->frames, key_of(process, address));
	const struct frame *frame = entry ? entry->ptr : NULL;

	while (frame && (frame->process != process || frame->address != address))
		frame = frame->next;
	return frame;
}

const char *user_symbols_find(struct user_symbols *table, uint32_t process, uint64_t address,
			      uint64_t *ret_offset)
{
	if (!table)
		return NULL;
	pthread_mutex_lock(&table->lock);

	const struct frame *frame = find(table, process, address);

	pthread_mutex_unlock(&table->lock);
	if (frame && ret_offset)
		*ret_offset = frame->offset;
	return frame ? frame->name : NULL;
}

static bool take_hex(char **at, uint64_t *ret)
{
	char *start = *at;

	*ret = strtoull(start, at, 16);
	return *at != start && *(*at)++ == ' ';
}

static bool add_line(struct user_symbols *table, char *line)
{
	uint64_t process, address, offset;

	if (!take_hex(&line, &process) || !take_hex(&line, &address) || !take_hex(&line, &offset))
		return false;
	if (find(table, (uint32_t)process, address))
		return true;

	size_t name_bytes = strlen(line) + 1;
	struct map_entry *entry = map_put(&table->frames, key_of((uint32_t)process, address));
	struct frame *frame = entry ? malloc(sizeof(*frame) + name_bytes) : NULL;

	if (!frame)
		return false;
	*frame = (struct frame){ (uint32_t)process, address, offset, entry->ptr };
	memcpy(frame->name, line, name_bytes);
	entry->ptr = frame;
	return true;
}

void user_symbols_add(struct user_symbols *table, const char *lines, size_t length)
{
	char *copy = strndup(lines, length);
	char *rest = copy;

	pthread_mutex_lock(&table->lock);
	while (rest && add_line(table, strsep(&rest, "\n")))
		continue;
	pthread_mutex_unlock(&table->lock);
	free(copy);
}
