// SPDX-License-Identifier: MIT
/* Builds a trace from the per-CPU files of raw pages that upstream's recorder leaves in a crash. */
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/list.h"
#include "base/opts.h"
#include "edit/new_meta.h"
#include "edit/input.h"
#include "edit/repacker.h"
#include "private/edit.h"
#include "trace-dat/meta/clock.h"
#include "trace-dat/meta/options.h"
#include "tracefs/ftrace.h"

#define CPU_SUFFIX ".cpu"
#define TRACE_SUFFIX ".dat."

struct cpu_source {
	uint32_t buffer;
	uint32_t cpu;
};

struct haul {
	bool pages;
	bool records;
};

/* A copy may have come through a terminal or an editor, with a byte-order mark and CR LF. */
static struct tcmd_error *read_text(const char *path, struct buf *text)
{
	size_t kept = 0;

	TRY(io_read_file(path, DAT_MAX_SECTION_BYTES, text));

	const char *start = buf_str(text);

	for (const char *at = str_skip_bom(start); at < start + text->len; at++)
		if (at[0] != '\r' || at[1] != '\n')
			text->data[kept++] = *at;
	text->len = kept;
	return buf_error(text);
}

static struct tcmd_error *read_in(const char *dir, const char *name, bool required,
				  struct buf *text)
{
	cleanup_buf struct buf path = {};

	text->len = 0;
	buf_printf(&path, "%s/%s", dir, name);
	if (!required && access(buf_str(&path), F_OK) < 0)
		return NULL;
	return read_text(buf_str(&path), text);
}

static struct tcmd_error *add_format(struct dat_meta *meta, char *path)
{
	cleanup_buf struct buf text = {};

	TRY(read_text(path, &text));
	*strrchr(path, '/') = '\0'; /* "format" */
	*strrchr(path, '/') = '\0'; /* the event */
	return dat_meta_add_format(meta, strrchr(path, '/') + 1, text.data, text.len);
}

static struct tcmd_error *add_formats(struct dat_meta *meta, const char *dir)
{
	cleanup_buf struct buf pattern = {};
	struct tcmd_error *err = NULL;
	glob_t found;

	for (; *dir; dir++)
		buf_printf(&pattern, "%s%c", strchr("*?[\\", *dir) ? "\\" : "", *dir);
	buf_add_str(&pattern, "/events/*/*/format");
	if (glob(buf_str(&pattern), 0, NULL, &found))
		err = error_new(NOT_FOUND, "there is no event format at %s", buf_str(&pattern));
	for (size_t i = 0; !err && i < found.gl_pathc; i++)
		err = add_format(meta, found.gl_pathv[i]);
	globfree(&found);
	return err;
}

/* The last field of header_page is the data, which runs to the end of the page. */
static uint32_t page_bytes_of(const char *header_page)
{
	const char *data = strstr(header_page, " data;");
	const char *offset = data ? strstr(data, "offset:") : NULL;
	const char *size = data ? strstr(data, "size:") : NULL;

	if (!offset || !size)
		return 0;
	return (uint32_t)(strtoul(offset + strlen("offset:"), NULL, 10) +
			  strtoul(size + strlen("size:"), NULL, 10));
}

static struct tcmd_error *read_kernel(const char *dir, const char *kallsyms, struct dat_meta *meta)
{
	static const char *const files[] = { [DAT_TEXT_HEADER_PAGE] = "events/header_page",
					     [DAT_TEXT_HEADER_EVENT] = "events/header_event",
					     [DAT_TEXT_PRINTK] = "printk_formats",
					     [DAT_TEXT_CMDLINES] = "saved_cmdlines" };
	cleanup_buf struct buf text = {};

	for (size_t id = 0; id < ARRAY_SIZE(files); id++) {
		if (!files[id])
			continue;
		TRY(read_in(dir, files[id], id == DAT_TEXT_HEADER_PAGE, &text));
		TRY(dat_meta_set_text(meta, id, text.data, text.len));
		if (id == DAT_TEXT_HEADER_PAGE)
			TRY(dat_meta_set_buffer(meta, "", "local", page_bytes_of(buf_str(&text)),
						NULL));
	}
	TRY(read_in(dir, "trace_clock", false, &text));

