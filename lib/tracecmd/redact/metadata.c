// SPDX-License-Identifier: MIT
/* Redacted metadata starts empty. An option or blob that is not named here does not get in. */
#include <stdio.h>
#include <xxhash.h>

#include "base/error.h"
#include "cursor/owner_list.h"
#include "event/btf/facts.h"
#include "event/probe_origin.h"
#include "event/scan.h"
#include "event/symbols.h"
#include "event/tasks.h"
#include "redact/formats.h"
#include "trace-dat/meta/coverage.h"
#include "trace-dat/meta/identities.h"
#include "trace-dat/meta/late_pids.h"
#include "trace-dat/meta/options.h"
#include "trace-dat/meta/origins.h"
#include "trace-dat/meta/wall_clock.h"

/* These hold only pids, CPUs and times. */
#define HARMLESS_BLOBS                                                                           \
	DAT_TRACED_PIDS_TAG " " DAT_LATE_PIDS_TAG " " DAT_KEPT_PIDS_TAG " " DAT_OMITTED_CPUS_TAG \
			    " " DAT_WALL_CLOCK_TAG " carried-names profile-global profile-by-comm"
/* Those that are redacted in their turn, or tell nothing of their own. */
#define UNREMARKABLE_BLOBS                                                           \
	FACTS_BLOB_TAG " " DAT_IDENTITIES_TAG " " DAT_CHANGES_TAG " " DAT_ORIGIN_TAG \
		       "* pid-owners buffer-order "                                  \
		       "loss-places earlier-boot " REDACTED_TAG

static void add_name(struct redactor *redactor, enum private_kind kind, struct scan name,
		     struct buf *out)
{
	stand_in_name(&redactor->stand_ins, kind, (struct field_span){ name.at, scan_left(name) },
		      out);
}

/* It lasts until the redactor's next use of its text. */
static const char *name_for(struct redactor *redactor, enum private_kind kind, const char *name)
{
	redactor->text.len = 0;
	add_name(redactor, kind, scan_of(name, strlen(name)), &redactor->text);
	return buf_str(&redactor->text);
}

static void note_removal(struct redactor *redactor, const char *what)
{
	findings_add_text(redactor->stand_ins.findings, PRIVATE_METADATA, what, strlen(what));
}

/* "SYSTEM HOST RELEASE MACHINE". What follows the release's numbers may name its builder. */
static void add_uname(struct redactor *redactor, const char *text, struct buf *out)
{
	const char *machine = strrchr(text, ' '), *host = strchr(text, ' ');
	const char *release = machine ? memrchr(text, ' ', (size_t)(machine - text)) : NULL;

	if (!release)
		return note_removal(redactor, "uname");
	buf_add_str(out, "Linux ");
	add_name(redactor, PRIVATE_HOST, (struct scan){ MIN(host + 1, release), release }, out);
	buf_printf(out, " %.*s%s", (int)strspn(release + 1, "0123456789."), release + 1, machine);
}

static bool is_count(struct scan line)
{
	static const char *const labels[] = {
		"CPU",	       "entries",
		"overrun",     "commit overrun",
		"bytes",       "oldest event ts",
		"now ts",      "dropped events",
		"read events", "hits",
		"missed",      "    Dropped",
	};
	struct scan label = scan_until(&line, ':');

	for (const char *at = line.at; at < line.end; at++) {
		if (!scan_is_digit(*at) && *at != ' ' && *at != '.')
			return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		if (scan_equals(label, labels[i]))
			return true;
	}
	return false;
}

/* Beside the counts there may be the command, histograms of any field, and more. */
static void add_statistics(struct redactor *redactor, struct dat_span text, struct buf *out)
{
	bool has_content = false;

	for (struct scan all = scan_of(text.data, strlen(text.data)), line;
	     scan_line(&all, &line);) {
		struct scan rest = line, label = scan_until(&rest, ':');
		bool is_buffer = scan_equals(label, "Buffer");

		if (is_buffer || scan_equals(label, "Probe") || scan_equals(label, "Histogram")) {
			buf_printf(out, "%.*s: ", (int)scan_left(label), label.at);
			add_name(redactor, is_buffer ? PRIVATE_BUFFER : PRIVATE_EVENT,
				 scan_trim(rest), out);
		} else if (!scan_left(line) || is_count(line)) {
			buf_add(out, line.at, scan_left(line));
		} else {
			note_removal(redactor, scan_equals(label, "Command") ?
						       "the command" :
						       "notes in the statistics");
			continue;
		}
		has_content |= scan_left(line) > 0;
		buf_add_char(out, '\n');
	}
	if (!has_content)
		out->len = 0;
}

static struct tcmd_error *copy_guest(struct redactor *redactor, const struct dat_meta *meta,
				     const struct dat_option *option, struct dat_meta *out)
{
	struct dat_guest guest;

	TRY(dat_guest_parse(meta, option, &guest));

	guest.name = name_for(redactor, PRIVATE_HOST, guest.name);

	struct tcmd_error *err = dat_meta_add_guest(out, &guest);

	free(guest.pids);
	return err;
}

