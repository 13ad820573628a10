// SPDX-License-Identifier: MIT
#include "record/mappings.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/io.h"

#define MAX_ANCESTORS 32
#define MAX_MAPS_BYTES (64 * MIB)
#define CLOCK_ERROR_NS (2 * NS_PER_MS)
#define REREAD_NS NS_PER_S
/* How long the stacks of a pid's last owner may still be on their way. */
#define MEMORY_NS (60 * NS_PER_S)

void mappings_deinit(struct mappings *mappings)
{
	map_for_each(entry, &mappings->processes) {
		struct process *process = entry->ptr;

		if (!process)
			continue;
		vec_deinit(&process->mappings);
		vec_deinit(&process->starts);
		free(process);
	}
	map_deinit(&mappings->processes);
	code_files_deinit(&mappings->files);
}

struct process *mappings_process(struct mappings *mappings, uint32_t pid)
{
	/* The kernel gives 0 for a task outside our namespace. */
	struct map_entry *entry = pid ? map_put(&mappings->processes, pid) : NULL;

	if (entry && !entry->ptr)
		entry->ptr = calloc(1, sizeof(struct process));
	return entry ? entry->ptr : NULL;
}

static const struct process *find_process(const struct mappings *mappings, uint32_t pid)
{
	const struct map_entry *entry = map_find(&mappings->processes, pid);

	return entry ? entry->ptr : NULL;
}

static struct process_start latest_start(const struct process *process, uint64_t time_ns,
					 bool only_forks)
{
	struct process_start latest = {};

	vec_for_each(start, &process->starts) {
		if (start->time_ns <= time_ns && start->time_ns > latest.time_ns &&
		    (start->parent || !only_forks))
			latest = *start;
	}
	return latest;
}

struct process_start process_start_before(const struct process *process, uint64_t time_ns)
{
	return latest_start(process, time_ns, false);
}

/* Leaves out what the process has from its parent. */
static const struct mapping *find_own(const struct process *process, uint64_t time_ns,
				      uint64_t address)
{
	uint64_t since_ns = process_start_before(process, time_ns).time_ns;
	const struct mapping *newest = NULL;

	vec_for_each(mapping, &process->mappings) {
		if (mapping->start <= address && address < mapping->end &&
		    since_ns <= mapping->time_ns && mapping->time_ns <= time_ns &&
		    (!newest || mapping->time_ns > newest->time_ns))
			newest = mapping;
	}
	return newest;
}

const struct mapping *mappings_find(const struct mappings *mappings, struct address_space space,
				    uint64_t address)
{
	for (unsigned int depth = 0; depth < MAX_ANCESTORS; depth++) {
		const struct process *process = find_process(mappings, space.pid);
		const struct mapping *mapping =
			process ? find_own(process, space.time_ns, address) : NULL;

		if (!process || mapping)
			return mapping;

		struct process_start start = process_start_before(process, space.time_ns);

		space = (struct address_space){ start.parent, start.time_ns };
	}
	return NULL;
}

struct code_view mappings_view(const struct mappings *mappings, struct address_space space,
			       const struct mapping *mapping)
{
	struct code_view view = { .start = mapping->start, .end = mapping->end };

	for (size_t i = 0; !mappings->proc_is_foreign && space.pid && i < MAX_VIEWERS; i++) {
		const struct process *process = find_process(mappings, space.pid);

		view.pids[i] = space.pid;
		space.pid = process ? latest_start(process, space.time_ns, true).parent : 0;
	}
	return view;
}

static bool repeats(const struct mapping *mapping, const struct mapping *known)
{
	return known && known->file == mapping->file && known->end >= mapping->end &&
	       known->start - known->offset == mapping->start - mapping->offset;
}

/* Code that was made at run time has no file, which the kernel has several words for. */
static void settle_anonymous(struct mapping *mapping, struct code_identity *identity)
{
	if (*identity->path && !str_has_prefix(identity->path, "//") &&
	    (identity->inode || str_equal(identity->path, "[vdso]")))
		return;
	*identity = (struct code_identity){ "" };
	mapping->offset = mapping->start;
}

void mappings_add(struct mappings *mappings, uint32_t pid, struct mapping mapping,
		  struct code_identity identity)
{
	struct process *process = mappings_process(mappings, pid);

	if (!process)
		return;

	struct code_view view =
		mappings_view(mappings, (struct address_space){ pid, mapping.time_ns }, &mapping);

	settle_anonymous(&mapping, &identity);
	mapping.file = code_files_find_mapped(&mappings->files, &identity, &view);
	if (mapping.file && !repeats(&mapping, find_own(process, mapping.time_ns, mapping.start)))
		(void)vec_push(&process->mappings, mapping);
}

