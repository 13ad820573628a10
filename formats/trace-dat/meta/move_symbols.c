// SPDX-License-Identifier: MIT
#include "trace-dat/meta/move_symbols.h"

#include <stdio.h>

#include <inttypes.h>

#include "base/buf.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "base/util.h"
#include "base/vec.h"
#include "trace-dat/meta/lists.h"
#include "trace-dat/page/codec.h"

/* A module that was loaded again has a place for each time. Those past this many get no names. */
#define MAX_PLACES_PER_MODULE 8

/* Where the earlier boot had a module. */
struct place {
	struct dat_span name;
	uint64_t base, end;
	bool shared; /* by several modules in turn, so that an address there could be any one's */
	const struct dat_meta *source; /* of its symbols; NULL if nothing has them */
	uint64_t source_base;
	struct place *next; /* of the same name */
};

struct mover {
	uint64_t kernel_base;
	VEC(struct place) places; /* by base */
	struct map by_name;
	struct buf kallsyms, printk, modules;
};

/* A line of /proc/modules: "NAME SIZE USERS DEPENDENTS STATE 0xBASE". */
struct module {
	struct dat_span name, before_base;
	uint64_t size, base;
};

static void mover_deinit(struct mover *mover)
{
	vec_deinit(&mover->places);
	map_deinit(&mover->by_name);
	buf_deinit(&mover->kallsyms);
	buf_deinit(&mover->printk);
	buf_deinit(&mover->modules);
}
#define cleanup_mover __attribute__((cleanup(mover_deinit)))

static bool next_line(const char **text, struct dat_span *ret)
{
	*ret = (struct dat_span){ *text, strcspn(*text, "\n") };
	*text += ret->size + ((*text)[ret->size] == '\n');
	return *text != ret->data;
}

/* Return: the address that @line starts with, or 0. @line becomes what follows it. */
static uint64_t take_address(struct dat_span *line)
{
	size_t digits = strspn(line->data, "0123456789abcdefx");
	uint64_t address = digits ? strtoull(line->data, NULL, 16) : 0;

	*line = (struct dat_span){ line->data + digits, line->size - digits };
	return address;
}

static bool parse_module(struct dat_span line, struct module *ret)
{
	const char *space = memchr(line.data, ' ', line.size);
	const char *base = memmem(line.data, line.size, " 0x", 3);

	if (!base)
		return false;
	*ret = (struct module){ .name = { line.data, (size_t)(space - line.data) },
				.before_base = { line.data, (size_t)(base - line.data) },
				.size = strtoull(space, NULL, 10),
				.base = strtoull(base, NULL, 16) };
	return ret->base;
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return (a->base > b->base) - (a->base < b->base);
}

static struct place *places_of(const struct mover *mover, struct dat_span name)
{
	const struct map_entry *entry = map_find(&mover->by_name, dat_sum(name.data, name.size));

	return entry ? entry->ptr : NULL;
}

/* Leaves one place for each base, which ends where the next begins. */
static void sort_places(struct mover *mover)
{
	struct place *places = mover->places.items;
	size_t kept = 0;

	if (!places)
		return;
	qsort(places, mover->places.count, sizeof(*places), compare_places);
	vec_for_each(place, &mover->places) {
		struct place *last = kept ? &places[kept - 1] : NULL;

		if (last && last->base == place->base) {
			last->shared |= !dat_span_equal(last->name, place->name);
			continue;
		}
		if (last)
			last->end = place->base;
		places[kept++] = *place;
	}
	mover->places.count = kept;
}

static struct tcmd_error *index_place(struct mover *mover, struct place *place)
{
	struct map_entry *entry =
		map_put(&mover->by_name, dat_sum(place->name.data, place->name.size));
	size_t count = 0;

	if (!entry)
		return error_nomem();
	for (const struct place *other = entry->ptr; other; other = other->next)
		count++;
	if (count < MAX_PLACES_PER_MODULE) {
		place->next = entry->ptr;
		entry->ptr = place;
	}
	return NULL;
}

static struct tcmd_error *parse_info(struct mover *mover, const char *info)
{
	for (struct dat_span line; next_line(&info, &line);) {
		struct place place = { .base = take_address(&line), .end = UINT64_MAX };

		if (!place.base || *line.data != '\t')
			continue;
		place.name = (struct dat_span){ line.data + 1, line.size - 1 };
		if (str_has_prefix(place.name.data, DAT_BOOT_KERNEL))
			mover->kernel_base = place.base;
		else if (!vec_push(&mover->places, place))
			return error_nomem();
	}
	sort_places(mover);
	vec_for_each(place, &mover->places)
		if (!place->shared)
			TRY(index_place(mover, place));
	return NULL;
}

bool dat_symbol_address(const char *kallsyms, const char *name, uint64_t *ret)
{
	char ending[64];

	snprintf(ending, sizeof(ending), " %s\n", name);

	const char *line = strstr(kallsyms, ending);

	while (line && line > kallsyms && line[-1] != '\n')
		line--;
	*ret = line ? strtoull(line, NULL, 16) : 0;
	return line;
}

