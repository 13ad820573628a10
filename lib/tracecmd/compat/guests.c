// SPDX-License-Identifier: MIT
/* Guests that a host's file lists, and the links between their CPUs and the host's threads. */
#include "compat/input.h"

struct tracecmd_cpu_map {
	struct tracecmd_input *guest; /* NULL once it is closed */
	int cpu;
	int host_pid;
	void *private_data;
};

/* Shared by a host and its guests. */
struct guest_maps {
	unsigned int references;
	VEC(struct tracecmd_cpu_map) cpus;
};

struct tcmd_error *compat_guests_load(struct compat_file *file)
{
	for (size_t i = 0; i < file->meta->option_count; i++) {
		const struct dat_option *option = &file->meta->options[i];

		if (option->id != DAT_OPT_GUEST)
			continue;
		if (!vec_reserve(&file->guests, file->guests.count + 1))
			return error_nomem();
		TRY(dat_guest_parse(file->meta, option, &file->guests.items[file->guests.count]));
		file->guests.count++;
	}
	return NULL;
}

static const struct dat_guest *find_guest(const struct tracecmd_input *host, uint64_t trace_id)
{
	vec_for_each(guest, &host->file->guests) {
		if (guest->trace_id == trace_id)
			return guest;
	}
	return NULL;
}

int tracecmd_get_guest_cpumap(struct tracecmd_input *handle, unsigned long long trace_id,
			      const char **name, int *vcpu_count, const int **cpu_pid)
{
	const struct dat_guest *guest = find_guest(handle, trace_id);

	if (!guest) {
		errno = ENOENT;
		return -1;
	}
	if (name)
		*name = guest->name;
	if (vcpu_count)
		*vcpu_count = (int)guest->cpu_count;
	if (cpu_pid)
		*cpu_pid = guest->pids;
	return 0;
}

void compat_maps_leave(struct tracecmd_input *input)
{
	struct guest_maps *maps = take_ptr(input->maps);

	if (!maps)
		return;
	vec_for_each(map, &maps->cpus) {
		if (map->guest == input)
			map->guest = NULL;
	}
	if (--maps->references)
		return;
	vec_deinit(&maps->cpus);
	free(maps);
}

static void join(struct tracecmd_input *input, struct guest_maps *maps)
{
	maps->references++;
	compat_maps_leave(input);
	input->maps = maps;
}

int tracecmd_map_vcpus(struct tracecmd_input **handles, int count)
{
	if (!handles || count < 1) {
		errno = EINVAL;
		return -1;
	}

	struct guest_maps *maps = calloc(1, sizeof(*maps));
	int mapped = 0;

	if (!maps)
		return -1;
	join(handles[0], maps);
	for (int i = 1; i < count; i++) {
		const struct dat_guest *guest =
			find_guest(handles[0], dat_meta_trace_id(handles[i]->file->meta));

		if (!guest)
			continue;
		join(handles[i], maps);
		for (uint32_t cpu = 0; cpu < guest->cpu_count; cpu++) {
			if (!vec_push(&maps->cpus, (struct tracecmd_cpu_map){ handles[i], (int)cpu,
									      guest->pids[cpu] }))
				return -1;
		}
		mapped++;
	}
	return mapped;
}

struct tracecmd_cpu_map *tracecmd_get_cpu_map(struct tracecmd_input *guest, int cpu)
{
	if (!guest->maps)
		return NULL;
	vec_for_each(map, &guest->maps->cpus) {
		if (map->guest == guest && map->cpu == cpu)
			return map;
	}
	return NULL;
}

struct tracecmd_cpu_map *tracecmd_map_find_by_host_pid(struct tracecmd_input *handle, int host_pid)
{
	if (!handle->maps || host_pid < 0)
		return NULL;
	vec_for_each(map, &handle->maps->cpus) {
		if (map->guest && map->host_pid == host_pid)
			return map;
	}
	return NULL;
}

struct tracecmd_input *tracecmd_map_get_guest(struct tracecmd_cpu_map *map)
{
	return map->guest;
}

int tracecmd_map_get_host_pid(struct tracecmd_cpu_map *map)
{
	return map->host_pid;
}

void tracecmd_map_set_private(struct tracecmd_cpu_map *map, void *data)
{
	map->private_data = data;
}

void *tracecmd_map_get_private(struct tracecmd_cpu_map *map)
{
	return map->private_data;
}
