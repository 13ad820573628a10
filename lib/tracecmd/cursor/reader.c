// SPDX-License-Identifier: MIT
#include "cursor/reader.h"

#include "base/opts.h"
#include "base/util.h"
#include "event/catalog.h"
#include "event/elf/symbol_folder.h"
#include "private/cursor.h"

static struct tcmd_error *set_up_clock(struct tcmd_reader *reader)
{
	const struct tcmd_reader_opts *opts = &reader->opts;

	if (opts->raw_ts)
		return NULL;
	TRY(dat_clock_init(&reader->clock, reader->meta));
	if (opts->ts_hz)
		reader->clock.ns_per_tick = (double)NS_PER_S / (double)opts->ts_hz;
	if (opts->no_date)
		reader->clock.date_ns = 0;
	reader->clock.offset_ns =
		(int64_t)((uint64_t)reader->clock.offset_ns + (uint64_t)opts->ts_offset);
	return NULL;
}

static struct tcmd_error *load_catalogs(struct tcmd_reader *reader)
{
	TRY(catalog_create(reader->meta, &reader->catalog));
	TRY(dat_origins_load(reader->meta, &reader->origins));
	reader->origin_catalogs = calloc(reader->origins.count + 1, sizeof(struct tcmd_catalog *));
	if (!reader->origin_catalogs)
		return error_nomem();
	for (size_t i = 0; i < reader->origins.count; i++)
		TRY(catalog_create(reader->origins.metas[i], &reader->origin_catalogs[i]));
	return NULL;
}

static struct tcmd_catalog *catalog_of(const struct tcmd_reader *reader, const char *buffer)
{
	int origin = dat_origins_find(&reader->origins, buffer);

	return origin < 0 ? reader->catalog : reader->origin_catalogs[origin];
}

static struct tcmd_error *adopt_meta(struct tcmd_reader *reader, const struct dat_meta *meta)
{
	reader->meta = meta;
	TRY(set_up_clock(reader));
	TRY(load_catalogs(reader));
	reader->buffers = calloc(meta->buffer_count, sizeof(*reader->buffers));
	if (!reader->buffers)
		return error_nomem();
	for (unsigned int i = 0; i < meta->buffer_count; i++)
		reader->buffers[i] = (struct tcmd_buffer){
			.reader = reader,
			.catalog = catalog_of(reader, meta->buffers[i].name),
			.name = meta->buffers[i].name,
			.clock = meta->buffers[i].clock,
			.index = i,
			.page_bytes = meta->buffers[i].page_bytes,
		};
	return NULL;
}

struct tcmd_error *reader_from_meta(const struct dat_meta *meta,
				    const struct tcmd_reader_opts *opts, struct tcmd_reader **ret)
{
	cleanup_with(tcmd_reader_close) struct tcmd_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return error_nomem();
	TRY(OPTS_LOAD(&reader->opts, opts));
	TRY(adopt_meta(reader, meta));
	*ret = take_ptr(reader);
	return NULL;
}

static struct tcmd_error *name_user_frames(struct tcmd_reader *reader)
{
	const char *folder = take_ptr(reader->opts.symbols_from);

	for (size_t i = 0; folder && i < MAX(reader->origins.count, 1); i++) {
		struct user_symbols *table = catalog_user_symbols(
			reader->origins.count ? reader->origin_catalogs[i] : reader->catalog);

		TRY(table ? symbol_folder_apply(folder, table, reader->opts.observer) :
			    error_nomem());
	}
	return NULL;
}

struct tcmd_error *reader_from_file(struct dat_file *file, const struct tcmd_reader_opts *opts,
				    struct tcmd_reader **ret)
{
	cleanup_with(tcmd_reader_close) struct tcmd_reader *reader = calloc(1, sizeof(*reader));
	const struct dat_file_info *info = dat_file_info(file);

	if (!reader) {
		dat_file_close(file);
		return error_nomem();
	}
	reader->file = file;
	TRY(OPTS_LOAD(&reader->opts, opts));
	TRY(error_wrap(adopt_meta(reader, dat_file_meta(file)), "%s", info->path));
	TRY(name_user_frames(reader));
	if (info->cut_short)
		notice_warning(reader->opts.observer,
			       "%s: the recording was cut short, or is still going on; "
			       "its last moments are missing",
			       info->path);
	*ret = take_ptr(reader);
	return NULL;
}

struct tcmd_error *reader_format_damage(const struct tcmd_catalog *catalog, const char *path)
{
	if (!catalog->skipped_count)
		return NULL;
	return error_new(CORRUPT, "%s: %zu event formats are malformed", path,
			 catalog->skipped_count);
}

struct tcmd_error *tcmd_reader_open(const char *path, const struct tcmd_reader_opts *opts,
				    struct tcmd_reader **ret)
{
	struct tcmd_reader_opts loaded;
	struct dat_file *file;

