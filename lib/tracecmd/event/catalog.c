// SPDX-License-Identifier: MIT
#include "event/catalog.h"

#include <pthread.h>

#include "base/error.h"
#include "base/util.h"
#include "base/vec.h"
#include "event/btf/facts.h"
#include "event/btf/source.h"
#include "event/btf/subset.h"
#include "event/identities.h"
#include "event/printk.h"
#include "event/probe_origin.h"
#include "event/scan.h"
#include "event/symbols.h"
#include "event/user_symbols.h"
#include "private/parse.h"
#include "trace-dat/meta/lists.h"
#include "trace-dat/meta/modules.h"
#include "trace-dat/meta/options.h"

#define MAX_NAME_BYTES 255

struct catalog_lazy {
	pthread_mutex_t lock; /* held to load a table, and for the error */
	const struct symbol_table *symbols;
	const struct printk_table *printk;
	size_t printk_bytes; /* of the text of the last update */
	/* Other threads may still be using these. */
	VEC(const struct printk_table *) replaced_printk;
	struct user_symbols *user_symbols;
	struct identities *identities, *seen_identities;
	struct tcmd_error *error;
	char names[]; /* of the events */
};

/* A format starts with the lines "name: NAME" and "ID: N". */
static bool parse_head(const struct dat_format *format, struct scan *name_ret, uint32_t *id_ret)
{
	struct scan text = scan_of(format->text.data, format->text.size);

	if (format->text.size > EVENT_MAX_FORMAT_BYTES || !scan_take(&text, "name:"))
		return false;
	*name_ret = scan_trim(scan_until(&text, '\n'));
	return scan_left(*name_ret) && scan_left(*name_ret) <= MAX_NAME_BYTES &&
	       scan_take(&text, "ID:") && scan_decimal(&text, EVENT_MAX_ID, id_ret);
}

static void add_events(struct tcmd_catalog *catalog)
{
	const struct dat_meta *meta = catalog->meta;
	char *names = catalog->lazy->names;

	for (size_t i = 0; i < meta->format_count; i++) {
		const struct dat_format *format = &meta->formats[i];
		struct tcmd_event *event = &catalog->events[catalog->event_count];
		struct scan name;

		if (!parse_head(format, &name, &event->id)) {
			catalog->skipped_count++;
			continue;
		}
		event->index = (uint32_t)catalog->event_count++;
		event->name = memcpy(names, name.at, scan_left(name));
		event->name_length = (uint32_t)strlen(event->name);
		names += scan_left(name) + 1;
		event->system = format->system;
		event->role = event_role_of(event->system, event->name);
		event->format = format->text.data;
		event->format_bytes = format->text.size;
		event->catalog = catalog;
		if (!catalog->by_id[event->id])
			catalog->by_id[event->id] = event;
	}
}

static bool allocate(struct tcmd_catalog *catalog)
{
	const struct dat_meta *meta = catalog->meta;
	size_t name_bytes = 0;

	for (size_t i = 0; i < meta->format_count; i++) {
		struct scan name;
		uint32_t id;

		if (parse_head(&meta->formats[i], &name, &id)) {
			name_bytes += scan_left(name) + 1;
			catalog->id_limit = MAX(catalog->id_limit, (size_t)id + 1);
		}
	}
	catalog->lazy = calloc(1, sizeof(*catalog->lazy) + name_bytes);
	if (!catalog->lazy)
		return false;
	pthread_mutex_init(&catalog->lazy->lock, NULL);
	catalog->events = calloc(meta->format_count + 1, sizeof(*catalog->events));
	catalog->by_id = calloc(catalog->id_limit + 1, sizeof(const struct tcmd_event *));
	catalog->btf = btf_source_create(meta);
	return catalog->events && catalog->by_id && catalog->btf;
}

/* It is a u16 at the start of the payload, except in the earliest kernels. */
static struct tcmd_field find_type_field(const struct tcmd_catalog *catalog)
{
	const struct tcmd_field *declared =
		catalog->event_count ? tcmd_event_find_field(catalog->events, "common_type") : NULL;
	uint8_t bytes = declared && !declared->offset && declared->size == 1 ? 1 : 2;

