// SPDX-License-Identifier: MIT
#include "analyze/top/counts.h"

#include "event/event.h"

void counts_init(struct counts *counts, const struct query *query)
{
	size_t words = 1 + query->key_count + 1 + query->sum_count;

	*counts = (struct counts){ query, .first_ts = UNKNOWN_NUMBER, .last_ts = UNKNOWN_NUMBER };
	counts->groups.key_words = 1 + query->key_count;
	counts->groups.groups.object_bytes =
		words * sizeof(uint64_t) + (query->drawn ? sizeof(struct spread) : 0);
}

void counts_deinit(struct counts *counts)
{
	void *group;

	if (counts->query && counts->query->drawn) {
		group_by_for_each(group, &counts->groups) {
			distribution_deinit(&spread_of(counts->query, group)->negative);
			distribution_deinit(&spread_of(counts->query, group)->rest);
		}
	}
	group_by_deinit(&counts->groups);
	interned_deinit(&counts->texts);
}

/* Text that memory ran out for is KEY_TEXT with a word of 0. */
static enum key_type read_key(struct counts *counts, const struct filter_program *program,
			      struct bound_value value, const struct tcmd_record *record,
			      uint64_t *ret)
{
	const struct filter_op *op = &program->ops.items[value.op];

	if (value.type == OPERAND_ABSENT) {
		*ret = 0;
		return KEY_UNKNOWN;
	}
	if (value.type != OPERAND_TEXT) {
		*ret = (uint64_t)filter_run(program, value.op, record);
		return value.type == OPERAND_SIGNED && *ret >> 63 ? KEY_NEGATIVE : KEY_NUMBER;
	}

	struct field_span text = filter_run_text(program, op, record);

	if (op->code == OP_ADDRESS_TEXT && !text.length) {
		*ret = field_unsigned(op->field, record->data, record->size);
		return KEY_ADDRESS;
	}
	*ret = (uintptr_t)intern(&counts->texts, text.data, strnlen(text.data, text.length));
	return KEY_TEXT;
}

static void add_to_sum(int64_t *sum, int64_t value, bool is_unsigned)
{
	if (*sum == SUM_OVERFLOWED || (is_unsigned && value < 0) ||
	    __builtin_add_overflow(*sum == UNKNOWN_INTEGER ? 0 : *sum, value, sum) ||
	    *sum == UNKNOWN_INTEGER)
		*sum = SUM_OVERFLOWED;
}

static bool add_values(const struct query *query, void *group, const struct filter_program *program,
		       const struct bound_value *values, const struct tcmd_record *record)
{
	struct group_sums *sums = sums_of(query, group);

	for (size_t i = 0; i < query->sum_count; i++, values++) {
		if (!sums->count)
			sums->sums[i] = UNKNOWN_INTEGER;
		if (values->type != OPERAND_ABSENT)
			add_to_sum(&sums->sums[i], filter_run(program, values->op, record),
				   values->type == OPERAND_UNSIGNED);
	}
	sums->count++;
	if (!query->drawn || values->type == OPERAND_ABSENT)
		return true;

	struct spread *spread = spread_of(query, group);
	uint64_t value = (uint64_t)filter_run(program, values->op, record);

	return values->type == OPERAND_SIGNED && value >> 63 ?
		       distribution_add(&spread->negative, 0 - value) :
		       distribution_add(&spread->rest, value);
}

__attribute__((flatten)) bool counts_add(struct counts *counts, const struct bound_query *bound,
					 const struct tcmd_record *record, uint32_t task_group)
{
	const struct query *query = counts->query;
	const struct bound_value *values = bound->values + record->event->index * query->term_count;
	struct group_key key;

	key.types = 0;
	for (size_t i = 0; i < query->key_count; i++) {
		enum key_type type = query->terms[i].kind == TERM_TASK ? KEY_NUMBER : KEY_TEXT;

		if (query->terms[i].kind == TERM_TASK)
			key.words[i] = task_group;
		else if (query->terms[i].kind == TERM_EVENT)
			key.words[i] = (uintptr_t)bound->event_names[record->event->index];
		else
			type = read_key(counts, &bound->program, values[i], record, &key.words[i]);
		if (type == KEY_TEXT && !key.words[i])
			return false;
		key.types |= (uint64_t)type << i * KEY_TYPE_BITS;
	}
	if (!counts->events++)
		counts->first_ts = record->ts;
	counts->last_ts = record->ts;

	if (!counts->last_group || !group_has_key(&counts->groups, counts->last_group, &key))
		counts->last_group = group_by_get(&counts->groups, &key);
	return counts->last_group && add_values(query, counts->last_group, &bound->program,
						values + query->key_count, record);
}
