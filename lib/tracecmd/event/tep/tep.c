// SPDX-License-Identifier: MIT
#include "event/tep/tep.h"

#include <event-parse.h>
#include <pthread.h>

#include "base/buf.h"
#include "event/tep/plugin_policy.h"
#include "event/printk.h"
#include "event/scan.h"
#include "event/symbols.h"
#include "event/tasks.h"
#include "trace-dat/meta/meta.h"

struct bridged_event {
	struct tep_event *event;
	bool tried;
};

struct tep_bridge {
	const struct tcmd_catalog *catalog;
	struct tep_handle *tep;
	struct tep_plugin_list *plugins;
	struct bridged_event *events; /* by tcmd_event.index */
};

/* Process-wide, as is the state in libtraceevent that it guards. */
static pthread_mutex_t library_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void tep_bridge_lock(void)
{
	pthread_mutex_lock(&library_lock);
}

void tep_bridge_unlock(void)
{
	pthread_mutex_unlock(&library_lock);
}

/* Whether @text starts with a word and holds only words and the characters of @extra. */
static bool is_plain(const char *text, const char *extra)
{
	if (!scan_is_word(*text))
		return false;
	while (scan_is_word(*text) || (*text && strchr(extra, *text)))
		text++;
	return !*text;
}

static void write_declaration(struct buf *out, const struct tcmd_field *field)
{
	const char *type = is_plain(field->element_type, " *") ? field->element_type : "char";

	if (field->flags & FIELD_DYNAMIC)
		buf_printf(out, "%s %s%s %s",
			   field->flags & FIELD_RELATIVE ? "__rel_loc" : "__data_loc", type,
			   str_equal(type, "cpumask_t") ? "" : "[]", field->name);
	else if (field->type == TCMD_TYPE_STRING_ARRAY)
		buf_printf(out, "u32 %s[%u]", field->name, field->size / 4);
	else if (!strchr(field->c_type, '['))
		buf_printf(out, "%s %s", type, field->name);
	else if (field->size < field->element_bytes)
		buf_printf(out, "%s %s[]", type, field->name);
	else
		buf_printf(out, "%s %s[%u]", type, field->name, field->size / field->element_bytes);
}

static void write_fields(struct buf *out, const struct tcmd_field *fields, unsigned int count)
{
	for (const struct tcmd_field *field = fields; field < fields + count; field++) {
		if (field->flags & FIELD_COPY_STATUS)
			continue;
		buf_add_str(out, "\tfield:");
		write_declaration(out, field);
		buf_printf(out, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", field->offset, field->size,
			   !!(field->flags & FIELD_SIGNED));
	}
	buf_add_char(out, '\n');
}

/*
 * The format is written afresh from our own parse of it, so the file's bytes
 * reach libtraceevent only in a print format that has passed the check.
 * Without one, it marks the event as failed and prints the fields.
 */
static void write_format(struct buf *out, const struct tcmd_event *event)
{
	const struct event_layout *layout = event_layout(event);

	buf_printf(out, "name: %s\nID: %u\nformat:\n", event->name, event->id);
	write_fields(out, layout->fields, layout->common_count);
	write_fields(out, layout->fields + layout->common_count,
		     layout->field_count - layout->common_count);
	if (!tep_bridge_check(layout))
		buf_printf(out, "print fmt: %s\n", layout->print_format);
}

struct tep_event *tep_bridge_event(struct tep_bridge *bridge, const struct tcmd_event *event)
{
	struct bridged_event *slot = &bridge->events[event->index];

	if (slot->tried)
		return slot->event;
	slot->tried = true;
	if (catalog_event_by_id(bridge->catalog, event->id) != event || !is_plain(event->name, "-"))
		return NULL;

	cleanup_buf struct buf text = {};

	write_format(&text, event);
	if (text.failed)
		return NULL;
	tep_bridge_lock();
	tep_parse_format(bridge->tep, &slot->event, text.data, text.len, event->system);
	tep_bridge_unlock();
	return slot->event;
}

