// SPDX-License-Identifier: MIT
#include "trace-dat/read/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "trace-dat/meta/earlier_boot.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/read/loader.h"
#include "trace-dat/read/unpack.h"
#include "trace-dat/meta/origins.h"

#define MAX_HEADER_BYTES 256
#define MAX_JOINED_LINES 8

static struct tcmd_error *parse_compression(struct dat_file *file, struct bytes *in)
{
	const char *name, *version;

	if (!bytes_cstr(in, &name) || !bytes_cstr(in, &version) ||
	    !bytes_u64(in, &file->options_offset))
		return error_new(CORRUPT, "the header is cut short");
	snprintf(file->compression_version, sizeof(file->compression_version), "%s", version);
	for (enum dat_compression each = 0; each <= DAT_COMPRESSION_ZLIB; each++) {
		if (str_equal(name, dat_compression_name(each))) {
			file->info.storage.compression = each;
			return NULL;
		}
	}
	return error_new(UNSUPPORTED, "the compression '%.20s' is unknown", name);
}

static struct tcmd_error *parse_header(struct dat_loader *loader, struct bytes *in)
{
	struct dat_file *file = loader->file;
	struct dat_meta *meta = loader->meta;
	const char *version;
	uint32_t page_bytes;
	uint8_t order;

	if (!bytes_take(in, DAT_MAGIC_BYTES) || !bytes_cstr(in, &version) ||
	    !bytes_u8(in, &order) || !bytes_u8(in, &meta->user_long_bytes))
		return error_new(CORRUPT, "the header is cut short");
	if (!str_equal(version, "6") && !str_equal(version, "7"))
		return error_new(UNSUPPORTED, "the file version '%.8s' is neither 6 nor 7",
				 version);
	if (order > 1)
		return error_new(CORRUPT, "the header names no byte order");
	meta->big_endian = in->big_endian = order;
	if (!bytes_u32(in, &page_bytes))
		return error_new(CORRUPT, "the header is cut short");
	meta->long_bytes = meta->user_long_bytes;
	if (meta->long_bytes != 4 && meta->long_bytes != 8) {
		TRY(dat_damage(loader, "the header gives a long %u bytes", meta->long_bytes));
		meta->long_bytes = meta->user_long_bytes = 8;
	}
	TRY(dat_absorb(loader, dat_meta_set_buffer(meta, "", "", page_bytes, NULL)));
	file->info.storage.version = (unsigned int)(*version - '0');
	file->info.storage.compression = DAT_COMPRESSION_NONE;
	if (file->info.storage.version == 7)
		TRY(parse_compression(file, in));
	file->header_bytes = bytes_offset(in);
	return NULL;
}

static struct tcmd_error *load_header(struct dat_loader *loader)
{
	char header[MAX_HEADER_BYTES];
	size_t bytes = (size_t)MIN(sizeof(header), loader->file->info.file_bytes);

	if (!bytes)
		return error_new(FOREIGN, "not a trace.dat file: it is empty");
	TRY(dat_pread(loader->file, 0, header, bytes, "the header"));
	if (memcmp(header, DAT_MAGIC, MIN(bytes, DAT_MAGIC_BYTES)) != 0)
		return error_new(FOREIGN, "not a trace.dat file");

	struct bytes in = bytes_over(header, bytes, false, "the header");

	return parse_header(loader, &in);
}

static struct tcmd_error *load_metadata(struct dat_loader *loader)
{
	struct dat_file *file = loader->file;

	TRY(dat_meta_create(&file->meta));
	loader->meta = file->meta;
	memset(file->meta->recording_id, 0, DAT_ID_BYTES);
	TRY(load_header(loader));
	if (file->info.storage.version == 6) {
		TRY(dat_absorb(loader, dat_load_v6(loader)));
	} else {
		TRY(dat_load_sealed(loader));
		if (!file->info.sealed)
			TRY(dat_load_v7(loader));
	}
	TRY(dat_origins_check_size(file->meta, file->info.file_bytes));
	return dat_clock_init(&file->clock, file->meta);
}

static struct tcmd_error *load_chunks(struct dat_loader *loader)
{
	struct dat_file *file = loader->file;

