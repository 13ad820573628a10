// SPDX-License-Identifier: MIT
#include "record/mappings.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/cleanup.h"
#include "base/io.h"

#define MAX_ANCESTORS 32
#define MAX_MAPS_BYTES (64 * MIB)

void mappings_deinit(struct mappings *mappings)
{
	map_for_each(entry, &mappings->processes) {
		struct process *process = entry->ptr;

		if (process)
			vec_deinit(&process->mappings);
		free(process);
	}
	map_for_each(entry, &mappings->files) {
		struct code_file *file = entry->ptr;

		if (!file)
			continue;
		elf_symbols_deinit(&file->symbols);
		free(file->path);
		free(file);
	}
	map_deinit(&mappings->processes);
	map_deinit(&mappings->files);
}

struct process *mappings_process(struct mappings *mappings, uint32_t pid)
{
	struct map_entry *entry = map_put(&mappings->processes, pid);

	if (entry && !entry->ptr)
		entry->ptr = calloc(1, sizeof(struct process));
	return entry ? entry->ptr : NULL;
}

static struct code_file *find_file(struct mappings *mappings, const char *path, uint64_t inode)
{
	struct map_entry *entry =
		map_put(&mappings->files, XXH3_64bits_withSeed(path, strlen(path), inode));

	if (!entry || entry->ptr)
		return entry ? entry->ptr : NULL;

	cleanup_free struct code_file *file = calloc(1, sizeof(*file));

	if (!file)
		return NULL;
	*file = (struct code_file){ .path = strdup(path), .inode = inode };
	if (file->path)
		entry->ptr = take_ptr(file);
	return entry->ptr;
}

void mappings_add(struct mappings *mappings, uint32_t pid, struct mapping mapping, const char *path,
		  uint64_t inode)
{
	/* Code that was made at run time has no file. The kernel calls it "//anon". */
	if (!*path || str_has_prefix(path, "//") || strchr(path, '\n'))
		return;

	struct process *process = mappings_process(mappings, pid);

	mapping.file = find_file(mappings, path, inode);
	if (!process || !mapping.file)
		return;
	vec_for_each(known, &process->mappings) {
		if (known->start != mapping.start || known->end != mapping.end)
			continue;
		if (known->time_ns < mapping.time_ns)
			*known = mapping;
		return;
	}
	(void)vec_push(&process->mappings, mapping);
}

void mappings_fork(struct mappings *mappings, uint32_t pid, uint32_t parent, uint64_t time_ns)
{
	struct process *process = mappings_process(mappings, pid);
	size_t kept = 0;

	if (!process)
		return;
	process->parent = parent;
	/* What is older belonged to the pid's last owner. */
	vec_for_each(mapping, &process->mappings)
		if (mapping->time_ns >= time_ns)
			process->mappings.items[kept++] = *mapping;
	process->mappings.count = kept;
}

void mappings_exec(struct mappings *mappings, uint32_t pid, const char *name, uint64_t time_ns)
{
	struct process *process = mappings_process(mappings, pid);

	if (!process || time_ns < process->exec_ns)
		return;
	process->exec_ns = time_ns;
	snprintf(process->name, sizeof(process->name), "%s", name);
}

static const char *next_column(const char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

/* @line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void add_line(struct mappings *mappings, uint32_t pid, const char *line, uint64_t time_ns)
{
	const char *permissions = next_column(line), *offset = next_column(permissions);
	const char *inode = next_column(next_column(offset)), *dash = strchr(line, '-');

	if (!dash || !memchr(permissions, 'x', (size_t)(offset - permissions)))
		return;
	mappings_add(mappings, pid,
		     (struct mapping){ strtoull(line, NULL, 16), strtoull(dash + 1, NULL, 16),
				       strtoull(offset, NULL, 16), time_ns },
		     next_column(inode), strtoull(inode, NULL, 10));
}

static bool read_proc_file(uint32_t pid, const char *name, struct buf *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	tcmd_error_destroy(io_read_file(path, MAX_MAPS_BYTES, text));
	return *buf_str(text);
}

void mappings_read_process(struct mappings *mappings, uint32_t pid)
{
	struct process *process = mappings_process(mappings, pid);
	cleanup_buf struct buf maps = {}, name = {};

	if (!process)
		return;
	process->read_ns = clock_ns(CLOCK_MONOTONIC);
	if (!read_proc_file(pid, "maps", &maps))
		return;
	for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));)
		add_line(mappings, pid, line, process->read_ns);
	if (read_proc_file(pid, "comm", &name))
		snprintf(process->name, sizeof(process->name), "%.*s",
			 (int)strcspn(name.data, "\n"), name.data);
}

void mappings_read_all(struct mappings *mappings)
{
	DIR *dir = opendir("/proc");

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		unsigned long pid = strtoul(entry->d_name, NULL, 10);

		if (pid)
			mappings_read_process(mappings, (uint32_t)pid);
	}
	closedir(dir);
}

const struct mapping *mappings_find(const struct mappings *mappings, uint32_t pid, uint64_t address)
{
	/* Reused pids can make a process its own ancestor. */
	for (unsigned int depth = 0; pid && depth < MAX_ANCESTORS; depth++) {
		const struct map_entry *entry = map_find(&mappings->processes, pid);
		const struct process *process = entry ? entry->ptr : NULL;
		const struct mapping *newest = NULL;

		if (!process)
			break;
		vec_for_each(mapping, &process->mappings)
			if (mapping->start <= address && address < mapping->end &&
			    (!newest || mapping->time_ns > newest->time_ns))
				newest = mapping;
		if (newest)
			return newest;
		pid = process->parent;
	}
	return NULL;
}

static bool load_if_same(struct code_file *file, const char *path)
{
	struct stat st;

	if (stat(path, &st) < 0 || !S_ISREG(st.st_mode) || st.st_ino != file->inode)
		return false;
	tcmd_error_destroy(elf_symbols_load(path, &file->symbols));
	return true;
}

const struct elf_symbols *code_file_symbols(struct code_file *file, uint32_t pid)
{
	char in_its_root[PATH_MAX + 32];

	if (file->loaded || file->path[0] != '/')
		return &file->symbols;
	file->loaded = true;
	/* In a container, the path means something else. */
	snprintf(in_its_root, sizeof(in_its_root), "/proc/%u/root%s", pid, file->path);
	if (!load_if_same(file, file->path))
		load_if_same(file, in_its_root);
	return &file->symbols;
}