	return (struct tcmd_field){
		.size = bytes,
		.element_bytes = bytes,
		.flags = FIELD_COMMON | (catalog->swapped ? FIELD_SWAPPED : 0),
		.type = TCMD_TYPE_UNSIGNED,
		.name = "common_type",
		.c_type = "unsigned short",
		.element_type = "unsigned short",
	};
}

struct tcmd_error *catalog_create(const struct dat_meta *meta, struct tcmd_catalog **ret)
{
	if (meta->format_count > CATALOG_MAX_EVENTS)
		return error_new(LIMIT, "%zu event formats are more than the limit of %u",
				 meta->format_count, CATALOG_MAX_EVENTS);

	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = calloc(1, sizeof(*catalog));

	if (!catalog)
		return error_nomem();
	catalog->meta = meta;
	catalog->big_endian = meta->big_endian;
	catalog->swapped = meta->big_endian != HOST_BIG_ENDIAN;
	catalog->long_bytes = meta->long_bytes == 4 ? 4 : 8;
	if (!allocate(catalog))
		return error_nomem();
	add_events(catalog);
	catalog->type_field = find_type_field(catalog);
	*ret = take_ptr(catalog);
	return NULL;
}

static void lazy_destroy(struct catalog_lazy *lazy)
{
	if (!lazy)
		return;
	if (lazy->symbols != symbols_empty())
		symbols_destroy((struct symbol_table *)lazy->symbols);
	if (lazy->printk != printk_empty())
		printk_destroy((struct printk_table *)lazy->printk);
	vec_for_each(table, &lazy->replaced_printk)
		printk_destroy((struct printk_table *)*table);
	vec_deinit(&lazy->replaced_printk);
	user_symbols_destroy(lazy->user_symbols);
	identities_destroy(lazy->identities);
	identities_destroy(lazy->seen_identities);
	tcmd_error_destroy(lazy->error);
	pthread_mutex_destroy(&lazy->lock);
	free(lazy);
}

void catalog_destroy(struct tcmd_catalog *catalog)
{
	if (!catalog)
		return;
	for (size_t i = 0; i < catalog->event_count; i++)
		event_layout_release(catalog->events[i].layout);
	btf_source_destroy(catalog->btf);
	lazy_destroy(catalog->lazy);
	free(catalog->by_id);
	free(catalog->events);
	free(catalog);
}

/* With the lock held. */
static void note_error(const struct tcmd_catalog *catalog, struct tcmd_error *err)
{
	catalog->lazy->error = error_first(catalog->lazy->error, err);
}

static const struct symbol_table *load_symbols(const struct tcmd_catalog *catalog)
{
	struct dat_span text;
	struct tcmd_error *err = dat_meta_text(catalog->meta, DAT_TEXT_KALLSYMS, &text);
	struct symbol_table *table = err ? NULL : symbols_create(text.data, text.size);

	if (table && !symbols_update_modules(table, catalog->meta))
		symbols_destroy(take_ptr(table));
	if (!table)
		note_error(catalog, err ?: error_nomem());
	return table ?: symbols_empty();
}

static const struct printk_table *load_printk(const struct tcmd_catalog *catalog)
{
	struct dat_span text;
	struct tcmd_error *err = dat_meta_text(catalog->meta, DAT_TEXT_PRINTK, &text);
	const struct printk_table *table = err ? NULL : printk_create(text.data, text.size);

	if (!table)
		note_error(catalog, err ?: error_nomem());
	return table ?: printk_empty();
}

static struct user_symbols *load_user_symbols(const struct tcmd_catalog *catalog)
{
	struct user_symbols *table = user_symbols_create(catalog->meta);

	if (!table)
		note_error(catalog, error_nomem());
	return table;
}

static struct identities *load_identities(const struct tcmd_catalog *catalog)
{
	struct identities *table = identities_create();

	note_error(catalog, table ? identities_load(table, catalog->meta) : error_nomem());
	return table;
}

#define LOAD_ONCE(catalog, member, load)                                                          \
	({                                                                                        \
		struct catalog_lazy *lazy = (catalog)->lazy;                                      \
                                                                                                  \
		if (unlikely(!__atomic_load_n(&lazy->member, __ATOMIC_ACQUIRE))) {                \
			pthread_mutex_lock(&lazy->lock);                                          \
			if (!lazy->member)                                                        \
				__atomic_store_n(&lazy->member, load(catalog), __ATOMIC_RELEASE); \
			pthread_mutex_unlock(&lazy->lock);                                        \
		}                                                                                 \
		__atomic_load_n(&lazy->member, __ATOMIC_ACQUIRE);                                 \
	})