uint64_t dat_meta_kernel_base(const struct dat_meta *meta)
{
	struct dat_span text;
	cleanup_error struct tcmd_error *err = dat_meta_text(meta, DAT_TEXT_KALLSYMS, &text);
	uint64_t base;

	return !err && dat_symbol_address(text.data, "_text", &base) ? base : 0;
}

bool dat_meta_matches_boot(const struct dat_meta *meta, const char *info)
{
	cleanup_mover struct mover mover = {};
	struct dat_span text, line;
	struct module module;
	cleanup_error struct tcmd_error *err =
		parse_info(&mover, info) ?: dat_meta_text(meta, DAT_TEXT_MODULES, &text);

	if (err || mover.kernel_base != dat_meta_kernel_base(meta))
		return false;
	while (next_line(&text.data, &line)) {
		/* The kernel has room to list only so many modules, so one may be missing. */
		const struct place *place =
			parse_module(line, &module) ? places_of(&mover, module.name) : NULL;

		while (place && place->next && place->base != module.base)
			place = place->next;
		if (place && place->base != module.base)
			return false;
	}
	return true;
}

/* Makes @source the source of each module that it has and that has none yet. */
static struct tcmd_error *move_modules(struct mover *mover, const struct dat_meta *source)
{
	struct dat_span text, line;
	struct module module;

	TRY(dat_meta_text(source, DAT_TEXT_MODULES, &text));
	while (next_line(&text.data, &line)) {
		struct place *place =
			parse_module(line, &module) ? places_of(mover, module.name) : NULL;

		for (; place && !place->source; place = place->next) {
			place->source = source;
			place->source_base = module.base;
			place->end = place->base + MIN(place->end - place->base, module.size);
			buf_add(&mover->modules, module.before_base.data, module.before_base.size);
			buf_printf(&mover->modules, " 0x%" PRIx64 "\n", place->base);
		}
	}
	return NULL;
}

static void add_line(struct buf *out, const char *prefix, uint64_t address, struct dat_span rest)
{
	buf_printf(out, "%s%08" PRIx64, prefix, address);
	buf_add(out, rest.data, rest.size);
	buf_add_char(out, '\n');
}

/* @rest is " TYPE NAME\t[MODULE]". A module's data lies apart from its code, and moves apart. */
static void move_module_symbol(struct mover *mover, const struct dat_meta *source, uint64_t address,
			       struct dat_span rest, const char *tab)
{
	struct dat_span name = { tab + 2, strcspn(tab + 2, "]\n") };

	for (struct place *place = places_of(mover, name); place; place = place->next) {
		uint64_t offset = address - place->source_base;

		if (place->source == source && strchr("tTwW", rest.data[1]) &&
		    offset < place->end - place->base)
			add_line(&mover->kallsyms, "", place->base + offset, rest);
	}
}

/* The kernel's image moves as one piece. Of printk formats, only those in it can be placed. */
static struct tcmd_error *move_symbols(struct mover *mover, const struct dat_meta *source,
				       bool with_kernel)
{
	uint64_t start = with_kernel && mover->kernel_base ? dat_meta_kernel_base(source) : 0;
	uint64_t end = 0;
	struct dat_span text, line;

	TRY(move_modules(mover, source));
	TRY(dat_meta_text(source, DAT_TEXT_KALLSYMS, &text));
	while (next_line(&text.data, &line)) {
		uint64_t address = take_address(&line);
		const char *tab = memmem(line.data, line.size, "\t[", 2);

		if (tab) {
			move_module_symbol(mover, source, address, line, tab);
		} else if (start && address >= start) {
			add_line(&mover->kallsyms, "", address - start + mover->kernel_base, line);
			end = MAX(end, address);
		}
	}
	TRY(dat_meta_text(source, DAT_TEXT_PRINTK, &text));
	while (start && next_line(&text.data, &line)) {
		uint64_t address = take_address(&line);

		if (address >= start && address <= end)
			add_line(&mover->printk, "0x", address - start + mover->kernel_base, line);
	}
	return NULL;
}

static struct tcmd_error *store(struct dat_meta *meta, enum dat_text_id id, struct buf *text)
{
	return buf_error(text) ?: dat_meta_set_text(meta, id, buf_str(text), text->len);
}

struct tcmd_error *dat_meta_move_symbols(struct dat_meta *meta, const char *info,
					 const struct dat_meta *saved)
{
	cleanup_mover struct mover mover = {};

	TRY(parse_info(&mover, info));
	if (saved)
		TRY(move_symbols(&mover, saved, true));
	TRY(move_symbols(&mover, meta, !saved));
	TRY(store(meta, DAT_TEXT_KALLSYMS, &mover.kallsyms));
	TRY(store(meta, DAT_TEXT_MODULES, &mover.modules));
	if (!saved)
		return store(meta, DAT_TEXT_PRINTK, &mover.printk);
	dat_meta_share_text(meta, DAT_TEXT_PRINTK, saved);
	return NULL;
}
