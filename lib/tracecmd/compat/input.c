// SPDX-License-Identifier: MIT
/* Opening and closing handles, and what they tell of their file. */
#include "compat/input.h"

#include "event/tep/tep.h"

static void file_release(struct compat_file *file)
{
	if (--file->references)
		return;
	tep_bridge_destroy(file->bridge);
	compat_graph_destroy(file->graph);
	block_cache_deinit(&file->cache);
	dat_codec_destroy(file->codec);
	vec_for_each(guest, &file->guests)
		free(guest->pids);
	vec_deinit(&file->guests);
	catalog_destroy(file->catalog);
	dat_file_close(file->dat);
	if (file->owned_fd >= 0)
		close(file->owned_fd);
	pthread_mutex_destroy(&file->lock);
	free(file);
}
DEFINE_CLEANUP(struct compat_file *, file_release)

void tracecmd_close(struct tracecmd_input *handle)
{
	if (!handle)
		return;
	if (handle->file->last_read == handle)
		handle->file->last_read = NULL;
	compat_maps_leave(handle);
	compat_filter_destroy(handle->filter);
	vec_deinit(&handle->followers);
	vec_for_each(position, &handle->positions)
		cpu_position_deinit(position);
	vec_deinit(&handle->positions);
	dat_clock_deinit(&handle->clock);
	file_release(handle->file);
	free(handle);
}
DEFINE_CLEANUP(struct tracecmd_input *, tracecmd_close)

/*
 * Record offsets are upstream's: positions in the file for plain data, and for
 * compressed data positions in the unpacked streams, laid end to end after one page.
 */
static struct tcmd_error *add_positions(struct tracecmd_input *input)
{
	size_t count;
	const struct dat_stream *streams = dat_file_streams(input->file->dat, &count);
	uint64_t end = input->file->meta->buffers[input->buffer].page_bytes;

	for (const struct dat_stream *stream = streams; count--; stream++) {
		if (stream->buffer != input->buffer)
			continue;

		uint64_t base = stream->compression == DAT_COMPRESSION_NONE ?
					MAX(end, stream->chunks[0].offset) :
					end;

		if (!vec_push(&input->positions, (struct cpu_position){ input, stream, base }))
			return error_nomem();
		end = base + stream->plain_bytes;
	}
	return NULL;
}

static struct tcmd_error *input_create(struct compat_file *file, uint32_t buffer,
				       struct tracecmd_input **ret)
{
	cleanup_with(tracecmd_close) struct tracecmd_input *input = calloc(1, sizeof(*input));

	if (!input)
		return error_nomem();
	input->file = file;
	file->references++;
	input->buffer = buffer;
	input->damaged = dat_file_damage(file->dat, 0);
	TRY(dat_clock_init(&input->clock, file->meta));
	TRY(add_positions(input));
	*ret = take_ptr(input);
	return NULL;
}

static struct tcmd_error *open_top(const char *path, int fd, int flags, struct tracecmd_input **ret)
{
	cleanup_with(file_release) struct compat_file *file = malloc(sizeof(*file));
	const char *damage;

	if (!file)
		return error_nomem();
	*file = (struct compat_file){
		.references = 1,
		.open_flags = flags,
		.owned_fd = -1,
		.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
	};
	TRY(path ? dat_file_open(path, &compat_observer, &file->dat) :
		   dat_file_open_fd(fd, "trace file", &compat_observer, &file->dat));
	for (size_t i = 0; (damage = dat_file_damage(file->dat, i)); i++)
		compat_log(TEP_LOG_CRITICAL, damage);
	file->meta = dat_file_meta(file->dat);
	TRY(catalog_create(file->meta, &file->catalog));
	TRY(dat_codec_create(0, &file->codec));
	TRY(compat_guests_load(file));
	TRY(input_create(file, 0, ret));
	file->owned_fd = fd;
	return NULL;
}

static struct tracecmd_input *open_or_fail(const char *path, int fd, int flags)
{
	struct tracecmd_input *input = NULL;
	struct tcmd_error *err = open_top(path, fd, flags, &input);

	if (err)
		compat_fail(TEP_LOG_WARNING, err);
	return input;
}

struct tracecmd_input *tracecmd_open(const char *path, int flags)
{
	return open_or_fail(path, -1, flags);
}