const struct symbol_table *catalog_symbols(const struct tcmd_catalog *catalog)
{
	return LOAD_ONCE(catalog, symbols, load_symbols);
}

const struct printk_table *catalog_printk(const struct tcmd_catalog *catalog)
{
	return LOAD_ONCE(catalog, printk, load_printk);
}

struct user_symbols *catalog_user_symbols(const struct tcmd_catalog *catalog)
{
	return LOAD_ONCE(catalog, user_symbols, load_user_symbols);
}

struct identities *catalog_identities(const struct tcmd_catalog *catalog)
{
	return LOAD_ONCE(catalog, identities, load_identities);
}

struct identities *catalog_seen_identities(const struct tcmd_catalog *catalog,
					   struct tcmd_error *(*fill)(const void *context,
								      struct identities *table),
					   const void *context)
{
	struct catalog_lazy *lazy = catalog->lazy;
	struct identities *table = __atomic_load_n(&lazy->seen_identities, __ATOMIC_ACQUIRE);

	if (likely(table))
		return table;
	pthread_mutex_lock(&lazy->lock);
	if (!(table = lazy->seen_identities)) {
		table = identities_create();
		note_error(catalog, table ? fill(context, table) : error_nomem());
		__atomic_store_n(&lazy->seen_identities, table, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&lazy->lock);
	return table;
}

static struct tcmd_error *update_printk(const struct tcmd_catalog *catalog,
					const struct dat_meta *later)
{
	struct catalog_lazy *lazy = catalog->lazy;
	struct dat_span first, text;

	TRY(dat_meta_text(catalog->meta, DAT_TEXT_PRINTK, &first));
	TRY(dat_meta_text(later, DAT_TEXT_PRINTK, &text));
	/* The kernel only ever adds to them. */
	if (text.size <= MAX(first.size, lazy->printk_bytes))
		return NULL;

	const struct printk_table *old = catalog_printk(catalog);
	struct printk_table *table = printk_create(text.data, text.size);

	if (!table || (old != printk_empty() && !vec_push(&lazy->replaced_printk, old))) {
		printk_destroy(table);
		return error_nomem();
	}
	lazy->printk_bytes = text.size;
	__atomic_store_n(&lazy->printk, table, __ATOMIC_RELEASE);
	return NULL;
}

struct tcmd_error *catalog_update(const struct tcmd_catalog *catalog, const struct dat_meta *later)
{
	if (dat_meta_blob(later, DAT_MODULES_TAG) && catalog_symbols(catalog) != symbols_empty() &&
	    !symbols_update_modules((struct symbol_table *)catalog_symbols(catalog), later))
		return error_nomem();
	if (identities_are_live(catalog_identities(catalog)))
		TRY(identities_load(catalog_identities(catalog), later));
	return update_printk(catalog, later);
}

static bool have_same_options(const struct dat_meta *a, const struct dat_meta *b)
{
	const struct dat_option *first = dat_meta_option(a, DAT_OPT_UNAME),
				*second = dat_meta_option(b, DAT_OPT_UNAME);
	static const uint16_t particular[] = { DAT_OPT_PROCMAPS, DAT_OPT_GUEST,
					       DAT_OPT_LAST_BOOT_INFO };

	for (size_t i = 0; i < ARRAY_SIZE(particular); i++) {
		if (dat_meta_option(a, particular[i]) || dat_meta_option(b, particular[i]))
			return false;
	}
	return first && second ? dat_span_equal(first->data, second->data) : first == second;
}

bool catalog_decodes_alike(const struct tcmd_catalog *catalog, const struct tcmd_catalog *other)
{
	static const char *const tags[] = { FACTS_BLOB_TAG, LATE_BTF_TAG,     USER_SYMBOLS_TAG,
					    USER_FILES_TAG, PROBE_ORIGIN_TAG, DAT_MODULES_TAG };
	const struct dat_meta *a = catalog->meta, *b = other->meta;
	bool is_alike = a->big_endian == b->big_endian && a->long_bytes == b->long_bytes &&
			a->user_long_bytes == b->user_long_bytes && a->cpu_count == b->cpu_count &&
			a->format_count == b->format_count && have_same_options(a, b);

	/* A process holds equal formats and blobs once. */
	for (size_t i = 0; is_alike && i < a->format_count; i++)
		is_alike = a->formats[i].text.data == b->formats[i].text.data &&
			   a->formats[i].system == b->formats[i].system;
	for (size_t i = 0; is_alike && i < ARRAY_SIZE(tags); i++) {
		const struct dat_span *first = dat_meta_blob(a, tags[i]),
				      *second = dat_meta_blob(b, tags[i]);

		is_alike = (first ? first->data : NULL) == (second ? second->data : NULL);
	}
	/* So too with texts, which are then compared without being unpacked. */
	for (enum dat_text_id id = 0; is_alike && id < DAT_TEXT_COUNT; id++)
		is_alike = id == DAT_TEXT_CMDLINES || a->texts[id] == b->texts[id];
	return is_alike;
}

struct tcmd_error *catalog_error(const struct tcmd_catalog *catalog)
{
	pthread_mutex_lock(&catalog->lazy->lock);

	struct tcmd_error *err = tcmd_error_copy(catalog->lazy->error);

	pthread_mutex_unlock(&catalog->lazy->lock);
	return err ?: btf_source_error(catalog->btf);
}

const struct tcmd_event *catalog_event_by_name(const struct tcmd_catalog *catalog,
					       const char *system, const char *name)
{
	for (size_t i = 0; i < catalog->event_count; i++) {
		const struct tcmd_event *event = &catalog->events[i];

		if (str_equal(event->name, name) && (!system || str_equal(event->system, system)))
			return event;
	}
	return NULL;
}

struct tcmd_error *tcmd_catalog_find_event(const struct tcmd_catalog *catalog, const char *name,
					   const struct tcmd_event **ret)
{
	const char *separator = strpbrk(name, ":/");
	cleanup_free char *system = separator ? strndup(name, (size_t)(separator - name)) : NULL;
	struct tcmd_nearest nearest = { .wanted = separator ? separator + 1 : name };

	if (separator && !system)
		return error_nomem();
	*ret = catalog_event_by_name(catalog, system, nearest.wanted);
	if (*ret)
		return NULL;
	for (size_t i = 0; i < catalog->event_count; i++)
		tcmd_nearest_offer(&nearest, catalog->events[i].name);
	return error_new(NOT_FOUND, "the trace has no event '%s'%s", name,
			 tcmd_nearest_hint(&nearest));
}

size_t tcmd_catalog_event_count(const struct tcmd_catalog *catalog)
{
	return catalog->event_count;
}

const struct tcmd_event *tcmd_catalog_event(const struct tcmd_catalog *catalog, size_t index)
{
	return index < catalog->event_count ? &catalog->events[index] : NULL;
}

const struct tcmd_event *tcmd_catalog_record_event(const struct tcmd_catalog *catalog,
						   const void *data, size_t size)
{
	return catalog_record_event(catalog, data, size);
}

const char *tcmd_catalog_symbol(const struct tcmd_catalog *catalog, uint64_t address,
				size_t *ret_length, uint64_t *ret_offset)
{
	struct symbol symbol;

	if (!symbols_find(catalog_symbols(catalog), address, &symbol))
		return NULL;
	*ret_length = symbol.name_length;
	if (ret_offset)
		*ret_offset = address - symbol.address;
	return symbol.name;
}

const char *catalog_record_symbol(const struct tcmd_record *record, uint64_t address,
				  size_t *ret_length)
{
	struct symbol symbol;

	if (!symbols_find_at(catalog_symbols(record->event->catalog), address, record->raw_ts,
			     &symbol))
		return NULL;
	*ret_length = symbol.name_length;
	return symbol.name;
}

const char *tcmd_catalog_user_symbol(const struct tcmd_catalog *catalog, uint32_t tgid,
				     uint64_t address, uint64_t *ret_offset)
{
	return user_symbols_find(catalog_user_symbols(catalog), tgid, address, ret_offset);
}

unsigned int tcmd_catalog_long_bytes(const struct tcmd_catalog *catalog)
{
	return catalog->long_bytes;
}
