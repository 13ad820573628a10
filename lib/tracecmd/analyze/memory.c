// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <xxhash.h>

#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"
#include "event/catalog.h"
#include "private/cursor.h"
#include "private/memory.h"

/* The fields of a kmem event. One that frees has only the pointer. */
struct kmem_fields {
	const struct tcmd_field *pointer, *call_site, *requested, *allocated;
};

struct block {
	size_t use;
	uint64_t requested, allocated;
};

struct ledger {
	VEC(struct tcmd_memory_use) uses;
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
		free((char *)use->function);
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
		struct tcmd_memory_use *use = vec_add(&ledger->uses);

		if (!use || !(use->function = buf_take(&ledger->name)))
			return error_nomem();
		entry->value = ledger->uses.count;
	}
	*ret = (size_t)entry->value - 1;
	return NULL;
}

static void hold(struct tcmd_memory_bytes *bytes, uint64_t more)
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
	struct tcmd_memory_use *use = &ledger->uses.items[block->use];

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

	struct tcmd_memory_use *use = &ledger->uses.items[block->use];
	struct map_entry *entry = map_put(&ledger->blocks, address);

	if (!entry)
		return error_nomem();
	hold(&use->allocated, block->allocated);
	hold(&use->requested, block->requested);
	hold(&use->wasted, block->allocated - block->requested);
	entry->ptr = take_ptr(block);
	return NULL;
}

static struct tcmd_error *account(struct ledger *ledger, const struct tcmd_record *record)
{
	const struct kmem_fields *fields = fields_of(ledger, record->event);

	if (!fields)
		return error_nomem();
	if (!fields->pointer)
		return NULL;

	uint64_t address = field_unsigned(fields->pointer, record->data, record->size);

	/* An address that is handed out again was freed, even if that went unrecorded. */
	release(ledger, address);
	if (address && fields->call_site && fields->requested && fields->allocated)
		return allocate(ledger, record, fields, address);
	return NULL;
}

static int most_waste_first(const void *first, const void *second)
{
	const struct tcmd_memory_use *a = first, *b = second;

	if (a->wasted.held != b->wasted.held)
		return a->wasted.held > b->wasted.held ? -1 : 1;
	return strcmp(a->function, b->function);
}

struct tcmd_error *tcmd_memory_by_function(struct tcmd_cursor *cursor,
					   void (*visit)(void *context,
							 const struct tcmd_memory_use *use),
					   void *context)
{
	__attribute__((cleanup(ledger_deinit))) struct ledger ledger = {};

	for (const struct tcmd_record *record; (record = tcmd_cursor_next(cursor));) {
		if (record->event)
			TRY(account(&ledger, record));
	}
	if (!ledger.uses.count)
		return tcmd_cursor_error(cursor) ?:
						   error_new(NOT_FOUND,
							     "the trace has no allocations; record with -e kmem");
	qsort(ledger.uses.items, ledger.uses.count, sizeof(*ledger.uses.items), most_waste_first);
	vec_for_each(use, &ledger.uses)
		visit(context, use);
	return tcmd_cursor_error(cursor) ?:
		       catalog_error(tcmd_reader_catalog(tcmd_cursor_reader(cursor, 0)));
}
