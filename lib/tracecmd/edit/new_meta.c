// SPDX-License-Identifier: MIT
#include "edit/new_meta.h"

#include "base/buf.h"
#include "trace-dat/meta/options.h"

struct tcmd_error *new_meta_init(struct new_meta *new_meta, const struct dat_meta *meta)
{
	*new_meta = (struct new_meta){};
	TRY(dat_meta_copy(meta, &new_meta->meta));
	return dat_origins_load(meta, &new_meta->origins);
}

struct tcmd_error *new_meta_init_shared(struct new_meta *new_meta, const struct dat_meta *meta,
					const struct dat_origins *origins)
{
	*new_meta = (struct new_meta){};
	TRY(dat_meta_copy(meta, &new_meta->meta));
	for (size_t i = 0; i < origins->count; i++)
		TRY(dat_origins_add_copy(&new_meta->origins, origins->metas[i]));
	return NULL;
}

void new_meta_deinit(struct new_meta *new_meta)
{
	dat_origins_deinit(&new_meta->origins);
	dat_meta_destroy(new_meta->meta);
	new_meta->meta = NULL;
}

struct tcmd_error *new_meta_save(struct new_meta *new_meta)
{
	for (size_t i = 0; i < new_meta->origins.count; i++)
		TRY(dat_meta_set_origin(new_meta->meta, i, new_meta->origins.metas[i]));
	return NULL;
}

void edit_remove_instances(struct dat_meta *meta)
{
	while (meta->buffer_count > 1)
		dat_meta_remove_buffer(meta, (uint32_t)meta->buffer_count - 1);
}

struct tcmd_error *edit_copy_statistics(const struct dat_meta *from, const char *from_buffer,
					struct dat_meta *to, const char *to_buffer)
{
	cleanup_buf struct buf heading = {};
	bool inside = !*from_buffer;

	if (*to_buffer)
		buf_printf(&heading, DAT_STATISTICS_HEADING "%s\n\n", to_buffer);
	for (size_t i = 0; i < from->option_count; i++) {
		const struct dat_option *option = &from->options[i];
		const char *name = dat_statistics_heading(option);

		if (name)
			inside = strcspn(name, "\n") == strlen(from_buffer) &&
				 str_has_prefix(name, from_buffer);
		if (name || !inside || option->id != DAT_OPT_CPUSTAT)
			continue;
		if (heading.len)
			TRY(dat_meta_add_option_text(to, DAT_OPT_CPUSTAT, buf_str(&heading)));
		heading.len = 0;
		TRY(dat_meta_add_option(to, option->id, option->data.data, option->data.size));
	}
	return buf_error(&heading);
}

struct tcmd_error *edit_set_clock(struct dat_meta *meta, const char *clock)
{
	cleanup_buf struct buf text = {};

	if (!*clock || str_equal(clock, meta->buffers[0].clock))
		return NULL;
	buf_printf(&text, "[%s]\n", clock);
	dat_meta_remove_options(meta, DAT_OPT_TRACECLOCK);
	TRY(buf_error(&text) ?: dat_meta_add_option_text(meta, DAT_OPT_TRACECLOCK, buf_str(&text)));
	return dat_meta_set_buffer(meta, "", clock, meta->page_bytes, NULL);
}