	char clock[DAT_CLOCK_NAME_BYTES];

	if (dat_chosen_clock(buf_str(&text), clock))
		TRY(edit_set_clock(meta, clock));
	text.len = 0;
	TRY(read_text(kallsyms, &text));
	TRY(dat_meta_set_text(meta, DAT_TEXT_KALLSYMS, text.data, text.len));
	return add_formats(meta, dir);
}

static struct tcmd_error *read_trace(const char *path, struct dat_meta **ret)
{
	cleanup_dat_file struct dat_file *file = NULL;
	cleanup_error struct tcmd_error *err = dat_file_open(path, NULL, &file);
	cleanup_buf struct buf start = {};

	if (!err)
		return dat_meta_copy(dat_file_meta(file), ret);
	if (tcmd_error_kind(err) != TCMD_ERROR_CORRUPT)
		return take_ptr(err);
	TRY(io_read_file(path, DAT_MAX_SECTION_BYTES, &start));
	return dat_file_parse_start(start.data, start.len, path, NULL, ret);
}

static struct tcmd_error *load_metadata(const struct tcmd_restore_opts *opts, struct dat_meta **ret)
{
	if (opts->metadata && (opts->tracing_dir || opts->kallsyms))
		return error_new(INVALID, "the metadata comes from a trace or a kernel, not both");
	if (opts->metadata)
		return read_trace(opts->metadata, ret);
	if (!opts->tracing_dir)
		TRY(ftrace_require(R_OK));
	TRY(dat_meta_create(ret));
	return read_kernel(opts->tracing_dir ?: ftrace_dir(), opts->kallsyms ?: "/proc/kallsyms",
			   *ret);
}

static bool predates_this_boot(const char *path)
{
	uint64_t boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
	struct stat status;

	return !stat(path, &status) && status.st_mtime < (time_t)(boot_ns / NS_PER_S);
}

/* Addresses and pids mean something else in each boot, and a crash is why most restore. */
static struct tcmd_error *forget_this_boot(const char *const *paths, size_t count,
					   const struct tcmd_restore_opts *opts,
					   const struct tcmd_observer *observer,
					   struct dat_meta *meta)
{
	for (size_t i = 0; i < count && !opts->metadata && !opts->tracing_dir; i++) {
		if (!predates_this_boot(paths[i]))
			continue;
		notice_warning(observer,
			       "%s is older than this boot, whose %sprintk formats and task "
			       "names would be wrong for it and are left out",
			       paths[i], opts->kallsyms ? "" : "symbols, ");
		if (!opts->kallsyms)
			TRY(dat_meta_set_text(meta, DAT_TEXT_KALLSYMS, "", 0));
		TRY(dat_meta_set_text(meta, DAT_TEXT_PRINTK, "", 0));
		return dat_meta_set_text(meta, DAT_TEXT_CMDLINES, "", 0);
	}
	return NULL;
}

/* Upstream's names are OUTPUT.cpuN, and OUTPUT.INSTANCE.cpuN. */
static struct tcmd_error *find_source(const char *path, uint32_t position, struct dat_meta *meta,
				      struct cpu_source *ret)
{
	const char *name = basename(path), *suffix = strrchr(name, '.');
	const char *instance = strstr(name, TRACE_SUFFIX);
	char *end = NULL;

	*ret = (struct cpu_source){ 0, position };
	if (!suffix || !str_has_prefix(suffix, CPU_SUFFIX))
		return NULL;

	unsigned long cpu = strtoul(suffix + strlen(CPU_SUFFIX), &end, 10);

	if (*end || end == suffix + strlen(CPU_SUFFIX))
		return NULL;
	ret->cpu = (uint32_t)MIN(cpu, DAT_MAX_CPUS);
	if (!instance || (instance += strlen(TRACE_SUFFIX)) >= suffix)
		return NULL;

	cleanup_free char *buffer = strndup(instance, (size_t)(suffix - instance));

	return buffer ? dat_meta_set_buffer(meta, buffer, meta->buffers[0].clock, meta->page_bytes,
					    &ret->buffer) :
			error_nomem();
}