static const char *describe_option(uint16_t id)
{
	switch (id) {
	case DAT_OPT_HOOK:
		return "hooks";
	case DAT_OPT_PROCMAPS:
		return "process maps";
	case DAT_OPT_LAST_BOOT_INFO:
		return "an earlier boot's addresses";
	default:
		return "unknown options";
	}
}

static struct tcmd_error *copy_option(struct redactor *redactor, const struct dat_meta *meta,
				      const struct dat_option *option, struct dat_meta *out)
{
	cleanup_buf struct buf text = {};
	struct dat_time_shift shift;
	struct dat_tsc2nsec tsc;

	switch (option->id) {
	case DAT_OPT_DATE:
	case DAT_OPT_OFFSET:
	case DAT_OPT_TRACECLOCK:
	case DAT_OPT_VERSION:
		return dat_meta_add_option_text(out, option->id, option->data.data);
	case DAT_OPT_TRACEID:
		return dat_meta_set_trace_id(out, dat_meta_trace_id(meta));
	case DAT_OPT_TSC2NSEC:
		tsc = dat_meta_tsc2nsec(meta);
		return dat_meta_set_tsc2nsec(out, &tsc);
	case DAT_OPT_TIME_SHIFT: {
		TRY(dat_meta_time_shift(meta, &shift));

		struct tcmd_error *err = dat_meta_set_time_shift(out, &shift);

		dat_time_shift_deinit(&shift);
		return err;
	}
	case DAT_OPT_GUEST:
		return copy_guest(redactor, meta, option, out);
	case DAT_OPT_UNAME:
		add_uname(redactor, option->data.data, &text);
		break;
	case DAT_OPT_CPUSTAT:
		add_statistics(redactor, option->data, &text);
		break;
	default:
		note_removal(redactor, describe_option(option->id));
	}
	TRY(buf_error(&text));
	return text.len ? dat_meta_add_option_text(out, option->id, buf_str(&text)) : NULL;
}

static struct tcmd_error *copy_task_names(struct redactor *redactor,
					  const struct tcmd_catalog *catalog, struct dat_meta *out)
{
	cleanup_with(tasks_destroy) struct task_table *tasks = NULL;
	cleanup_buf struct buf lines = {};

	TRY(tasks_create(catalog, &tasks));
	tasks_for_each(name, tasks) {
		if (name->pid)
			buf_printf(&lines, "%d %s\n", name->pid,
				   name_for(redactor, PRIVATE_TASK, name->text));
	}
	return buf_error(&lines) ?:
		       dat_meta_set_text(out, DAT_TEXT_CMDLINES, buf_str(&lines), lines.len);
}

static struct tcmd_error *copy_owners(struct redactor *redactor, const struct dat_meta *meta,
				      struct dat_meta *out)
{
	__attribute__((cleanup(owner_list_deinit))) struct owner_list owners = {}, copies = {};

	TRY(owner_list_load(&owners, meta));
	vec_for_each(owner, &owners.owners) {
		struct listed_owner copy = *owner;

		if (copy.name.text)
			copy.name.text = name_for(redactor, PRIVATE_TASK, copy.name.text);
		TRY(owner_list_add(&copies, copy));
	}
	return owner_list_store(&copies, 0, UINT64_MAX, out);
}

/* A cgroup stays below its parent. */
static uint32_t copy_identity_text(struct redactor *redactor, enum private_kind kind,
				   const char *text, struct dat_identities *copies)
{
	struct field_span original = { text ?: "", strlen(text ?: "") };

	redactor->text.len = 0;
	(kind == PRIVATE_CGROUP ? stand_in_path : stand_in_name)(&redactor->stand_ins, kind,
								 original, &redactor->text);
	return dat_identities_number(copies, buf_str(&redactor->text), redactor->text.len);
}

static struct tcmd_error *copy_identities(struct redactor *redactor, const struct dat_meta *meta,
					  struct dat_meta *out)
{
	cleanup_dat_identities struct dat_identities list = {}, copies = {};

	TRY(dat_identities_load(&list, meta));
	vec_for_each(entry, &list.entries) {
		struct dat_identity copy = *entry;

		copy.cgroup =
			copy_identity_text(redactor, PRIVATE_CGROUP,
					   dat_identities_text(&list, entry->cgroup), &copies);
		copy.name = copy_identity_text(redactor, PRIVATE_TASK,
					       dat_identities_text(&list, entry->name), &copies);
		if (copies.failed || !vec_push(&copies.entries, copy))
			return error_nomem();
	}
	return copies.entries.count ? dat_identities_store(&copies, out) : NULL;
}

