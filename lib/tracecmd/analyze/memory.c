// SPDX-License-Identifier: MIT
/* Kernel memory by the function that allocated it, from the kmem events. */
#include <inttypes.h>
#include <xxhash.h>

#include "analyze/analysis.h"
#include "base/controls.h"
#include "base/map.h"
#include "base/vec.h"
#include "event/catalog.h"
#include "private/cursor.h"

struct amount {
	uint64_t held; /* at the end of the trace */
	uint64_t peak;
	uint64_t total; /* over the whole trace, freed or not */
};

struct use {
	char *function;
	struct amount allocated, requested, wasted;
};

/* The fields of a kmem event. One that frees has only the pointer. */
struct kmem_fields {
	const struct tcmd_field *pointer, *call_site, *requested, *allocated;
};

struct block {
	size_t use;
	uint64_t requested, allocated;
};

struct ledger {
	VEC(struct use) uses;
	struct map uses_by_name; /* a hash of the function's name to 1 + its index */
	struct map blocks; /* by address */
	struct map fields; /* by event */
	struct buf name;
};

static void free_values(struct map *map)
{
	map_for_each(entry, map)
		free(entry->ptr);
	map_deinit(map);
}

static void ledger_deinit(struct ledger *ledger)
{
	vec_for_each(use, &ledger->uses)
		free(use->function);
	vec_deinit(&ledger->uses);
	map_deinit(&ledger->uses_by_name);
	free_values(&ledger->blocks);
	free_values(&ledger->fields);
	buf_deinit(&ledger->name);
}

static const struct kmem_fields *fields_of(struct ledger *ledger, const struct tcmd_event *event)
{
	struct map_entry *entry = map_put(&ledger->fields, (uintptr_t)event);

	if (entry && !entry->ptr) {
		struct kmem_fields *fields = entry->ptr = calloc(1, sizeof(*fields));

		if (fields && str_equal(event->system, "kmem"))
			*fields = (struct kmem_fields){
				tcmd_event_find_field(event, "ptr"),
				tcmd_event_find_field(event, "call_site"),
				tcmd_event_find_field(event, "bytes_req"),
				tcmd_event_find_field(event, "bytes_alloc"),
			};
	}
	return entry ? entry->ptr : NULL;
}

static struct tcmd_error *find_use(struct ledger *ledger, const struct tcmd_record *record,
				   uint64_t call_site, size_t *ret)
{
	size_t length;
	const char *symbol = catalog_record_symbol(record, call_site, &length);

	ledger->name.len = 0;
	if (symbol)
		buf_add(&ledger->name, symbol, length);
	else
		buf_printf(&ledger->name, "0x%" PRIx64, call_site);
	TRY(buf_error(&ledger->name));

	struct map_entry *entry =
		map_put(&ledger->uses_by_name, XXH3_64bits(ledger->name.data, ledger->name.len));

	if (!entry)
		return error_nomem();
	if (!entry->value) {
		struct use *use = vec_add(&ledger->uses);

		if (!use || !(use->function = buf_take(&ledger->name)))
			return error_nomem();
		entry->value = ledger->uses.count;
	}
	*ret = (size_t)entry->value - 1;
	return NULL;
}

static void hold(struct amount *bytes, uint64_t more)
{
	bytes->held += more;
	bytes->total += more;
	bytes->peak = MAX(bytes->peak, bytes->held);
}

static void release(struct ledger *ledger, uint64_t address)
{
	struct map_entry *entry = map_find(&ledger->blocks, address);

	if (!entry)
		return;

	cleanup_free struct block *block = entry->ptr;
	struct use *use = &ledger->uses.items[block->use];

	use->allocated.held -= block->allocated;
	use->requested.held -= block->requested;
	use->wasted.held -= block->allocated - block->requested;
	map_remove(&ledger->blocks, entry);
}

static struct tcmd_error *allocate(struct ledger *ledger, const struct tcmd_record *record,
				   const struct kmem_fields *fields, uint64_t address)
{
	cleanup_free struct block *block = malloc(sizeof(*block));

	if (!block)
		return error_nomem();
	TRY(find_use(ledger, record, field_unsigned(fields->call_site, record->data, record->size),
		     &block->use));
	block->requested = field_unsigned(fields->requested, record->data, record->size);
	block->allocated = MAX(field_unsigned(fields->allocated, record->data, record->size),
			       block->requested);

	struct use *use = &ledger->uses.items[block->use];
	struct map_entry *entry = map_put(&ledger->blocks, address);

	if (!entry)
		return error_nomem();
	hold(&use->allocated, block->allocated);
	hold(&use->requested, block->requested);
	hold(&use->wasted, block->allocated - block->requested);
	entry->ptr = take_ptr(block);
	return NULL;
}

static struct tcmd_error *account(struct ledger *ledger, const struct model_event *model_event)
{
	const struct tcmd_record *record = model_event->record;
	const struct kmem_fields *fields = fields_of(ledger, record->event);

