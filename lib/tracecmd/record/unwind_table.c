// SPDX-License-Identifier: MIT
/*
 * libdw finds the rules for an address, and they are applied here. Its own unwinder would load
 * each library again for each process, and knows nothing of what was mapped when.
 */
#include "record/unwind_table.h"

#ifdef HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "record/unwind_check.h"

#define MAX_CACHED_RULES 32768
#define MAX_DEPTH 8 /* of an expression's stack */

struct unwind_table {
	Dwarf_CFI *cfi;
	struct map rules; /* a Dwarf_Frame or NULL, by address */
};

struct unwind_table *unwind_table_create(const struct elf_file *file)
{
	Dwarf_CFI *cfi = file->elf ? dwarf_getcfi_elf(file->elf) : NULL;
	struct unwind_table *table =
		cfi && unwind_rules_are_bounded(file) ? calloc(1, sizeof(*table)) : NULL;

	if (table)
		table->cfi = cfi;
	else if (cfi)
		dwarf_cfi_end(cfi);
	return table;
}

static void forget_rules(struct unwind_table *table)
{
	map_for_each(entry, &table->rules)
		free(entry->ptr);
	map_deinit(&table->rules);
}

void unwind_table_destroy(struct unwind_table *table)
{
	if (!table)
		return;
	forget_rules(table);
	dwarf_cfi_end(table->cfi);
	free(table);
}

static Dwarf_Frame *find_rules(struct unwind_table *table, uint64_t address)
{
	struct map_entry *entry = map_find(&table->rules, address);
	Dwarf_Frame *rules;

	if (entry)
		return entry->ptr;
	if (table->rules.count == MAX_CACHED_RULES)
		forget_rules(table);
	entry = map_put(&table->rules, address);
	if (!entry || dwarf_cfi_addrframe(table->cfi, address, &rules))
		return NULL;
	return entry->ptr = rules;
}

static bool load(const struct unwind_stack *stack, uint64_t address, uint64_t *ret)
{
	if (stack->bytes < sizeof(*ret) || address - stack->start > stack->bytes - sizeof(*ret))
		return false;
	memcpy(ret, stack->data + (address - stack->start), sizeof(*ret));
	return true;
}

struct machine {
	const struct unwind_stack *stack;
	const struct unwind_frame *frame;
	uint64_t cfa; /* the caller's stack pointer */
	uint64_t values[MAX_DEPTH];
	unsigned int depth;
};

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_DEPTH)
		return false;
	machine->values[machine->depth++] = value;
	return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	return number < UNWIND_REGISTERS && !(machine->frame->unknown >> number & 1) &&
	       push(machine, machine->frame->registers[number] + offset);
}

static bool combine(struct machine *machine, uint8_t operation)
{
	if (machine->depth < 2)
		return false;

	uint64_t b = machine->values[--machine->depth], a = machine->values[--machine->depth];

	switch (operation) {
	case DW_OP_plus:
		return push(machine, a + b);
	case DW_OP_minus:
		return push(machine, a - b);
	case DW_OP_mul:
		return push(machine, a * b);
	case DW_OP_and:
		return push(machine, a & b);
	case DW_OP_shl:
		return b < 64 && push(machine, a << b);
	case DW_OP_ge:
		return push(machine, (int64_t)a >= (int64_t)b);
	default:
		return false;
	}
}

/* It knows what stubs, signal frames and realigned stacks use. */
static bool execute(struct machine *machine, const Dwarf_Op *op)
{
	uint64_t *top = machine->depth ? &machine->values[machine->depth - 1] : NULL;

	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return push(machine, machine->cfa);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, op->number, op->number2);
	case DW_OP_regx:
		return push_register(machine, op->number, 0);
	case DW_OP_plus_uconst:
		return push(machine, op->number) && combine(machine, DW_OP_plus);
	case DW_OP_deref:
		return top && load(machine->stack, *top, top);
	case DW_OP_drop:
		return top && machine->depth--;
	case DW_OP_stack_value:
		return true;
	default:
		return combine(machine, op->atom);
	}
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count, uint64_t *ret)
{
	machine->depth = 0;
	for (size_t i = 0; i < count; i++) {
		if (!execute(machine, &ops[i]))
			return false;
	}
	if (machine->depth)
		*ret = machine->values[machine->depth - 1];
	return machine->depth;
}