static void describe_machine(struct tep_handle *tep, const struct tcmd_catalog *catalog)
{
	const struct dat_meta *meta = catalog->meta;
	unsigned int data_offset = 8 + catalog->long_bytes;
	char header[256];
	int length = snprintf(header, sizeof(header),
			      "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
			      "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
			      "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
			      "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:1;\n",
			      catalog->long_bytes, data_offset, meta->page_bytes - data_offset);

	tep_set_file_bigendian(tep, catalog->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_local_bigendian(tep, HOST_BIG_ENDIAN ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(tep, (int)catalog->long_bytes);
	tep_set_page_size(tep, (int)meta->page_bytes);
	tep_set_cpus(tep, (int)meta->cpu_count);
	tep_bridge_lock();
	tep_parse_header_page(tep, header, (unsigned long)length, (int)catalog->long_bytes);
	tep_bridge_unlock();
}

static struct tcmd_error *register_tasks(struct tep_handle *tep, const struct tcmd_catalog *catalog)
{
	cleanup_with(tasks_destroy) struct task_table *tasks = NULL;

	TRY(tasks_create(catalog, &tasks));
	tasks_for_each(name, tasks) {
		if (name->pid && tep_register_comm(tep, name->text, name->pid))
			return error_nomem();
	}
	return NULL;
}

static struct tcmd_error *register_printk(struct tep_handle *tep, const struct printk_table *table)
{
	cleanup_buf struct buf quoted = {};

	for (size_t i = 0; i < printk_count(table); i++) {
		const struct printk_format *format = printk_at(table, i);

		/* libtraceevent looks three bytes back from the end for a "\n" to strip. */
		if (strlen(format->escaped) < 2)
			continue;
		quoted.len = 0;
		buf_printf(&quoted, "\"%s\"", format->escaped);
		if (quoted.failed ||
		    tep_register_print_string(tep, buf_str(&quoted), format->address))
			return error_nomem();
	}
	return NULL;
}

static struct tcmd_error *register_symbols(struct tep_handle *tep, const struct symbol_table *table)
{
	cleanup_buf struct buf names = {};

	for (size_t i = 0; i < symbols_count(table); i++) {
		struct symbol symbol;

		symbols_at(table, i, &symbol);
		names.len = 0;
		buf_add(&names, symbol.name, symbol.name_length);
		buf_add_char(&names, '\0');
		buf_add(&names, symbol.module, symbol.module_length);
		buf_add_char(&names, '\0');
		if (names.failed ||
		    tep_register_function(tep, names.data, symbol.address,
					  symbol.module ? names.data + symbol.name_length + 1 :
							  NULL))
			return error_nomem();
	}
	return NULL;
}

/* Plug-ins come before the formats, which may call functions that they define. */
static void load_plugins(struct tep_bridge *bridge, unsigned int flags)
{
	if (!(flags & TEP_BRIDGE_PLUGINS) || plugin_policy_refusal())
		return;
	if (flags & TEP_BRIDGE_NO_SYSTEM_PLUGINS)
		tep_set_flag(bridge->tep, TEP_DISABLE_SYS_PLUGINS);
	tep_bridge_lock();
	bridge->plugins = tep_load_plugins(bridge->tep);
	tep_bridge_unlock();
}

struct tcmd_error *tep_bridge_create(const struct tcmd_catalog *catalog, unsigned int flags,
				     struct tep_bridge **ret)
{
	cleanup_with(tep_bridge_destroy) struct tep_bridge *bridge = calloc(1, sizeof(*bridge));

	if (!bridge)
		return error_nomem();
	bridge->catalog = catalog;
	bridge->events = calloc(catalog->event_count + 1, sizeof(*bridge->events));
	bridge->tep = tep_alloc();
	if (!bridge->events || !bridge->tep)
		return error_nomem();

	describe_machine(bridge->tep, catalog);
	TRY(register_tasks(bridge->tep, catalog));
	TRY(register_printk(bridge->tep, catalog_printk(catalog)));
	if (flags & TEP_BRIDGE_SYMBOLS)
		TRY(register_symbols(bridge->tep, catalog_symbols(catalog)));
	load_plugins(bridge, flags);
	for (size_t i = 0; flags & TEP_BRIDGE_ALL_EVENTS && i < catalog->event_count; i++)
		tep_bridge_event(bridge, &catalog->events[i]);
	*ret = take_ptr(bridge);
	return NULL;
}

void tep_bridge_destroy(struct tep_bridge *bridge)
{
	if (!bridge)
		return;
	if (bridge->tep) {
		tep_bridge_lock();
		tep_unload_plugins(bridge->plugins, bridge->tep);
		tep_unref(bridge->tep);
		tep_bridge_unlock();
	}
	free(bridge->events);
	free(bridge);
}

struct tep_handle *tep_bridge_handle(const struct tep_bridge *bridge)
{
	return bridge->tep;
}
