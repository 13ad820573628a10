// SPDX-License-Identifier: MIT
/* The iterators: a heap merge of the CPUs, with followers and filters. */
#include "compat/input.h"

/* An iteration that has come this far is worth a thread that unpacks ahead. */
#define BLOCKS_BEFORE_THREAD 8

typedef int iterate_fn(struct tracecmd_input *, struct tep_record *, int, void *);

struct iterate_request {
	struct tracecmd_input **inputs;
	int input_count;
	const cpu_set_t *cpus;
	int cpus_bytes;
	iterate_fn *callback;
	void *data;
	bool backwards;
};

struct source {
	struct cpu_position *position;
	int cpu_number; /* as the callback sees it */
	/* A callback may move the position, so its record's block is held apart from it. */
	struct block *held;
};

/* Going backwards, both members are inverted, so the least is always next. */
struct head {
	uint64_t ts;
	size_t source;
};

struct iteration {
	const struct iterate_request *request;
	VEC(struct source) sources;
	struct head *heap;
	size_t heap_count;
	size_t blocks;
	struct read_ahead ahead;
};

static inline bool precedes(struct head a, struct head b)
{
	return a.ts < b.ts || (a.ts == b.ts && a.source < b.source);
}

static inline void sift_down(struct head *heap, size_t count, size_t at, struct head head)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], head))
			break;
		heap[at] = heap[child];
	}
	heap[at] = head;
}

static inline const struct block_entry *peek(struct cpu_position *position, bool backwards)
{
	return backwards ? cpu_position_peek_back(position) : cpu_position_peek(position);
}

static inline bool find_head(struct cpu_position *position, size_t source, bool backwards,
			     struct head *ret)
{
	const struct block_entry *entry = peek(position, backwards);

	if (!entry)
		return false;

	uint64_t ts = cpu_position_time(position, entry);

	*ret = backwards ? (struct head){ ~ts, ~source } : (struct head){ ts, source };
	return true;
}

static void build_heap(struct iteration *it)
{
	it->heap_count = 0;
	for (size_t i = 0; i < it->sources.count; i++)
		it->heap_count += find_head(it->sources.items[i].position, i,
					    it->request->backwards, &it->heap[it->heap_count]);
	for (size_t i = it->heap_count / 2; i--;)
		sift_down(it->heap, it->heap_count, i, it->heap[i]);
}

/* Without a thread the iteration is only slower, so failure here is not one. */
static void start_thread(struct iteration *it)
{
	cleanup_error struct tcmd_error *err = NULL;

	if (available_cpus() < 2)
		return;
	err = dat_codec_create(0, &it->ahead.codecs[0])		?:
		      dat_codec_create(0, &it->ahead.codecs[1]) ?:
		      pool_create(1, "tracecmd-read", &it->ahead.pool);
	for (int i = 0; !err && i < it->request->input_count; i++) {
		struct tracecmd_input *input = it->request->inputs[i];

		input->ahead = input->ahead ?: &it->ahead;
	}
}

static void iteration_deinit(struct iteration *it)
{
	for (int i = 0; it->ahead.pool && i < it->request->input_count; i++) {
		struct tracecmd_input *input = it->request->inputs[i];

		if (input->ahead != &it->ahead)
			continue;
		vec_for_each(position, &input->positions)
			cpu_position_cancel_prefetch(position);
		input->ahead = NULL;
	}
	if (it->ahead.pool)
		pool_destroy(it->ahead.pool);
	dat_codec_destroy(it->ahead.codecs[0]);
	dat_codec_destroy(it->ahead.codecs[1]);
	vec_for_each(source, &it->sources)
		block_release(source->held);
	vec_deinit(&it->sources);
	free(it->heap);
}

static bool add_sources(struct iteration *it)
{
	const struct iterate_request *request = it->request;
	int first_cpu = 0;

	for (int i = 0; i < request->input_count; i++) {
		struct tracecmd_input *input = request->inputs[i];

		vec_for_each(position, &input->positions) {
			uint32_t cpu = position->stream->cpu;

			if (request->cpus &&
			    !CPU_ISSET_S(cpu, (size_t)request->cpus_bytes, request->cpus))
				continue;
			if (!vec_push(&it->sources,
				      (struct source){ position, first_cpu + (int)cpu }))
				return false;
		}
		first_cpu += (int)input->file->meta->cpu_count;
	}
	it->heap = calloc(it->sources.count + 1, sizeof(*it->heap));
	return it->heap;
}

/* Call those that follow @followed, where NULL stands for losses. A callback may add more. */
static int call_followers(const struct source *source, const struct tcmd_event *followed,
			  const struct tcmd_event *event, struct tep_record *record)
{
	struct tracecmd_input *input = source->position->input;
	int result = 0;

	for (size_t i = 0; i < input->followers.count; i++) {
		struct follower follower = input->followers.items[i];

		if (follower.event == followed)
			result |= follower.callback(input, compat_tep_event(input->file, event),
						    record, source->cpu_number, follower.data);
	}
	return result;
}

