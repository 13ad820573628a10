// SPDX-License-Identifier: MIT
/* The input serves as a format, as every text of the metadata, and as a record. */
#include "fuzz/fuzz.h"

#include "base/util.h"
#include "event/printk.h"
#include "event/symbols.h"
#include "event/tasks.h"
#include "event/tep/tep.h"
#include "trace-dat/meta/meta.h"

/*
 * libtraceevent 1.7.1 drops a token when it gives up on a print format, as on
 * "1 ++ 3". A handle that we failed to free would still show, under tep_alloc().
 */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);

const char *__lsan_default_suppressions(void)
{
	return "leak:tep_parse_format\n";
}

static void read_fields(const struct tcmd_event *event, const uint8_t *data, size_t size)
{
	const struct tcmd_field *field;
	struct tcmd_value value;

	for (size_t i = 0; (field = tcmd_event_field(event, i)); i++) {
		tcmd_field_read(field, data, size, &value);
		tcmd_field_read_element(field, data, size, value.length - 1, &value);
	}
}

static void use(const struct tcmd_catalog *catalog, const uint8_t *data, size_t size)
{
	cleanup_with(tep_bridge_destroy) struct tep_bridge *bridge = NULL;
	cleanup_with(tasks_destroy) struct task_table *tasks = NULL;
	struct symbol symbol;

	if (tasks_create(catalog, &tasks) ||
	    tep_bridge_create(catalog, TEP_BRIDGE_ALL_EVENTS | TEP_BRIDGE_SYMBOLS, &bridge))
		abort();
	for (size_t i = 0; i < catalog->event_count; i++) {
		read_fields(&catalog->events[i], data, size);
		tasks_learn(tasks, &catalog->events[i], data, size);
	}
	symbols_find(catalog_symbols(catalog), 0xffffffff81000000, &symbol);
	printk_find(catalog_printk(catalog), 0xffffffff81000000);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const enum dat_text_id texts[] = { DAT_TEXT_KALLSYMS, DAT_TEXT_PRINTK,
						  DAT_TEXT_CMDLINES };
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = NULL;
	cleanup_error struct tcmd_error *err = dat_meta_create(&meta);

	if (!err)
		err = dat_meta_add_format(meta, "sched", (const char *)data, size);
	for (size_t i = 0; !err && i < ARRAY_SIZE(texts); i++)
		err = dat_meta_set_text(meta, texts[i], data, size);
	if (!err)
		err = catalog_create(meta, &catalog);
	if (!err)
		use(catalog, data, size);
	return 0;
}