static struct tcmd_error *copy_changes(struct redactor *redactor, const struct dat_meta *meta,
				       struct dat_meta *out)
{
	cleanup_buf struct buf blob = {};
	struct dat_change change;

	for (size_t at = 0; dat_meta_next_change(meta, &at, &change);) {
		change.buffer = name_for(redactor, PRIVATE_BUFFER, change.buffer);
		/* An event's directory has its name. */
		change.file = basename(change.file);
		dat_change_encode(&change, &blob);
	}
	TRY(buf_error(&blob));
	return blob.len ? dat_meta_set_blob(out, DAT_CHANGES_TAG, blob.data, blob.len) : NULL;
}

static struct tcmd_error *copy_blobs(struct redactor *redactor, const struct dat_meta *meta,
				     struct dat_meta *out)
{
	cleanup_buf struct buf kept = {};

	for (size_t i = 0; i < meta->blob_count; i++) {
		const struct dat_blob *blob = &meta->blobs[i];

		if (rules_match(HARMLESS_BLOBS, blob->tag))
			TRY(dat_meta_set_blob(out, blob->tag, blob->data.data, blob->data.size));
		else if (!rules_match(UNREMARKABLE_BLOBS, blob->tag))
			note_removal(redactor, blob->tag);
	}
	TRY(copy_owners(redactor, meta, out));
	TRY(copy_identities(redactor, meta, out));
	TRY(copy_changes(redactor, meta, out));
	for (const char *const *pattern = redactor->keep; pattern && *pattern; pattern++)
		buf_add(&kept, *pattern, strlen(*pattern) + 1);
	return buf_error(&kept) ?: dat_meta_set_blob(out, REDACTED_TAG, buf_str(&kept), kept.len);
}

static struct tcmd_error *copy_buffers(struct redactor *redactor, const struct dat_meta *meta,
				       struct dat_meta *out)
{
	struct dat_span text;

	for (enum dat_text_id id = DAT_TEXT_HEADER_PAGE; id <= DAT_TEXT_HEADER_EVENT; id++)
		TRY(dat_meta_text(meta, id, &text) ?:
			    dat_meta_set_text(out, id, text.data, text.size));
	out->big_endian = meta->big_endian;
	out->user_long_bytes = meta->user_long_bytes;
	out->long_bytes = meta->long_bytes;
	out->page_bytes = meta->page_bytes;
	out->cpu_count = meta->cpu_count;
	for (size_t i = 0; i < meta->buffer_count; i++) {
		const struct dat_buffer *buffer = &meta->buffers[i];

		if (buffer->latency)
			note_removal(redactor, "latency text, which cannot be redacted");
		TRY(dat_meta_set_buffer(out, name_for(redactor, PRIVATE_BUFFER, buffer->name),
					buffer->clock, buffer->page_bytes, NULL));
	}
	return NULL;
}

static struct tcmd_error *note_kernel(struct redactor *redactor, const struct tcmd_catalog *catalog)
{
	static const char *const texts[DAT_TEXT_COUNT] = {
		[DAT_TEXT_PRINTK] = "printk formats",
		[DAT_TEXT_BTF] = "BTF",
		[DAT_TEXT_MODULES] = "the list of modules",
	};
	const struct symbol_table *symbols = catalog_symbols(catalog);
	struct dat_span text;

	for (size_t i = 0; i < symbols_count(symbols); i++) {
		struct symbol symbol;

		symbols_at(symbols, i, &symbol);
		findings_add_value(
			redactor->findings, PRIVATE_SYMBOL,
			XXH3_64bits_withSeed(symbol.name, symbol.name_length, symbol.address),
			symbol.address ? "with their addresses" : "without addresses");
	}
	for (enum dat_text_id id = 0; id < DAT_TEXT_COUNT; id++) {
		if (!texts[id])
			continue;
		TRY(dat_meta_text(catalog->meta, id, &text));
		if (text.size)
			note_removal(redactor, texts[id]);
	}
	return NULL;
}

struct tcmd_error *redactor_copy_meta(struct redactor *redactor, const struct tcmd_catalog *catalog,
				      struct dat_meta **ret)
{
	const struct dat_meta *meta = catalog->meta;
	cleanup_dat_meta struct dat_meta *out = NULL;

	redactor_choose_findings(redactor, catalog, NULL);
	TRY(dat_meta_create(&out));
	TRY(copy_buffers(redactor, meta, out));
	TRY(copy_task_names(redactor, catalog, out));
	for (size_t i = 0; i < meta->option_count; i++)
		TRY(copy_option(redactor, meta, &meta->options[i], out));
	TRY(redactor_copy_formats(redactor, catalog, out));
	TRY(copy_blobs(redactor, meta, out));
	if (redactor->stand_ins.findings)
		TRY(note_kernel(redactor, catalog));
	if (redactor->stand_ins.failed || redactor->text.failed)
		return error_nomem();
	*ret = take_ptr(out);
	return NULL;
}