enum recovery {
	RECOVERED,
	UNCHANGED,
	UNDEFINED,
	UNKNOWN,
};

static enum recovery recover(struct machine *machine, Dwarf_Frame *rules, int number, uint64_t *ret)
{
	Dwarf_Op room[3], *ops;
	uint64_t value;
	size_t count;

	if (dwarf_frame_register(rules, number, room, &ops, &count))
		return UNKNOWN;
	if (!count)
		return ops ? UNDEFINED : UNCHANGED;
	if (!evaluate(machine, ops, count, &value))
		return UNKNOWN;
	if (ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx) {
		*ret = value;
		return RECOVERED;
	}
	/* The rules of an epilogue still name the slots of what it has popped. */
	if (value < machine->frame->registers[UNWIND_SP])
		return UNCHANGED;
	return load(machine->stack, value, ret) ? RECOVERED : UNKNOWN;
}

static enum unwind_step follow_rules(Dwarf_Frame *rules, const struct unwind_stack *stack,
				     struct unwind_frame *frame)
{
	const struct unwind_frame callee = *frame;
	struct machine machine = { stack, &callee };
	bool is_signal;
	int link = dwarf_frame_info(rules, NULL, NULL, &is_signal);
	Dwarf_Op *ops;
	size_t count;

	if (link < 0 || link >= UNWIND_REGISTERS || dwarf_frame_cfa(rules, &ops, &count) ||
	    !evaluate(&machine, ops, count, &machine.cfa))
		return UNWIND_FAILED;
	frame->registers[UNWIND_SP] = machine.cfa;
	for (int i = 0; i < UNWIND_REGISTERS; i++) {
		enum recovery recovery = recover(&machine, rules, i, &frame->registers[i]);

		if (recovery == UNDEFINED && i == link)
			return UNWIND_OUTERMOST;
		/* libdw calls some registers undefined that a callee must preserve. */
		if (recovery == RECOVERED)
			frame->unknown &= ~(1ULL << i);
		else if (recovery == UNKNOWN)
			frame->unknown |= 1ULL << i;
	}
	frame->registers[UNWIND_PC] = frame->registers[link] & UNWIND_ADDRESS_MASK;
	if (frame->unknown >> link & 1 ||
	    (frame->registers[UNWIND_SP] <= callee.registers[UNWIND_SP] &&
	     frame->registers[UNWIND_PC] == callee.registers[UNWIND_PC]))
		return UNWIND_FAILED;
	return is_signal ? UNWIND_INTERRUPTED : UNWIND_CALLER;
}

/* On both machines it points to the caller's, and the return address follows that. */
static enum unwind_step follow_frame_pointer(const struct unwind_stack *stack,
					     struct unwind_frame *frame)
{
	uint64_t *registers = frame->registers, pointer = registers[UNWIND_FP];

	if (frame->unknown >> UNWIND_FP & 1)
		return UNWIND_FAILED;
	if (!pointer)
		return UNWIND_OUTERMOST;
	if (pointer < registers[UNWIND_SP] || !load(stack, pointer, &registers[UNWIND_FP]) ||
	    !load(stack, pointer + sizeof(uint64_t), &registers[UNWIND_PC]))
		return UNWIND_FAILED;
	registers[UNWIND_PC] &= UNWIND_ADDRESS_MASK;
	registers[UNWIND_SP] = pointer + 2 * sizeof(uint64_t);
	frame->unknown = ~(1ULL << UNWIND_FP | 1ULL << UNWIND_SP | 1ULL << UNWIND_PC);
	return UNWIND_CALLER;
}

enum unwind_step unwind_table_step(struct unwind_table *table, uint64_t address,
				   const struct unwind_stack *stack, struct unwind_frame *frame)
{
	Dwarf_Frame *rules = table ? find_rules(table, address) : NULL;

	return rules ? follow_rules(rules, stack, frame) : follow_frame_pointer(stack, frame);
}

#else

struct unwind_table *unwind_table_create(const struct elf_file *file)
{
	return NULL;
}

void unwind_table_destroy(struct unwind_table *table)
{
}

enum unwind_step unwind_table_step(struct unwind_table *table, uint64_t address,
				   const struct unwind_stack *stack, struct unwind_frame *frame)
{
	return UNWIND_FAILED;
}

#endif
