// SPDX-License-Identifier: MIT
#include "record/crash_trace.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/io.h"
#include "event/btf/facts.h"
#include "event/catalog.h"
#include "trace-dat/meta/earlier_boot.h"
#include "trace-dat/meta/move_symbols.h"
#include "trace-dat/meta/options.h"
#include "tracefs/addresses.h"
#include "tracefs/persistent.h"
#include "tracefs/setup.h"

#define SAVED_DIR "/var/lib/tracereel"
#define SAVED_PATH SAVED_DIR "/boot"
/* A boot may set its buffer up before the kernel's backup of the last one is extracted. */
#define OLDER_PATH SAVED_PATH ".old"
#define PARTIAL_PATH SAVED_PATH ".new"
#define MODULES_PATH "/proc/modules"
#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define BOOT_ID_TAG "boot-id"

static struct tcmd_error *capture_modules(const struct session *session, struct dat_meta *meta)
{
	cleanup_buf struct buf text = {};
	cleanup_close int fd = -1;
	struct dat_span stored;

	TRY(dat_meta_text(meta, DAT_TEXT_MODULES, &stored));
	if (stored.size || access(MODULES_PATH, F_OK) < 0)
		return NULL;
	TRY(addresses_open(session->journal, MODULES_PATH, &fd));
	TRY(io_read_all(fd, GIB, MODULES_PATH, &text));
	return dat_meta_set_text(meta, DAT_TEXT_MODULES, buf_str(&text), text.len);
}

/* Return: what @path holds, or NULL if it is absent, unreadable or of the present boot. */
static struct dat_meta *load_earlier(const char *path)
{
	cleanup_buf struct buf bytes = {}, boot_id = {};
	cleanup_dat_meta struct dat_meta *saved = NULL;
	cleanup_error struct tcmd_error *err = io_read_file(path, GIB, &bytes);

	err = err ?: io_read_file(BOOT_ID_PATH, KIB, &boot_id);
	err = err ?: dat_meta_decode(bytes.data, bytes.len, NULL, &saved);

	const struct dat_span *its_id = err ? NULL : dat_meta_blob(saved, BOOT_ID_TAG);

	return its_id && !str_equal(its_id->data, buf_str(&boot_id)) ? take_ptr(saved) : NULL;
}

/* The crash may come at any moment, so everything is synced. */
static struct tcmd_error *write_saved(const struct buf *bytes)
{
	cleanup_dat_meta struct dat_meta *earlier = load_earlier(SAVED_PATH);

	if (mkdir(SAVED_DIR, 0700) < 0 && errno != EEXIST)
		return error_from_errno(errno, "cannot create %s", SAVED_DIR);

	cleanup_close int fd = open(PARTIAL_PATH, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_from_errno(errno, "cannot create %s", PARTIAL_PATH);
	TRY(io_write(fd, bytes->data, bytes->len, PARTIAL_PATH));
	if (fsync(fd) < 0 || (earlier && rename(SAVED_PATH, OLDER_PATH) < 0) ||
	    rename(PARTIAL_PATH, SAVED_PATH) < 0 || syncfs(fd) < 0)
		return error_from_errno(errno, "cannot write %s", SAVED_PATH);
	return NULL;
}

static struct tcmd_error *save(struct session *session)
{
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_buf struct buf boot_id = {}, bytes = {};

	/* More events may be enabled by hand. */
	session->plan->all_formats = true;
	TRY(dat_meta_create(&meta));
	TRY(session_capture(session, meta));
	TRY(capture_modules(session, meta));
	TRY(io_read_file(BOOT_ID_PATH, KIB, &boot_id));
	TRY(dat_meta_set_blob(meta, BOOT_ID_TAG, boot_id.data, boot_id.len));
	TRY(dat_meta_encode(meta, NULL, &bytes));
	return write_saved(&bytes);
}

void crash_trace_prepare(struct session *session)
{
	bool persistent = false;

	vec_for_each(target, &session->targets)
		persistent |= persistent_buffer(target->instance);

	cleanup_error struct tcmd_error *err = persistent ? save(session) : NULL;

	if (err)
		notice_warning(session->opts.observer,
			       "after a reboot, this trace will be decoded with the next boot's "
			       "modules and events: %s",
			       tcmd_error_message(err));
}

static struct dat_meta *find_saved(const char *info)
{
	static const char *const paths[] = { SAVED_PATH, OLDER_PATH };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		cleanup_dat_meta struct dat_meta *saved = load_earlier(paths[i]);

		if (saved && dat_meta_matches_boot(saved, info))
			return take_ptr(saved);
	}
	return NULL;
}