static int deliver_with_extras(const struct iterate_request *request, const struct source *source,
			       struct tep_record *record)
{
	struct tracecmd_input *input = source->position->input;
	const struct tcmd_event *event =
		catalog_record_event(input->file->catalog, record->data, (size_t)record->size);
	int result = record->missed_events ? call_followers(source, NULL, event, record) : 0;

	if (result || !compat_filter_passes(source->position, record))
		return result;
	if (event)
		result = call_followers(source, event, event, record);
	if (result || !request->callback)
		return result;
	return request->callback(input, record, source->cpu_number, request->data);
}

static void hold_block(struct iteration *it, struct source *source)
{
	block_release(source->held);
	source->held = block_hold(source->position->block);
	if (++it->blocks == it->sources.count + BLOCKS_BEFORE_THREAD)
		start_thread(it);
}

static inline unsigned int count_moves(const struct iterate_request *request)
{
	unsigned int moves = 0;

	for (int i = 0; i < request->input_count; i++)
		moves += request->inputs[i]->moves;
	return moves;
}

static inline __attribute__((always_inline)) int merge(struct iteration *it, bool backwards)
{
	const struct iterate_request *request = it->request;
	unsigned int moves = count_moves(request);

	build_heap(it);
	while (it->heap_count) {
		size_t index = backwards ? ~it->heap[0].source : it->heap[0].source;
		struct source *source = &it->sources.items[index];
		struct cpu_position *position = source->position;
		struct tracecmd_input *input = position->input;
		struct tep_record record = cpu_position_record(
			position, &position->block->entries
					   .items[backwards ? --position->next : position->next++]);
		struct head head;

		if (unlikely(source->held != position->block))
			hold_block(it, source);
		input->file->last_read = backwards ? NULL : input;

		int result = input->followers.count || input->filter || !request->callback ?
				     deliver_with_extras(request, source, &record) :
				     request->callback(input, &record, source->cpu_number,
						       request->data);

		if (unlikely(result))
			return result;
		if (unlikely(moves != count_moves(request))) {
			moves = count_moves(request);
			build_heap(it);
			continue;
		}
		if (!find_head(position, index, backwards, &head))
			head = it->heap[--it->heap_count];
		sift_down(it->heap, it->heap_count, 0, head);
	}
	return 0;
}

static bool is_valid(const struct iterate_request *request)
{
	bool has_callback = request->callback;

	for (int i = 0; i < request->input_count; i++) {
		if (!request->inputs[i])
			return false;
		for (int earlier = 0; earlier < i; earlier++) {
			if (request->inputs[earlier] == request->inputs[i])
				return false;
		}
		has_callback |= request->inputs[i]->followers.count > 0;
	}
	return has_callback;
}

static int iterate(const struct iterate_request *request)
{
	struct iteration it = { .request = request };
	int result = -1;

	if (!is_valid(request)) {
		errno = EINVAL;
		return -1;
	}
	if (add_sources(&it))
		result = request->backwards ? merge(&it, true) : merge(&it, false);
	iteration_deinit(&it);
	for (int i = 0; !result && i < request->input_count; i++) {
		if (request->inputs[i]->damaged) {
			errno = EIO;
			result = -1;
		}
	}
	return result;
}

int tracecmd_iterate_events(struct tracecmd_input *handle, cpu_set_t *cpus, int cpu_size,
			    iterate_fn *callback, void *data)
{
	return iterate(&(struct iterate_request){ &handle, 1, cpus, cpu_size, callback, data });
}

int tracecmd_iterate_events_multi(struct tracecmd_input **handles, int count, iterate_fn *callback,
				  void *data)
{
	return iterate(&(struct iterate_request){ handles, count, NULL, 0, callback, data });
}

int tracecmd_iterate_events_reverse(struct tracecmd_input *handle, cpu_set_t *cpus, int cpu_size,
				    iterate_fn *callback, void *data, bool resume)
{
	if (handle && !resume) {
		vec_for_each(position, &handle->positions)
			cpu_position_wind_to_end(position);
	}
	return iterate(&(struct iterate_request){ &handle, 1, cpus, cpu_size, callback, data,
						  .backwards = true });
}

int tracecmd_iterate_reset(struct tracecmd_input *handle)
{
	if (!handle) {
		errno = EINVAL;
		return -1;
	}
	vec_for_each(position, &handle->positions)
		cpu_position_rewind(position);
	return 0;
}

static int add_follower(struct tracecmd_input *input, struct follower follower)
{
	if (!follower.callback) {
		errno = EINVAL;
		return -1;
	}
	return vec_push(&input->followers, follower) ? 0 : -1;
}

int tracecmd_follow_event(struct tracecmd_input *handle, const char *system, const char *name,
			  follower_fn *callback, void *data)
{
	const struct tcmd_event *event =
		name ? catalog_event_by_name(handle->file->catalog, system, name) : NULL;

	if (!event) {
		errno = ENOENT;
		return -1;
	}
	return add_follower(handle, (struct follower){ event, callback, data });
}

int tracecmd_follow_missed_events(struct tracecmd_input *handle, follower_fn *callback, void *data)
{
	return add_follower(handle, (struct follower){ NULL, callback, data });
}