	TRY(OPTS_LOAD(&loaded, opts));
	TRY(dat_file_open(path, loaded.observer, &file));
	return reader_from_file(file, opts, ret);
}

struct tcmd_error *tcmd_reader_reopen(const struct tcmd_reader *reader,
				      const struct tcmd_reader_opts *opts, struct tcmd_reader **ret)
{
	struct dat_file *file;

	TRY(dat_file_open_fd(tcmd_reader_fd(reader), tcmd_reader_path(reader),
			     reader->opts.observer, &file));
	return reader_from_file(file, opts, ret);
}

int tcmd_reader_fd(const struct tcmd_reader *reader)
{
	return reader->file ? dat_file_fd(reader->file) : -1;
}

void tcmd_reader_close(struct tcmd_reader *reader)
{
	if (!reader)
		return;
	free(reader->buffers);
	for (size_t i = 0; reader->origin_catalogs && reader->origin_catalogs[i]; i++)
		catalog_destroy(reader->origin_catalogs[i]);
	free(reader->origin_catalogs);
	dat_origins_deinit(&reader->origins);
	if (reader->catalog)
		catalog_destroy(reader->catalog);
	dat_clock_deinit(&reader->clock);
	if (reader->file)
		dat_file_close(reader->file);
	free(reader);
}

const struct dat_stream *reader_streams(const struct tcmd_reader *reader, size_t *ret_count)
{
	*ret_count = 0;
	return reader->file ? dat_file_streams(reader->file, ret_count) : NULL;
}

const char *tcmd_reader_path(const struct tcmd_reader *reader)
{
	return reader->file ? dat_file_info(reader->file)->path : "(live)";
}

unsigned int tcmd_reader_cpu_count(const struct tcmd_reader *reader)
{
	return reader->meta->cpu_count;
}

unsigned int tcmd_reader_long_bytes(const struct tcmd_reader *reader)
{
	return reader->meta->long_bytes;
}

bool tcmd_reader_is_big_endian(const struct tcmd_reader *reader)
{
	return reader->meta->big_endian;
}

static const char *option_text(const struct tcmd_reader *reader, enum dat_id id)
{
	const struct dat_option *option = dat_meta_option(reader->meta, id);

	return option ? option->data.data : NULL;
}

bool tcmd_reader_ts_is_ns(const struct tcmd_reader *reader)
{
	if (reader->clock.in_seconds || reader->clock.ns_per_tick != 0)
		return true;

	/* Reports show the boot clock and raw times as bare counts, nanoseconds though they are. */
	const char *clocks = option_text(reader, DAT_OPT_TRACECLOCK) ?: "";
	static const char *const counters[] = { "[counter]", "[x86-tsc]", "[ppc-tb]" };

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (strstr(clocks, counters[i]))
			return false;
	if (reader->opts.raw_ts)
		return !dat_meta_tsc2nsec(reader->meta).mult;
	return strstr(clocks, "[boot]");
}

const char *tcmd_reader_uname(const struct tcmd_reader *reader)
{
	return option_text(reader, DAT_OPT_UNAME);
}

const char *tcmd_reader_recorder_version(const struct tcmd_reader *reader)
{
	return option_text(reader, DAT_OPT_VERSION);
}

const char *tcmd_reader_stats(const struct tcmd_reader *reader, size_t index)
{
	const struct dat_meta *meta = reader->meta;

	for (size_t i = 0; i < meta->option_count; i++)
		if (meta->options[i].id == DAT_OPT_CPUSTAT && !index--)
			return meta->options[i].data.data;
	return NULL;
}

uint64_t tcmd_reader_dropped(const struct tcmd_reader *reader)
{
	return dat_meta_statistic(reader->meta, "dropped events:") +
	       dat_meta_statistic(reader->meta, "commit overrun:");
}

bool tcmd_reader_profiles_by_comm(const struct tcmd_reader *reader)
{
	return dat_meta_blob(reader->meta, "profile-by-comm");
}

const struct tcmd_catalog *tcmd_reader_catalog(const struct tcmd_reader *reader)
{
	return reader->catalog;
}

size_t tcmd_reader_buffer_count(const struct tcmd_reader *reader)
{
	return reader->meta->buffer_count;
}

const struct tcmd_buffer *tcmd_reader_buffer(const struct tcmd_reader *reader, size_t index)
{
	return index < reader->meta->buffer_count ? &reader->buffers[index] : NULL;
}

const char *tcmd_buffer_name(const struct tcmd_buffer *buffer)
{
	return buffer->name;
}

const char *tcmd_buffer_clock(const struct tcmd_buffer *buffer)
{
	return buffer->clock;
}

const struct tcmd_catalog *tcmd_buffer_catalog(const struct tcmd_buffer *buffer)
{
	return buffer->catalog;
}

struct tcmd_reader *tcmd_buffer_reader(const struct tcmd_buffer *buffer)
{
	return buffer->reader;
}
