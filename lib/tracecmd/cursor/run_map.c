// SPDX-License-Identifier: MIT
#include "cursor/run_map.h"

#define RECENT_PIDS 64
#define LEAST_RECORD_BYTES 8

struct mapper {
	const struct tcmd_catalog *catalog;
	struct run_map *map;
	size_t last_break; /* its position among the steps */
	const uint8_t *before_break,
		*end; /* the ends of the record before it, and of the last one */
	int32_t named[RECENT_PIDS]; /* by records of this chunk so far; pid 0 always has a name */
};

void run_map_prepare(struct run_map *map, const struct scope *scope)
{
	map->traits.len = 0;
	buf_add(&map->traits, scope->traits, scope->catalog->id_limit);
}

/* The merging thread must see such a record, to learn the name at the right moment. */
static __attribute__((noinline)) bool may_teach(struct mapper *mapper, uint16_t id,
						const uint8_t *data, uint32_t size)
{
	const struct event_layout *layout = event_layout(mapper->catalog->by_id[id]);
	bool is_new = false;

	for (unsigned int i = 0; i < layout->task_count; i++) {
		int32_t pid = (int32_t)field_number(layout->tasks[i].pid, data, size);
		int32_t *named = &mapper->named[(uint32_t)pid % RECENT_PIDS];

		if (!pid || *named == pid || !field_fits(layout->tasks[i].comm, size))
			continue;
		*named = pid;
		is_new = true;
	}
	return is_new;
}

static inline void add_break(struct mapper *mapper, uint32_t *step, const uint8_t *before,
			     const struct dat_record *record)
{
	uint32_t *steps = (void *)mapper->map->steps.data;

	steps[mapper->last_break] =
		RUN_STEP_BREAK | (uint32_t)(record->data - mapper->before_break);
	*step = RUN_STEP_BREAK;
	mapper->last_break = (size_t)(step - steps);
	mapper->before_break = before;
}

/* The byte order is a constant here. Return: the end of the steps. */
static inline uint32_t *map_page(struct mapper *mapper, struct dat_page page, bool big_endian,
				 uint32_t *step)
{
	const uint8_t *all_traits = (const uint8_t *)mapper->map->traits.data;
	const size_t id_limit = mapper->map->traits.len;
	struct dat_record record;

	page.big_endian = big_endian;
	if (!dat_page_next(&page, &record))
		return step;
	for (add_break(mapper, step++, mapper->end, &record);; step++) {
		const struct dat_page before = page;
		const int32_t pid = dat_record_pid(&record, big_endian);

		if (!dat_page_next(&page, &record)) {
			mapper->end = before.next;
			return step;
		}

		unsigned int traits =
			run_admits(&record, pid, all_traits, id_limit, TRAIT_IN_RUNS, big_endian);
		uint64_t rise = record.ts - before.ts;
		size_t words = (size_t)(page.next - before.next) / 4;

		if (!traits || rise >= RUN_STEP_BREAK >> RUN_STEP_WORD_BITS ||
		    words > RUN_STEP_WORD_MASK || (page.next - before.next) % 4 ||
		    (traits & TRAIT_TEACHES &&
		     may_teach(mapper, dat_record_event_id(&record, big_endian), record.data,
			       record.size)))
			add_break(mapper, step, before.next, &record);
		else
			*step = (uint32_t)(rise << RUN_STEP_WORD_BITS | words);
	}
}

__attribute__((flatten)) const uint32_t *run_map_fill(struct run_map *map,
						      const struct tcmd_catalog *catalog,
						      const struct dat_pages *pages)
{
	const size_t most_steps = pages->format.page_bytes / LEAST_RECORD_BYTES + 1;
	struct mapper mapper = { catalog, map, .before_break = pages->data, .end = pages->data };
	uint32_t *end = NULL;

	map->steps.len = 0;
	for (size_t at = 0; at < pages->size; at += pages->format.page_bytes) {
		uint32_t *step = (void *)buf_reserve(&map->steps, most_steps * sizeof(*step));
		struct dat_page page;

		if (!step)
			return NULL;
		dat_page_open(&page, &pages->format, (const char *)pages->data + at);
		end = page.big_endian ? map_page(&mapper, page, true, step) :
					map_page(&mapper, page, false, step);
		*end = RUN_STEP_BREAK;
		buf_commit(&map->steps, (char *)end);
	}
	return end ? (const void *)map->steps.data : NULL;
}