static void forget_before(struct process *process, uint64_t time_ns)
{
	size_t kept = 0;

	vec_for_each(mapping, &process->mappings)
		if (mapping->time_ns >= time_ns)
			process->mappings.items[kept++] = *mapping;
	process->mappings.count = kept;
	kept = 0;
	vec_for_each(start, &process->starts)
		if (start->time_ns >= time_ns)
			process->starts.items[kept++] = *start;
	process->starts.count = kept;
}

static struct process *add_start(struct mappings *mappings, uint32_t pid,
				 struct process_start start)
{
	struct process *process = mappings_process(mappings, pid);

	if (!process)
		return NULL;
	forget_before(process,
		      process_start_before(process, start.time_ns - MIN(start.time_ns, MEMORY_NS))
			      .time_ns);
	(void)vec_push(&process->starts, start);
	return process;
}

void mappings_fork(struct mappings *mappings, uint32_t pid, uint32_t parent, uint64_t time_ns)
{
	add_start(mappings, pid, (struct process_start){ time_ns, parent });
}

void mappings_exec(struct mappings *mappings, uint32_t pid, const char *name, uint64_t time_ns)
{
	struct process *process = add_start(mappings, pid, (struct process_start){ time_ns });

	if (process && process_start_before(process, UINT64_MAX).time_ns == time_ns)
		snprintf(process->name, sizeof(process->name), "%s", name);
}

static const char *next_column(const char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

/* @line is "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH". */
static void add_line(struct mappings *mappings, struct process *process, const char *line)
{
	const char *permissions = next_column(line), *offset = next_column(permissions);
	const char *device = next_column(offset), *inode = next_column(device);
	const char *dash = strchr(line, '-'), *colon = strchr(device, ':');

	if (!dash || !colon || !memchr(permissions, 'x', (size_t)(offset - permissions)))
		return;

	struct mapping mapping = { strtoull(line, NULL, 16), strtoull(dash + 1, NULL, 16),
				   strtoull(offset, NULL, 16) };
	struct code_identity identity = {
		next_column(inode),
		makedev(strtoul(device, NULL, 16), strtoul(colon + 1, NULL, 16)),
		strtoull(inode, NULL, 10),
	};
	const struct mapping *known = find_own(process, process->read_ns, mapping.start);

	settle_anonymous(&mapping, &identity);
	mapping.file = code_files_find(&mappings->files, &identity);
	/* It may have been there all along, unless something else was. */
	mapping.time_ns =
		known ? process->read_ns : process_start_before(process, process->read_ns).time_ns;
	if (mapping.file && !repeats(&mapping, known))
		(void)vec_push(&process->mappings, mapping);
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

	if (!process || mappings->proc_is_foreign)
		return;
	process->read_ns = clock_ns(CLOCK_MONOTONIC);
	if (!read_proc_file(pid, "maps", &maps))
		return;
	for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));)
		add_line(mappings, process, line);
	if (read_proc_file(pid, "comm", &name))
		snprintf(process->name, sizeof(process->name), "%.*s",
			 (int)strcspn(name.data, "\n"), name.data);
}

void mappings_read_all(struct mappings *mappings)
{
	char self[16] = "";

	mappings->proc_is_foreign = readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
				    strtol(self, NULL, 10) != getpid();

	DIR *dir = mappings->proc_is_foreign ? NULL : opendir("/proc");

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));)
		mappings_read_process(mappings, (uint32_t)strtoul(entry->d_name, NULL, 10));
	closedir(dir);
}

void mappings_hold_foreign(struct mappings *mappings)
{
	map_for_each(entry, &mappings->processes) {
		const struct process *process = entry->ptr;

		for (size_t i = 0; process && i < process->mappings.count; i++) {
			const struct mapping *mapping = &process->mappings.items[i];
			struct code_view view = { { (uint32_t)entry->key },
						  mapping->start,
						  mapping->end };

			code_files_hold_if_foreign(&mappings->files, mapping->file, &view);
		}
	}
}

struct address_space mappings_settle(struct mappings *mappings, uint32_t pid, uint64_t time_ns,
				     uint64_t instruction)
{
	struct process *process = mappings_process(mappings, pid);

	if (!process)
		return (struct address_space){};

	uint64_t start_ns = process_start_before(process, time_ns).time_ns;
	const uint64_t times_ns[] = { time_ns, time_ns + CLOCK_ERROR_NS, MAX(start_ns, 1) - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++) {
		struct address_space space = { pid, times_ns[i] };

		if (mappings_find(mappings, space, instruction))
			return space;
	}
	/* News can be lost, and there is none of code that has moved. */
	if (clock_ns(CLOCK_MONOTONIC) - process->read_ns >= REREAD_NS)
		mappings_read_process(mappings, pid);
	return (struct address_space){ pid, time_ns };
}