struct tracecmd_input *tracecmd_open_fd(int fd, int flags)
{
	return open_or_fail(NULL, fd, flags);
}

/* Pages are read on demand, so there is nothing to put off until tracecmd_init_data(). */
struct tracecmd_input *tracecmd_open_head(const char *path, int flags)
{
	return tracecmd_open(path, flags);
}

int tracecmd_init_data(struct tracecmd_input *handle)
{
	return handle->file->meta->buffers[handle->buffer].latency != NULL;
}

int tracecmd_buffer_instances(struct tracecmd_input *handle)
{
	return handle->buffer ? 0 : (int)handle->file->meta->buffer_count - 1;
}

const char *tracecmd_buffer_instance_name(struct tracecmd_input *handle, int index)
{
	if (index < 0 || index >= tracecmd_buffer_instances(handle)) {
		errno = EINVAL;
		return NULL;
	}
	return handle->file->meta->buffers[index + 1].name;
}

struct tracecmd_input *tracecmd_buffer_instance_handle(struct tracecmd_input *handle, int index)
{
	struct tracecmd_input *input = NULL;

	if (!tracecmd_buffer_instance_name(handle, index))
		return NULL;

	struct tcmd_error *err = input_create(handle->file, (uint32_t)index + 1, &input);

	if (err) {
		compat_fail(TEP_LOG_WARNING, err);
		return NULL;
	}
	input->clock.offset_ns = handle->clock.offset_ns;
	return input;
}

static struct tcmd_error *create_bridge(struct compat_file *file)
{
	unsigned int flags = TEP_BRIDGE_ALL_EVENTS | TEP_BRIDGE_SYMBOLS;

	if (!(file->open_flags & TRACECMD_FL_LOAD_NO_PLUGINS))
		flags |= TEP_BRIDGE_PLUGINS;
	if (file->open_flags & TRACECMD_FL_LOAD_NO_SYSTEM_PLUGINS)
		flags |= TEP_BRIDGE_NO_SYSTEM_PLUGINS;
	TRY(tep_bridge_create(file->catalog, flags, &file->bridge));
	if (!(file->open_flags &
	      (TRACECMD_FL_LOAD_NO_PLUGINS | TRACECMD_FL_LOAD_NO_SYSTEM_PLUGINS)))
		TRY(compat_graph_register(file));
	return catalog_error(file->catalog);
}

/* It takes longer than reading most files, so it is made only for those who ask. */
static struct tep_bridge *get_bridge(struct compat_file *file)
{
	pthread_mutex_lock(&file->lock);

	struct tcmd_error *err = file->bridge ? NULL : create_bridge(file);

	pthread_mutex_unlock(&file->lock);
	if (err)
		compat_fail(TEP_LOG_CRITICAL, err);
	return file->bridge;
}

struct tep_handle *tracecmd_get_tep(struct tracecmd_input *handle)
{
	struct tep_bridge *bridge = get_bridge(handle->file);

	return bridge ? tep_bridge_handle(bridge) : NULL;
}

struct tep_event *compat_tep_event(struct compat_file *file, const struct tcmd_event *event)
{
	return event && get_bridge(file) ? tep_bridge_event(file->bridge, event) : NULL;
}

unsigned long long tracecmd_get_traceid(struct tracecmd_input *handle)
{
	return dat_meta_trace_id(handle->file->meta);
}

void tracecmd_add_ts_offset(struct tracecmd_input *handle, long long offset)
{
	handle->clock.offset_ns = (int64_t)((uint64_t)handle->clock.offset_ns + (uint64_t)offset);
	handle->moves++;
}

int tracecmd_get_tsc2nsec(struct tracecmd_input *handle, int *mult, int *shift,
			  unsigned long long *offset)
{
	struct dat_tsc2nsec tsc = dat_meta_tsc2nsec(handle->file->meta);

	if (mult)
		*mult = (int)tsc.mult;
	if (shift)
		*shift = (int)tsc.shift;
	if (offset)
		*offset = tsc.offset;
	return tsc.mult ? 0 : -1;
}

void tracecmd_set_private(struct tracecmd_input *handle, void *data)
{
	handle->private_data = data;
}

void *tracecmd_get_private(struct tracecmd_input *handle)
{
	return handle->private_data;
}