	if (!fields)
		return error_nomem();
	if (!fields->pointer)
		return NULL;

	/* Two machines have the same addresses. */
	uint64_t pointer = field_unsigned(fields->pointer, record->data, record->size);
	uint64_t address = key_mix(model_event->machine->index, pointer);

	/* An address that is handed out again was freed, even if that went unrecorded. */
	release(ledger, address);
	if (pointer && fields->call_site && fields->requested && fields->allocated)
		return allocate(ledger, record, fields, address);
	return NULL;
}

static int most_waste_first(const void *first, const void *second)
{
	const struct use *a = first, *b = second;

	if (a->wasted.held != b->wasted.held)
		return a->wasted.held > b->wasted.held ? -1 : 1;
	return strcmp(a->function, b->function);
}

enum {
	FUNCTION,
	WASTED,
	ALLOCATED,
	REQUESTED,
	TOTAL_ALLOCATED,
	TOTAL_REQUESTED,
	PEAK_ALLOCATED,
	PEAK_REQUESTED,
	PEAK_WASTED,
};

/* The layout is stock's, which scripts cut into columns. */
static void add_line(struct buf *out, const struct tcmd_rows *rows, size_t row)
{
	const union tcmd_cell *cell = table_row(rows, row);
	cleanup_free char *function = controls_dup(cell[FUNCTION].text, false);

	buf_printf(out,
		   "%32s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t\t%8" PRIu64 "   %8" PRIu64
		   "\t\t%8" PRIu64 "   %8" PRIu64 "\t%" PRIu64 "\n",
		   function ?: "?", cell[WASTED].number, cell[ALLOCATED].number,
		   cell[REQUESTED].number, cell[TOTAL_ALLOCATED].number,
		   cell[TOTAL_REQUESTED].number, cell[PEAK_ALLOCATED].number,
		   cell[PEAK_REQUESTED].number, cell[PEAK_WASTED].number);
}

static const struct table_def functions_table = {
	"functions",
	(const struct column[]){ { "function", TCMD_COLUMN_TEXT },
				 { "wasted", TCMD_COLUMN_UNSIGNED },
				 { "allocated", TCMD_COLUMN_UNSIGNED },
				 { "requested", TCMD_COLUMN_UNSIGNED },
				 { "total_allocated", TCMD_COLUMN_UNSIGNED },
				 { "total_requested", TCMD_COLUMN_UNSIGNED },
				 { "peak_allocated", TCMD_COLUMN_UNSIGNED },
				 { "peak_requested", TCMD_COLUMN_UNSIGNED },
				 { "peak_wasted", TCMD_COLUMN_UNSIGNED },
				 {} },
	.is_main = true,
	.is_ranked = true,
	.shows_all = true,
	.add_lines = add_line,
	.title = "                Function            \tWaste\tAlloc\treq\t\t"
		 "TotAlloc     TotReq\t\tMaxAlloc     MaxReq\tMaxWaste\n"
		 "                --------            \t-----\t-----\t---\t\t"
		 "--------     ------\t\t--------     ------\t--------",
};

static void add_row(struct tcmd_rows *rows, const struct use *use)
{
	union tcmd_cell *cell = table_add(rows);

	cell[FUNCTION].text = table_text(rows, use->function);
	cell[WASTED].number = use->wasted.held;
	cell[ALLOCATED].number = use->allocated.held;
	cell[REQUESTED].number = use->requested.held;
	cell[TOTAL_ALLOCATED].number = use->allocated.total;
	cell[TOTAL_REQUESTED].number = use->requested.total;
	cell[PEAK_ALLOCATED].number = use->allocated.peak;
	cell[PEAK_REQUESTED].number = use->requested.peak;
	cell[PEAK_WASTED].number = use->wasted.peak;
}

static struct tcmd_error *account_all(const struct analysis_run *run)
{
	__attribute__((cleanup(ledger_deinit))) struct ledger ledger = {};
	cleanup_with(model_destroy) struct model *model = NULL;

	TRY(analysis_model(run, &(struct model_opts){}, &model));
	for (const struct model_event *event; (event = model_next(model));) {
		if (event->is_wanted && event->record->event)
			TRY(account(&ledger, event));
	}
	TRY(model_error(model));
	if (!ledger.uses.count)
		return tcmd_cursor_error(run->cursor) ?:
							error_new(
								NOT_FOUND,
								"the trace, or the chosen part, has no allocations; record with -e kmem");
	qsort(ledger.uses.items, ledger.uses.count, sizeof(*ledger.uses.items), most_waste_first);
	vec_for_each(use, &ledger.uses)
		add_row(run->result->tables, use);
	return catalog_error(tcmd_reader_catalog(tcmd_cursor_reader(run->cursor, 0)));
}

const struct analysis mem_analysis = {
	"mem",
	.tables = (const struct table_def *const[]){ &functions_table, NULL },
	.run = account_all,
};