	if (file->info.storage.version == 7)
		TRY(dat_absorb(loader, dat_load_added_index(loader)));
	else if (file->index.len)
		TRY(dat_absorb(loader, dat_load_entries(loader, 0)));
	if (!file->info.indexed && file->info.storage.layout == DAT_LAYOUT_LINKED)
		TRY(dat_load_log(loader));
	vec_for_each(extent, &file->directory)
		if (!file->info.indexed && extent->id == DAT_SECTION_INDEX)
			TRY(dat_absorb(loader,
				       dat_load_index(loader, extent, file->seal.data_offset)));
	if (!file->info.indexed)
		TRY(dat_load_regions(loader));
	return dat_finish_streams(loader);
}

/* A truncation is reported in one line, however many parts of the file it cuts off. */
static void join_damage(const struct dat_loader *loader, struct buf *line)
{
	size_t listed = MIN(loader->damage.count, MAX_JOINED_LINES);
	size_t more = loader->damage.count - listed + loader->unlisted_damage;

	buf_printf(line, "%s is %s", loader->file->info.path,
		   loader->cut ? "cut short" : "damaged");
	for (size_t i = 0; i < listed; i++)
		buf_printf(line, "%s %s", i ? ";" : ":", loader->damage.items[i]);
	if (more)
		buf_printf(line, "; and %zu more", more);
}

static struct tcmd_error *publish_line(struct dat_file *file, struct buf *line)
{
	char *text = buf_take(line);

	if (text && vec_push(&file->damage, text))
		return NULL;
	free(text);
	return error_nomem();
}

static bool has_content(const struct dat_file *file)
{
	for (size_t i = 0; i < file->meta->buffer_count; i++)
		if (file->meta->buffers[i].latency)
			return true;
	return file->streams.count;
}

static struct tcmd_error *publish_damage(const struct dat_loader *loader)
{
	struct dat_file *file = loader->file;
	cleanup_buf struct buf line = {};

	if (!loader->damage.count && !loader->cut)
		return NULL;
	if (loader->cut || !has_content(file)) {
		join_damage(loader, &line);
		return has_content(file) ? publish_line(file, &line) :
					   error_new(CORRUPT, "%s", buf_str(&line));
	}
	vec_for_each(each, &loader->damage) {
		buf_printf(&line, "%s: %s", file->info.path, *each);
		TRY(publish_line(file, &line));
	}
	if (!loader->unlisted_damage)
		return NULL;
	buf_printf(&line, "%s: it is damaged in %zu more places", file->info.path,
		   loader->unlisted_damage);
	return publish_line(file, &line);
}

static void loader_destroy(struct dat_loader *loader)
{
	vec_for_each(line, &loader->damage)
		free(*line);
	vec_deinit(&loader->damage);
	map_deinit(&loader->stream_positions);
	free(loader);
}
DEFINE_CLEANUP(struct dat_loader *, loader_destroy)

static struct tcmd_error *measure(int fd, const char *name, uint64_t *ret)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return error_from_errno(errno, "cannot read %s", name);
	if (S_ISDIR(status.st_mode))
		return error_from_errno(EISDIR, "cannot read %s", name);
	*ret = (uint64_t)status.st_size;
	return NULL;
}

/* Damaged symbols are left for whoever uses them to report. */
static struct tcmd_error *describe_earlier_boots(struct dat_file *file)
{
	bool top_has_pages = file->meta->buffers[0].latency;

	if (!dat_meta_has_undescribed_boot(file->meta))
		return NULL;
	vec_for_each(stream, &file->streams)
		top_has_pages |= !stream->buffer && stream->chunk_count;
	TRY(dat_meta_copy(file->meta, &file->stored_meta));

	cleanup_error struct tcmd_error *err =
		dat_meta_describe_boots(file->meta, top_has_pages, NULL, NULL);

	return err && tcmd_error_kind(err) != TCMD_ERROR_CORRUPT ? take_ptr(err) : NULL;
}

enum opening {
	OPEN_WHOLE,
	OPEN_START,
	OPEN_LOG
};

static struct tcmd_error *open_file(int fd, const char *name, const struct tcmd_observer *observer,
				    enum opening how, struct dat_file **ret)
{
	bool start_only = how == OPEN_START;
	cleanup_with(loader_destroy) struct dat_loader *loader = calloc(1, sizeof(*loader));
	cleanup_dat_file struct dat_file *file = loader ? calloc(1, sizeof(*file)) : NULL;
	cleanup_error struct tcmd_error *unpacking_damage = NULL;

