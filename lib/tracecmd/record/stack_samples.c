// SPDX-License-Identifier: MIT
#include "record/stack_samples.h"

#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "record/perf_ring.h"

#define STACK_BYTES (32 * KIB)
#define FAST_STACK_BYTES (8 * KIB) /* above a thousand samples a second */
#define RING_NS NS_PER_S /* what a buffer should hold */
#define MIN_RING_BYTES (512 * KIB)
#define MAX_RING_BYTES (16 * MIB)
#define MAX_TOTAL_RING_BYTES (256 * MIB)
#define KEPT_CHAINS 8192 /* for each CPU */

/* As perf_event_open(2) lays it out. It ends after @abi unless the task has a user side. */
struct raw_sample {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time_ns;
	uint64_t abi;
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t stack_room_bytes;
	uint64_t stack[]; /* and then how many of its bytes were copied */
};

struct kept_chain {
	uint64_t time_ns;
	bool follows_loss;
	struct call_chain *chain;
};

struct cpu_samples {
	struct perf_ring ring;
	bool has_lost; /* since its last sample */
	uint64_t count; /* of all that it has had */
	struct kept_chain *kept; /* the latest, at their number modulo KEPT_CHAINS */
};

struct stack_samples {
	VEC(struct cpu_samples) cpus;
	uint64_t period_ns;
	void *record;
};

void stack_samples_close(struct stack_samples *samples)
{
	if (!samples)
		return;
	vec_for_each(cpu, &samples->cpus) {
		perf_ring_close(&cpu->ring);
		for (size_t i = 0; i < MIN(cpu->count, KEPT_CHAINS); i++)
			free(cpu->kept[i].chain);
		free(cpu->kept);
	}
	vec_deinit(&samples->cpus);
	free(samples->record);
	free(samples);
}
DEFINE_CLEANUP(struct stack_samples *, stack_samples_close)

static size_t choose_ring_bytes(unsigned int nr_cpus, const struct perf_event_attr *attr)
{
	uint64_t wanted = RING_NS / attr->sample_period * attr->sample_stack_user;
	size_t bytes = MIN_RING_BYTES;

	while (bytes < MIN(wanted, MAX_RING_BYTES) && 2 * bytes <= MAX_TOTAL_RING_BYTES / nr_cpus)
		bytes *= 2;
	return bytes;
}

struct tcmd_error *stack_samples_open(unsigned int nr_cpus, uint64_t period_ns, int epoll_fd,
				      struct stack_samples **ret)
{
	cleanup_with(stack_samples_close) struct stack_samples *samples =
		calloc(1, sizeof(*samples));
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.sample_regs_user = UNWIND_PERF_MASK,
		.sample_stack_user = period_ns < NS_PER_MS ? FAST_STACK_BYTES : STACK_BYTES,
		.disabled = 1,
		.exclude_idle = 1,
	};
	size_t bytes = choose_ring_bytes(nr_cpus, &attr);

	if (!samples || !(samples->record = calloc(PERF_RECORD_WORDS, sizeof(uint64_t))))
		return error_nomem();
	samples->period_ns = period_ns;
	for (unsigned int i = 0; i < nr_cpus; i++) {
		struct cpu_samples *cpu = vec_add(&samples->cpus);

		if (!cpu || !(cpu->kept = calloc(KEPT_CHAINS, sizeof(*cpu->kept))))
			return error_nomem();
		TRY(perf_ring_open(attr, i, bytes, (uint32_t)bytes / 8, epoll_fd, &cpu->ring));
	}
	*ret = take_ptr(samples);
	return NULL;
}

struct tcmd_error *stack_samples_start(struct stack_samples *samples)
{
	vec_for_each(cpu, &samples->cpus) {
		if (cpu->ring.control && ioctl(cpu->ring.fd, PERF_EVENT_IOC_ENABLE, 0))
			return error_from_errno(errno, "start a sampling timer");
	}
	return NULL;
}

void stack_samples_mark(struct stack_samples *samples)
{
	for (size_t i = 0; samples && i < samples->cpus.count; i++)
		perf_ring_mark(&samples->cpus.items[i].ring);
}

