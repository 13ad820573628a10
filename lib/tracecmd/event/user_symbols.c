/* SPDX-License-Identifier: MIT */
#include "event/user_symbols.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "trace-dat/meta/meta.h"

struct user_frame {
	uint32_t process;
	bool has_only_file;
	uint64_t address, offset;
	char *label; /* FILE+0xOFFSET, or a function that was found later; else NULL */
	struct user_frame *next; /* with the same key */
	char name[];
};

struct user_symbols {
	pthread_mutex_t lock;
	struct map frames;
	struct map files; /* by a hash of the build id */
	struct user_file *first_file;
};

static uint64_t key_of(uint32_t process, uint64_t address)
{
	return address ^ (uint64_t)process << 42;
}

struct user_symbols *user_symbols_create(const struct dat_meta *meta)
{
	static const struct dat_span none = { "", 0 };
	const struct dat_span *symbols = dat_meta_blob(meta, USER_SYMBOLS_TAG) ?: &none;
	const struct dat_span *files = dat_meta_blob(meta, USER_FILES_TAG) ?: &none;
	struct user_symbols *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	pthread_mutex_init(&table->lock, NULL);
	user_symbols_add(table, symbols->data, symbols->size, files->data, files->size);
	return table;
}

void user_symbols_destroy(struct user_symbols *table)
{
	if (!table)
		return;
	map_for_each(entry, &table->frames) {
		for (struct user_frame *frame = entry->ptr, *next; frame; frame = next) {
			next = frame->next;
			free(frame->label);
			free(frame);
		}
	}
	for (struct user_file *file = table->first_file, *next; file; file = next) {
		next = file->next;
		vec_deinit(&file->frames);
		free(file);
	}
	map_deinit(&table->frames);
	map_deinit(&table->files);
	pthread_mutex_destroy(&table->lock);
	free(table);
}

static struct user_frame *find(const struct user_symbols *table, uint32_t process, uint64_t address)
{
	const struct map_entry *entry = map_find(&table->frames, key_of(process, address));
	struct user_frame *frame = entry ? entry->ptr : NULL;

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

	const struct user_frame *frame = find(table, process, address);

	pthread_mutex_unlock(&table->lock);
	if (!frame)
		return NULL;
	if (ret_offset)
		*ret_offset = frame->offset;
	return frame->label && !(ret_offset && frame->has_only_file) ? frame->label : frame->name;
}

bool user_frame_set_function(struct user_frame *frame, const char *name, uint64_t offset)
{
	char *copy = frame->has_only_file ? strdup(name) : NULL;

	if (!copy)
		return !frame->has_only_file;
	free(frame->label);
	frame->label = copy;
	frame->offset = offset;
	frame->has_only_file = false;
	return true;
}

static uint64_t file_key(const char *build_id)
{
	return XXH3_64bits(build_id, strlen(build_id));
}

struct user_file *user_symbols_file(const struct user_symbols *table, const char *build_id)
{
	const struct map_entry *entry = map_find(&table->files, file_key(build_id));

	return entry ? entry->ptr : NULL;
}

const struct user_file *user_symbols_next_file(const struct user_symbols *table,
					       const struct user_file *previous)
{
	return previous ? previous->next : table->first_file;
}

static struct user_file *add_file(struct user_symbols *table, const char *build_id,
				  const char *name)
{
	struct map_entry *entry = map_put(&table->files, file_key(build_id));
	size_t id_bytes = strlen(build_id) + 1;

	if (!entry || entry->ptr)
		return entry ? entry->ptr : NULL;

	struct user_file *file = malloc(sizeof(*file) + id_bytes);

	if (!file)
		return NULL;
	*file = (struct user_file){ .name = name, .next = table->first_file };
	memcpy(file->build_id, build_id, id_bytes);
	return entry->ptr = table->first_file = file;
}

static bool take_hex(char **at, uint64_t *ret)
{
	char *start = *at;

	*ret = strtoull(start, at, 16);
	return *at != start && *(*at)++ == ' ';
}

static bool add_symbol_line(struct user_symbols *table, char *line)
{
	uint64_t process, address, offset;

	if (!take_hex(&line, &process) || !take_hex(&line, &address) || !take_hex(&line, &offset))
		return false;
	if (find(table, (uint32_t)process, address))
		return true;

	size_t name_bytes = strlen(line) + 1;
	struct map_entry *entry = map_put(&table->frames, key_of((uint32_t)process, address));
	struct user_frame *frame = entry ? malloc(sizeof(*frame) + name_bytes) : NULL;

	if (!frame)
		return false;
	*frame = (struct user_frame){ .process = (uint32_t)process,
				      .address = address,
				      .offset = offset,
				      .next = entry->ptr };
	memcpy(frame->name, line, name_bytes);
	entry->ptr = frame;
	return true;
}

static bool add_file_line(struct user_symbols *table, char *line)
{
	uint64_t process, address, link_address, is_return;
	char *label;

	if (!take_hex(&line, &process) || !take_hex(&line, &address) ||
	    !take_hex(&line, &link_address) || !take_hex(&line, &is_return))
		return false;

	struct user_frame *frame = find(table, (uint32_t)process, address);

	if (!frame || frame->label)
		return true;
	if (asprintf(&label, "%s+0x%" PRIx64, frame->name, frame->offset) < 0)
		return false;
	frame->label = label;
	frame->has_only_file = true;
	if (!*line || line[strspn(line, "0123456789abcdef")])
		return true;

	struct user_file *file = add_file(table, line, frame->name);

	return file &&
	       vec_push(&file->frames, (struct user_file_frame){ frame, link_address, is_return });
}

static void add_lines(struct user_symbols *table, const char *lines, size_t bytes,
		      bool (*add)(struct user_symbols *table, char *line))
{
	cleanup_free char *copy = bytes ? strndup(lines, bytes) : NULL;

	for (char *rest = copy; rest && add(table, strsep(&rest, "\n"));)
		continue;
}

void user_symbols_add(struct user_symbols *table, const char *symbols, size_t symbols_bytes,
		      const char *files, size_t files_bytes)
{
	pthread_mutex_lock(&table->lock);
	add_lines(table, symbols, symbols_bytes, add_symbol_line);
	add_lines(table, files, files_bytes, add_file_line);
	pthread_mutex_unlock(&table->lock);
}