	if (!file)
		return error_nomem();
	file->fd = -1;
	/* The start of a file comes from a peer, and is never packed whole. */
	if (!start_only)
		TRY(error_wrap(dat_spool_input(fd, &file->fd, &unpacking_damage), "%s", name));
	file->info.spooled = file->fd >= 0;
	if (!file->info.spooled)
		file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0)
		return error_from_errno(errno, "cannot open %s", name);
	file->info.path = strdup(name);
	if (!file->info.path)
		return error_nomem();
	TRY(measure(file->fd, name, &file->info.file_bytes));
	loader->file = file;
	loader->observer = observer;
	loader->start_only = start_only;
	loader->file->has_labels = how == OPEN_LOG;
	TRY(dat_absorb(loader, take_ptr(unpacking_damage)));
	TRY(error_wrap(load_metadata(loader), "%s", name));
	TRY(error_wrap(start_only ? dat_finish_streams(loader) : load_chunks(loader), "%s", name));
	if (!start_only)
		TRY(error_wrap(describe_earlier_boots(file), "%s", name));
	TRY(publish_damage(loader));
	*ret = take_ptr(file);
	return NULL;
}

struct tcmd_error *dat_file_open_fd(int fd, const char *name, const struct tcmd_observer *observer,
				    struct dat_file **ret)
{
	return open_file(fd, name, observer, OPEN_WHOLE, ret);
}

struct tcmd_error *dat_file_open_log(int fd, const char *name, struct dat_file **ret)
{
	return open_file(fd, name, NULL, OPEN_LOG, ret);
}

struct tcmd_error *dat_file_open(const char *path, const struct tcmd_observer *observer,
				 struct dat_file **ret)
{
	if (io_is_stdin(path))
		return open_file(STDIN_FILENO, path, observer, OPEN_WHOLE, ret);

	cleanup_close int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return error_from_errno(errno, "cannot open %s", path);
	return open_file(fd, path, observer, OPEN_WHOLE, ret);
}

struct tcmd_error *dat_file_parse_start(const void *data, size_t size, const char *name,
					struct dat_storage *ret_storage, struct dat_meta **ret)
{
	cleanup_close int fd = memfd_create("trace-start", MFD_CLOEXEC);
	cleanup_dat_file struct dat_file *file = NULL;

	if (fd < 0)
		return error_from_errno(errno, "cannot hold %s", name);
	TRY(io_write(fd, data, size, name));
	TRY(open_file(fd, name, NULL, OPEN_START, &file));
	if (ret_storage)
		*ret_storage = file->info.storage;
	*ret = take_ptr(file->meta);
	return NULL;
}

void dat_file_close(struct dat_file *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	vec_for_each(stream, &file->streams) {
		free(stream->chunks);
		free(stream->labels);
	}
	vec_for_each(line, &file->damage)
		free(*line);
	vec_deinit(&file->streams);
	vec_deinit(&file->damage);
	map_deinit(&file->lost_ends);
	vec_deinit(&file->regions);
	vec_deinit(&file->directory);
	dat_file_free_index(file);
	buf_deinit(&file->shelved_index);
	dat_clock_deinit(&file->clock);
	dat_meta_destroy(file->meta);
	dat_meta_destroy(file->stored_meta);
	free((void *)file->info.path);
	free(file);
}

void dat_file_unload_meta(struct dat_file *file)
{
	struct dat_meta *meta = file->meta;

	dat_meta_clear_formats(meta);
	while (meta->blob_count)
		dat_meta_remove_blob(meta, meta->blobs[meta->blob_count - 1].tag);
	for (size_t i = 0; i < DAT_TEXT_COUNT; i++)
		dat_text_release(take_ptr(meta->texts[i]));
}

struct tcmd_error *dat_file_check_changeable(const struct dat_file *file)
{
	if (!file->info.spooled && !io_is_stdin(file->info.path))
		return NULL;
	return error_new(
		UNSUPPORTED,
		"%s is piped or packed, and so cannot be changed in place: convert it first",
		file->info.path);
}

int dat_file_fd(const struct dat_file *file)
{
	return file->fd;
}

const struct dat_meta *dat_file_meta(const struct dat_file *file)
{
	return file->meta;
}

const struct dat_file_info *dat_file_info(const struct dat_file *file)
{
	return &file->info;
}

const struct dat_stream *dat_file_streams(const struct dat_file *file, size_t *ret_count)
{
	*ret_count = file->streams.count;
	return file->streams.items;
}

const char *dat_file_damage(const struct dat_file *file, size_t i)
{
	return i < file->damage.count ? file->damage.items[i] : NULL;
}