/* Modules that came after the saving have only the later boot's formats. */
static struct tcmd_error *add_newer_formats(struct dat_meta *meta, const struct dat_meta *saved,
					    const struct dat_meta *later)
{
	cleanup_with(catalog_destroy) struct tcmd_catalog *then = NULL;
	cleanup_with(catalog_destroy) struct tcmd_catalog *now = NULL;

	TRY(catalog_create(saved, &then));
	TRY(catalog_create(later, &now));
	for (const struct tcmd_event *event = now->events; event < now->events + now->event_count;
	     event++)
		if (!catalog_event_by_id(then, event->id) &&
		    !catalog_event_by_name(then, event->system, event->name))
			TRY(dat_meta_add_format(meta, event->system, event->format,
						event->format_bytes));
	return NULL;
}

static struct tcmd_error *take_saved(struct dat_meta *meta, const struct dat_meta *saved)
{
	const struct dat_option *uname = dat_meta_option(saved, DAT_OPT_UNAME);
	const struct dat_span *facts = dat_meta_blob(saved, FACTS_BLOB_TAG);
	cleanup_dat_meta struct dat_meta *later = NULL;
	struct dat_span btf;

	TRY(dat_meta_copy(meta, &later));
	dat_meta_clear_formats(meta);
	for (const struct dat_format *format = saved->formats;
	     format < saved->formats + saved->format_count; format++)
		TRY(dat_meta_add_format(meta, format->system, format->text.data,
					format->text.size));
	TRY(add_newer_formats(meta, saved, later));
	TRY(dat_meta_text(saved, DAT_TEXT_BTF, &btf));
	if (btf.size)
		dat_meta_share_text(meta, DAT_TEXT_BTF, saved);
	dat_meta_remove_options(meta, DAT_OPT_UNAME);
	if (uname)
		TRY(dat_meta_add_option_text(meta, DAT_OPT_UNAME, uname->data.data));
	return dat_meta_set_blob(meta, FACTS_BLOB_TAG, facts ? facts->data : "",
				 facts ? facts->size : 0);
}

/* Those such as vmemmap_base are chosen at random by each boot. */
static struct tcmd_error *forget_variables(struct dat_meta *meta)
{
	const struct dat_span *facts = dat_meta_blob(meta, FACTS_BLOB_TAG);
	cleanup_names struct names lines = {};
	cleanup_buf struct buf kept = {};

	TRY(names_split(&lines, facts ? facts->data : "", "\n"));
	names_each(line, &lines)
		if (!str_has_prefix(line, "variable ") || str_has_prefix(line, "variable HZ "))
			buf_printf(&kept, "%s\n", line);
	return buf_error(&kept) ?:
				  dat_meta_set_blob(meta, FACTS_BLOB_TAG, buf_str(&kept), kept.len);
}

static struct tcmd_error *warn_of_unnamed_modules(const struct dat_meta *meta, const char *info,
						  const struct tcmd_observer *observer)
{
	cleanup_names struct names lines = {}, named = {}, unnamed = {};
	struct dat_span modules;

	TRY(dat_meta_text(meta, DAT_TEXT_MODULES, &modules));
	TRY(names_split(&named, modules.data, "\n"));
	names_each(line, &named)
		*strchrnul(line, ' ') = '\0';
	TRY(names_split(&lines, info, "\n"));
	names_each(line, &lines) {
		const char *name = strchr(line, '\t');

		if (name++ && !str_equal(name, DAT_BOOT_KERNEL) && !names_has(&named, name) &&
		    !names_has(&unnamed, name))
			TRY(names_add(&unnamed, name));
	}

	cleanup_free char *list = names_join(&unnamed, " ");

	if (list && *list)
		notice_warning(observer,
			       "functions will have no names in these modules of the earlier boot, "
			       "which are not loaded now: %s",
			       list);
	return NULL;
}

static struct tcmd_error *describe(struct dat_meta *meta, const char *info, const void *observer)
{
	cleanup_dat_meta struct dat_meta *saved = find_saved(info);

	TRY(dat_meta_move_symbols(meta, info, saved));
	TRY(saved ? take_saved(meta, saved) : forget_variables(meta));
	return warn_of_unnamed_modules(meta, info, observer);
}

struct tcmd_error *crash_trace_capture(const struct session *session, struct dat_meta *meta)
{
	vec_for_each(target, &session->targets) {
		cleanup_buf struct buf info = {};

		if (!persistent_trace_waits(target->instance))
			continue;
		TRY(persistent_boot_info(target->instance, dat_meta_kernel_base(meta), &info));
		TRY(dat_meta_add_boot_info(meta, target->shown.name, buf_str(&info)));
	}
	if (!dat_meta_has_undescribed_boot(meta))
		return NULL;
	TRY(capture_modules(session, meta));
	return dat_meta_describe_boots(meta, !*session->targets.items[0].shown.name, describe,
				       session->opts.observer);
}