static enum unwind_step step(struct mappings *mappings, struct address_space space,
			     const struct mapping *mapping, uint64_t address,
			     const struct unwind_stack *stack, struct unwind_frame *frame)
{
	struct code_view view = mappings_view(mappings, space, mapping);
	struct unwind_table *table = code_file_unwind_table(mapping->file, &view);
	uint64_t link_address = 0;

	/* A file that cannot be read may well lack frame pointers. */
	if (!code_file_is_anonymous(mapping->file) &&
	    !elf_file_address(&mapping->file->elf, address - mapping->start + mapping->offset,
			      &link_address))
		return UNWIND_FAILED;
	return unwind_table_step(table, link_address, stack, frame);
}

static void walk(struct mappings *mappings, const struct unwind_stack *stack,
		 struct unwind_frame *frame, struct call_chain *chain)
{
	enum unwind_step last = UNWIND_INTERRUPTED;

	while ((last == UNWIND_CALLER || last == UNWIND_INTERRUPTED) &&
	       chain->count < MAX_CHAIN_FRAMES) {
		struct chain_frame *top = &chain->frames[chain->count];

		*top = (struct chain_frame){ frame->registers[UNWIND_PC], last == UNWIND_CALLER };

		uint64_t address = top->address - top->is_return;
		const struct mapping *mapping = mappings_find(mappings, chain->space, address);

		if (!mapping) {
			chain->count += !chain->count;
			break;
		}
		chain->count++;
		last = step(mappings, chain->space, mapping, address, stack, frame);
		/* A handler returns to the first instruction of the code that ends the signal. */
		top->is_return &= last != UNWIND_INTERRUPTED;
	}
	/* In the innermost frame, a frame pointer of 0 may be any number that the code works with. */
	chain->is_cut = last != UNWIND_OUTERMOST || chain->count == 1;
}

static void unwind(const struct raw_sample *sample, struct mappings *mappings,
		   struct call_chain *chain)
{
	static const uint8_t order[UNWIND_REGISTERS] = UNWIND_PERF_ORDER;
	struct unwind_frame frame = {};

	chain->count = 0;
	if (sample->abi != PERF_SAMPLE_REGS_ABI_64)
		return;
	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		frame.registers[order[i]] = sample->registers[i];

	uint64_t room = sample->stack_room_bytes;
	struct unwind_stack stack = { frame.registers[UNWIND_SP], (const char *)sample->stack,
				      room ? sample->stack[room / sizeof(uint64_t)] : 0 };

	chain->space =
		mappings_settle(mappings, sample->pid, sample->time_ns, frame.registers[UNWIND_PC]);
	walk(mappings, &stack, &frame, chain);
}

static void keep(struct cpu_samples *cpu, uint64_t time_ns, const struct call_chain *chain)
{
	struct kept_chain *slot = &cpu->kept[cpu->count++ % KEPT_CHAINS];

	free(slot->chain);
	*slot = (struct kept_chain){ time_ns, cpu->has_lost,
				     chain->count ? malloc(call_chain_bytes(chain)) : NULL };
	cpu->has_lost = false;
	if (slot->chain)
		memcpy(slot->chain, chain, call_chain_bytes(chain));
}

uint64_t stack_samples_unwind(struct stack_samples *samples, struct mappings *mappings)
{
	struct call_chain chain;
	uint64_t lost = 0;

	for (size_t i = 0; samples && i < samples->cpus.count; i++) {
		struct cpu_samples *cpu = &samples->cpus.items[i];
		const struct raw_sample *sample = samples->record;

		while (perf_ring_take(&cpu->ring, samples->record)) {
			/* The count follows the header and an id. */
			if (sample->header.type == PERF_RECORD_LOST) {
				lost += sample->time_ns;
				cpu->has_lost = true;
			}
			if (sample->header.type != PERF_RECORD_SAMPLE)
				continue;
			unwind(sample, mappings, &chain);
			keep(cpu, sample->time_ns, &chain);
		}
	}
	return lost;
}

const struct call_chain *stack_samples_find(const struct stack_samples *samples, unsigned int cpu,
					    uint64_t time_ns)
{
	static const struct call_chain empty;

	if (cpu >= samples->cpus.count)
		return &empty;

	const struct cpu_samples *from = &samples->cpus.items[cpu];
	uint64_t oldest = from->count - MIN(from->count, KEPT_CHAINS);
	uint64_t low = oldest, high = from->count;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (from->kept[middle % KEPT_CHAINS].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == from->count)
		return NULL;

	const struct kept_chain *found = &from->kept[low % KEPT_CHAINS];
	bool follows_gap = found->follows_loss || (oldest && low == oldest);

	if (follows_gap && found->time_ns - time_ns > samples->period_ns / 2)
		return &empty;
	return found->chain ?: &empty;
}
