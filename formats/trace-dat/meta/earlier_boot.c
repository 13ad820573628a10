// SPDX-License-Identifier: MIT
#include "trace-dat/meta/earlier_boot.h"

#include "base/buf.h"
#include "base/util.h"
#include "trace-dat/meta/move_symbols.h"
#include "trace-dat/meta/options.h"
#include "trace-dat/meta/origins.h"

#define EARLIER_BOOT_TAG "earlier-boot"
/* Each costs a copy of the symbols. A machine has one, or two if a buffer sat out a boot. */
#define MAX_BOOTS 8

struct boots {
	const char *infos[MAX_BOOTS];
	size_t count;
	bool with_later; /* some buffer is of the boot that wrote the file */
};

static const char *boot_info(const struct dat_meta *meta, const char *name)
{
	for (size_t i = 0; *name && i < meta->option_count; i++) {
		const char *text = meta->options[i].data.data;

		if (meta->options[i].id == DAT_OPT_LAST_BOOT_INFO && str_has_prefix(text, name) &&
		    text[strlen(name)] == ':' && strstr(text, "\t" DAT_BOOT_KERNEL))
			return text + strlen(name) + 1;
	}
	return NULL;
}

struct tcmd_error *dat_meta_add_boot_info(struct dat_meta *meta, const char *name, const char *info)
{
	cleanup_buf struct buf text = {};

	buf_printf(&text, "%s:%s", name, info);
	return buf_error(&text) ?:
		       dat_meta_add_option_text(meta, DAT_OPT_LAST_BOOT_INFO, buf_str(&text));
}

bool dat_meta_is_of_earlier_boot(const struct dat_meta *meta)
{
	return dat_meta_blob(meta, EARLIER_BOOT_TAG);
}

bool dat_meta_has_undescribed_boot(const struct dat_meta *meta)
{
	return dat_meta_option(meta, DAT_OPT_LAST_BOOT_INFO) &&
	       !dat_meta_is_of_earlier_boot(meta) && !dat_meta_has_origins(meta);
}

static struct tcmd_error *find_boots(const struct dat_meta *meta, struct boots *boots)
{
	for (size_t i = 1; i < meta->buffer_count; i++) {
		const char *info = boot_info(meta, meta->buffers[i].name);
		size_t at = 0;

		boots->with_later |= !info;
		while (info && at < boots->count && !str_equal(boots->infos[at], info))
			at++;
		if (!info || at < boots->count)
			continue;
		if (at == MAX_BOOTS)
			return error_new(LIMIT, "buffers of more than %d earlier boots", MAX_BOOTS);
		boots->infos[boots->count++] = info;
	}
	return NULL;
}

static struct tcmd_error *rewrite(struct dat_meta *meta, const char *info,
				  dat_boot_describer *describe, const void *context)
{
	TRY(describe ? describe(meta, info, context) : dat_meta_move_symbols(meta, info, NULL));
	/* The same pids are other tasks now. */
	TRY(dat_meta_set_text(meta, DAT_TEXT_CMDLINES, "", 0));
	return dat_meta_set_blob(meta, EARLIER_BOOT_TAG, "1", 1);
}

static void keep_buffers_of(struct dat_meta *origin, const char *info)
{
	for (uint32_t i = (uint32_t)origin->buffer_count - 1; i; i--)
		if (!str_equal(boot_info(origin, origin->buffers[i].name) ?: "", info))
			dat_meta_remove_buffer(origin, i);
}

struct tcmd_error *dat_meta_describe_boots(struct dat_meta *meta, bool top_has_pages,
					   dat_boot_describer *describe, const void *context)
{
	struct boots boots = { .with_later = top_has_pages };

	TRY(find_boots(meta, &boots));
	if (boots.count == 1 && !boots.with_later)
		return rewrite(meta, boots.infos[0], describe, context);
	for (size_t i = 0; i < boots.count; i++) {
		cleanup_dat_meta struct dat_meta *origin = NULL;

		TRY(dat_meta_copy(meta, &origin));
		dat_meta_remove_origins(origin);
		keep_buffers_of(origin, boots.infos[i]);
		TRY(rewrite(origin, boots.infos[i], describe, context));
		TRY(dat_meta_set_origin(meta, i, origin));
	}
	return NULL;
}