static struct tcmd_error *copy_pages(const char *path, struct dat_pages pages,
				     const struct tcmd_observer *observer,
				     struct repacker *repacker, struct haul *haul)
{
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	cleanup_free void *data = malloc(pages.format.page_bytes);
	uint64_t count, damaged = 0;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_from_errno(errno, "cannot open %s", path);
	if (!data)
		return error_nomem();
	pages.data = data;
	pages.size = pages.format.page_bytes;
	count = (uint64_t)status.st_size / pages.size;
	for (uint64_t i = 0; i < count; i++) {
		struct dat_summary summary = {};

		TRY(io_pread(fd, data, pages.size, i * pages.size, path));
		damaged += !dat_summarise(repacker_codec(repacker), &pages, &summary);
		haul->pages = true;
		haul->records |= summary.records > 0;
		TRY(repacker_add_pages(repacker, &pages, NULL));
	}
	if (damaged && damaged == count)
		return error_new(FOREIGN, "%s does not hold ring-buffer pages of %zu bytes", path,
				 pages.size);
	if (damaged)
		notice_warning(observer, "%s: %llu pages are damaged, and marked as losses", path,
			       (unsigned long long)damaged);
	if ((uint64_t)status.st_size % pages.size)
		notice_warning(observer, "%s ends inside a page, which is left out", path);
	return NULL;
}

static struct tcmd_error *place_files(const char *const *paths, size_t count, struct dat_meta *meta,
				      struct cpu_source *sources)
{
	for (size_t i = 0; i < count; i++) {
		TRY(find_source(paths[i], (uint32_t)i, meta, &sources[i]));
		meta->cpu_count = MAX(meta->cpu_count, sources[i].cpu + 1);
		for (size_t j = 0; j < i; j++)
			if (sources[j].buffer == sources[i].buffer &&
			    sources[j].cpu == sources[i].cpu)
				return error_new(INVALID, "%s and %s are both CPU %u", paths[j],
						 paths[i], sources[i].cpu);
	}
	return NULL;
}

struct tcmd_error *tcmd_restore(const char *const *cpu_files, size_t count, const char *path,
				const struct tcmd_restore_opts *given)
{
	cleanup_free struct cpu_source *sources = calloc(count + 1, sizeof(*sources));
	cleanup_free const char **inputs = calloc(count + 1, sizeof(*inputs));
	cleanup_with(repacker_destroy) struct repacker *repacker = NULL;
	cleanup_dat_meta struct dat_meta *meta = NULL;
	struct tcmd_restore_opts opts;
	struct edit_output output;
	struct haul haul = {};

	if (!sources || !inputs)
		return error_nomem();
	TRY(OPTS_LOAD(&opts, given));
	TRY(edit_output_load(opts.output, NULL, &output));
	for (size_t i = 0; i < count; i++)
		inputs[i] = cpu_files[i];
	inputs[count] = opts.metadata;
	TRY(edit_output_set_inputs(&output, path, inputs, count + !!opts.metadata));
	/* The kernel's symbols are private, whoever may read the pages. */
	if (!opts.metadata)
		output.inputs.count = 0;
	TRY(load_metadata(&opts, &meta));
	TRY(forget_this_boot(cpu_files, count, &opts, output.observer, meta));
	/* A trace that lends its formats has other events. */
	dat_meta_new_id(meta);
	dat_meta_remove_options(meta, DAT_OPT_CPUSTAT);
	edit_remove_instances(meta);
	TRY(place_files(cpu_files, count, meta, sources));
	TRY(repacker_create(path, &output, meta, &repacker));
	for (size_t i = 0; i < count; i++) {
		struct dat_pages pages = { .format =
						   dat_meta_page_format(meta, sources[i].buffer) };

		TRY(repacker_select(repacker, sources[i].buffer, sources[i].cpu));
		TRY(copy_pages(cpu_files[i], pages, output.observer, repacker, &haul));
	}
	/* In the wrong byte order, the length in a page's header reads as zero. */
	if (haul.pages && !haul.records)
		return error_new(FOREIGN,
				 "no page holds an event; if they are of the other byte order, "
				 "take the metadata from a trace made on their machine");
	return repacker_finish(repacker, NULL);
}
