// SPDX-License-Identifier: MIT
/* The kernel functions and macros that print formats call. */
#include "event/btf/facts.h"
#include "print/compiler.h"
#include "print/helpers.h"
#include "print/run.h"

#define MAX_ARGUMENTS 3

struct function {
	const char *name;
	/* It has either a parser for its arguments, a builder that is given them, or a helper. */
	const struct expr *(*parse)(struct compiler *cc, int variant);
	const struct expr *(*build)(struct compiler *cc, const struct expr **args, int variant);
	expr_helper_fn *helper;
	uint8_t argument_count;
	int variant;
};

static const struct expr *call_helper(struct compiler *cc, expr_helper_fn *helper,
				      const struct expr **args)
{
	return build_node(cc, (struct expr){ .kind = EXPR_HELPER,
					     .type = c_pointer(cc, 1),
					     .a = args[0],
					     .b = args[1],
					     .c = args[2],
					     .helper = helper });
}

enum accessor {
	GET_STRING,
	GET_ARRAY,
	GET_LENGTH,
	GET_BITMASK,
	GET_CPUMASK,
	GET_STACK,
	GET_QUOTED,
	GET_USER_BUFFER,
	GET_WHOLE_ARRAY
};

static const struct expr *parse_accessor(struct compiler *cc, int accessor)
{
	const struct tcmd_field *field = parse_field_name(cc);

	if (!field)
		return compiler_unexpected(cc);

	const struct expr *args[MAX_ARGUMENTS] = { build_field_bytes(cc, field) };
	const struct expr *length = build_node(
		cc, (struct expr){ .kind = EXPR_LENGTH, .type = c_unsigned(4), .a = args[0] });

	if (compiler_accept(cc, '[')) {
		struct expr element = { .kind = EXPR_STRING_ELEMENT,
					.type = c_pointer(cc, 1),
					.a = parse_expression(cc),
					.field = field };

		compiler_expect(cc, ']');
		args[0] = build_node(cc, element);
	}
	switch (accessor) {
	case GET_LENGTH:
		return length;
	case GET_BITMASK:
		return call_helper(cc, helper_bitmask, args);
	case GET_CPUMASK:
		return call_helper(cc, helper_cpumask, args);
	case GET_STACK:
		return call_helper(cc, helper_stack, args);
	case GET_QUOTED:
		return call_helper(cc, helper_probe_string, args);
	case GET_USER_BUFFER:
		return call_helper(cc, helper_user_buffer, args);
	case GET_WHOLE_ARRAY:
		compiler_expect(cc, ',');
		args[1] = length;
		args[2] = parse_expression(cc);
		return call_helper(cc, helper_whole_array, args);
	default:
		return args[0];
	}
}

static const struct expr *build_extreme(struct compiler *cc, const struct expr **args, int op)
{
	return build_choice(cc, build_binary(cc, op, args[0], args[1]), args[0], args[1]);
}

static const struct expr *parse_typed_extreme(struct compiler *cc, int op)
{
	struct c_type type = parse_type(cc).type;
	const struct expr *args[2];

	for (size_t i = 0; i < ARRAY_SIZE(args); i++) {
		compiler_expect(cc, ',');
		args[i] = build_cast(cc, type, parse_expression(cc));
	}
	return build_extreme(cc, args, op);
}

static const struct expr *parse_text(struct compiler *cc, int variant)
{
	return parse_printed_text(cc);
}

/*
 * Macros such as min() use it to ask whether their operands are constants, by a trick of pointer
 * types. The last branch is right in either case.
 */
static const struct expr *parse_choose(struct compiler *cc, int variant)
{
	struct token condition = cc->token;

	cc->token = token_skip_argument(condition);
	if (!memmem(condition.text, (size_t)(cc->token.text - condition.text), "* 0l", 4))
		return compiler_fail(cc, "it chooses an expression by its type");
	compiler_expect(cc, ',');
	cc->token = token_skip_argument(cc->token);
	compiler_expect(cc, ',');
	return parse_expression(cc);
}

enum bit_search {
	FIRST_SET_BIT,
	LEADING_ZEROS,
	BINARY_LOGARITHM
};

static const struct expr *build_bit_search(struct compiler *cc, const struct expr **args,
					   int search)
{
	if (args[0]->kind == EXPR_UNKNOWN)
		return args[0];
	if (args[0]->kind != EXPR_CONSTANT)
		return compiler_fail(cc, "it looks for a bit of a variable");

	uint64_t value = args[0]->value;
	int zeros = value ? __builtin_clzll(value) : 64;

	if (search == FIRST_SET_BIT)
		return build_constant(cc, C_INT, (uint64_t)__builtin_ffsll((long long)value));
	return build_constant(cc, C_INT, (uint64_t)(search == LEADING_ZEROS ? zeros : 63 - zeros));
}

static uint64_t parse_constant_argument(struct compiler *cc)
{
	compiler_expect(cc, ',');

	const struct expr *argument = parse_expression(cc);

	if (argument->kind == EXPR_CONSTANT)
		return argument->value;
	compiler_fail(cc, "the layout of its hex dump is not constant");
	return 0;
}

/* (prefix, kind of address, bytes a row, bytes a group, bytes, count, whether to add text) */
static const struct expr *parse_hex_dump(struct compiler *cc, int variant)
{
	struct expr dump = { .kind = EXPR_HELPER,
			     .type = c_pointer(cc, 1),
			     .c = parse_expression(cc),
			     .helper = helper_hex_dump };

	dump.op |= parse_constant_argument(cc) ? HEX_DUMP_OFFSETS : 0;
	dump.op |= parse_constant_argument(cc) == 32 ? HEX_DUMP_WIDE : 0;

	uint64_t group = parse_constant_argument(cc);

	dump.op |= group == 2 || group == 4 || group == 8 ? (uint16_t)group : 1;
	compiler_expect(cc, ',');
	dump.a = parse_expression(cc);
	compiler_expect(cc, ',');
	dump.b = parse_expression(cc);
	dump.op |= parse_constant_argument(cc) ? HEX_DUMP_TEXT : 0;
	return build_node(cc, dump);
}

static void skip_trace_seq(struct compiler *cc)
{
	compiler_expect(cc, TOKEN_NAME);
	compiler_expect(cc, ',');
}

/* Landlock's (trace_seq, masks, count, array of names, count of names). */
static const struct expr *parse_flag_sets(struct compiler *cc, int variant)
{
	struct expr sets = { .kind = EXPR_HELPER,
			     .type = c_pointer(cc, 1),
			     .helper = helper_flag_sets };

	skip_trace_seq(cc);
	sets.a = parse_expression(cc);
	compiler_expect(cc, ',');
	cc->token = token_skip_argument(cc->token);
	compiler_expect(cc, ',');

	const struct variable *names = compiler_find_variable(cc, compiler_advance(cc));
	/* The format gives the size of a mask only where a field is one. */
	const struct tcmd_field *mask = tcmd_event_find_field(cc->job->event, "access_request");

	compiler_expect(cc, ',');
	cc->token = token_skip_argument(cc->token);
	if (!names || !names->flags || !mask || !field_is_number(mask))
		return compiler_fail(cc, "the layout of its access masks is unknown");
	sets.b = names->flags;
	sets.op = mask->element_bytes;
	return build_node(cc, sets);
}

static const struct expr *with_constant(struct compiler *cc, const struct expr *a, int op,
					int64_t constant)
{
	return build_binary(cc, op, a, build_constant(cc, C_INT, (uint64_t)constant));
}

static const struct expr *build_same(struct compiler *cc, const struct expr **args, int variant)
{
	return args[0];
}

static const struct expr *build_symbol(struct compiler *cc, const struct expr **args, int form)
{
	args[1] = build_constant(cc, C_INT, (uint64_t)form);
	return call_helper(cc, helper_symbol, args);
}

static const struct expr *build_is_constant(struct compiler *cc, const struct expr **args,
					    int variant)
{
	return build_constant(cc, C_INT, args[0]->kind == EXPR_CONSTANT);
}

static const struct expr *build_abs(struct compiler *cc, const struct expr **args, int variant)
{
	return build_choice(cc, with_constant(cc, args[0], '<', 0),
			    with_constant(cc, args[0], '*', -1), args[0]);
}

static const struct expr *build_division(struct compiler *cc, const struct expr **args,
					 int is_signed)
{
	struct c_type type = { .bytes = 8, .is_signed = is_signed };

	return build_binary(cc, '/', build_cast(cc, type, args[0]), build_cast(cc, type, args[1]));
}

static const struct expr *build_divide_by(struct compiler *cc, const struct expr **args, int by)
{
	return with_constant(cc, args[0], '/', by);
}

static const struct expr *build_modulo(struct compiler *cc, const struct expr **args, int by)
{
	return with_constant(cc, args[0], '%', by);
}

static const struct expr *build_mask(struct compiler *cc, const struct expr **args, int mask)
{
	return with_constant(cc, args[0], '&', mask);
}

static const struct expr *build_swap(struct compiler *cc, const struct expr **args, int bytes)
{
	return build_node(cc, (struct expr){ .kind = EXPR_SWAP,
					     .type = c_unsigned((unsigned int)bytes),
					     .a = args[0] });
}

/* @bytes is negative for little-endian. The argument may point at the number. */
static const struct expr *build_byte_order(struct compiler *cc, const struct expr **args, int bytes)
{
	unsigned int size = (unsigned int)abs(bytes);

	if (expr_is_bytes(args[0]))
		args[0] = build_element(cc, build_cast(cc, c_pointer(cc, size), args[0]),
					build_constant(cc, C_INT, 0));
	if ((bytes > 0) == cc->job->event->catalog->big_endian)
		return build_cast(cc, c_unsigned(size), args[0]);
	return build_swap(cc, args, (int)size);
}

static const struct expr *build_from_jiffies(struct compiler *cc, const struct expr **args,
					     int per_second)
{
	int64_t hz;

	if (!facts_find(cc->job->facts, FACT_VARIABLE, "HZ", 2, &hz) || hz <= 0 || hz > INT32_MAX) {
		build_unknown(cc, token_scan("HZ"));
		return call_helper(cc, helper_jiffies, args);
	}

	const struct expr *scaled =
		with_constant(cc, build_cast(cc, C_U64, args[0]), '*', per_second);

	return build_cast(cc, c_unsigned(4),
			  with_constant(cc, with_constant(cc, scaled, '+', hz - 1), '/', hz));
}

#define PARSED(name_, function, variant_)                         \
	{                                                         \
		name_, .parse = (function), .variant = (variant_) \
	}
#define BUILT(name_, count, function, variant_)                                              \
	{                                                                                    \
		name_, .build = (function), .argument_count = (count), .variant = (variant_) \
	}
#define HELPER(name_, count, function)                                 \
	{                                                              \
		name_, .helper = (function), .argument_count = (count) \
	}

/* Leading underscores are left out here and ignored in formats. rewrite_*() are our own. */
static const struct function functions[] = {
	PARSED("get_str", parse_accessor, GET_STRING),
	PARSED("get_rel_str", parse_accessor, GET_STRING),
	PARSED("get_dynamic_array", parse_accessor, GET_ARRAY),
	PARSED("get_rel_dynamic_array", parse_accessor, GET_ARRAY),
	PARSED("get_sockaddr", parse_accessor, GET_ARRAY),
	PARSED("get_rel_sockaddr", parse_accessor, GET_ARRAY),
	PARSED("get_dynamic_array_len", parse_accessor, GET_LENGTH),
	PARSED("get_rel_dynamic_array_len", parse_accessor, GET_LENGTH),
	PARSED("get_bitmask", parse_accessor, GET_BITMASK),
	PARSED("get_rel_bitmask", parse_accessor, GET_BITMASK),
	PARSED("get_cpumask", parse_accessor, GET_CPUMASK),
	PARSED("get_rel_cpumask", parse_accessor, GET_CPUMASK),
	PARSED("get_stacktrace", parse_accessor, GET_STACK),
	PARSED("rewrite_probe_string", parse_accessor, GET_QUOTED),
	PARSED("rewrite_user_buffer", parse_accessor, GET_USER_BUFFER),
	PARSED("print_dynamic_array", parse_accessor, GET_WHOLE_ARRAY),
	PARSED("print_flags", parse_table, TABLE_FLAGS),
	PARSED("print_flags_u64", parse_table, TABLE_FLAGS | TABLE_U64),
	PARSED("print_symbolic", parse_table, 0),
	PARSED("print_symbolic_u64", parse_table, TABLE_U64),
	PARSED("print_hex_dump", parse_hex_dump, 0),
	PARSED("rewrite_name", parse_table, TABLE_OTHERWISE),
	PARSED("rewrite_printf", parse_text, 0),
	PARSED("builtin_choose_expr", parse_choose, 0),
	PARSED("min_t", parse_typed_extreme, '<'),
	PARSED("max_t", parse_typed_extreme, '>'),
	PARSED("trace_landlock_print_layers", parse_flag_sets, 0),

	HELPER("rewrite_scsi_command", 2, helper_scsi_command),
	HELPER("rewrite_escaped", 2, helper_escaped),
	HELPER("print_hex", 2, helper_hex),
	HELPER("print_hex_str", 2, helper_hex_string),
	HELPER("print_array", 3, helper_array),
	HELPER("print_u32_array", 2, helper_array),
	HELPER("jbd2_dev_to_name", 1, helper_device),
	HELPER("xen_hypercall_name", 1, helper_xen_hypercall),
	HELPER("mc_event_error_type", 1, helper_memory_error),
	HELPER("rewrite_guest_symbol", 1, helper_guest_symbol),
	HELPER("rewrite_kvm_exit", 2, helper_kvm_exit),

	BUILT("rewrite_bare_symbol", 1, build_symbol, SYMBOL_BARE),
	BUILT("rewrite_timer_function", 1, build_symbol, SYMBOL_TIMER),

	BUILT("min", 2, build_extreme, '<'),
	BUILT("max", 2, build_extreme, '>'),
	BUILT("abs", 1, build_abs, 0),
	BUILT("div_u64", 2, build_division, false),
	BUILT("div64_u64", 2, build_division, false),
	BUILT("div_s64", 2, build_division, true),
	BUILT("div64_s64", 2, build_division, true),
	BUILT("MAJOR", 1, build_divide_by, 1 << 20),
	BUILT("MINOR", 1, build_mask, (1 << 20) - 1),
	BUILT("is_writable_pte", 1, build_mask, 2),
	BUILT("print_ns_to_secs", 1, build_divide_by, 1000000000),
	BUILT("print_ns_without_secs", 1, build_modulo, 1000000000),
	BUILT("ktime_to_ms", 1, build_divide_by, 1000000),
	BUILT("ktime_to_us", 1, build_divide_by, 1000),
	BUILT("jiffies_to_msecs", 1, build_from_jiffies, 1000),
	BUILT("jiffies_to_usecs", 1, build_from_jiffies, 1000000),

	BUILT("builtin_bswap16", 1, build_swap, 2),
	BUILT("builtin_bswap32", 1, build_swap, 4),
	BUILT("builtin_bswap64", 1, build_swap, 8),
	BUILT("fswab16", 1, build_swap, 2),
	BUILT("fswab32", 1, build_swap, 4),
	BUILT("fswab64", 1, build_swap, 8),
	BUILT("swab16", 1, build_swap, 2),
	BUILT("swab32", 1, build_swap, 4),
	BUILT("swab64", 1, build_swap, 8),
	BUILT("ntohs", 1, build_byte_order, 2),
	BUILT("htons", 1, build_byte_order, 2),
	BUILT("ntohl", 1, build_byte_order, 4),
	BUILT("htonl", 1, build_byte_order, 4),
	BUILT("be16_to_cpu", 1, build_byte_order, 2),
	BUILT("be32_to_cpu", 1, build_byte_order, 4),
	BUILT("be64_to_cpu", 1, build_byte_order, 8),
	BUILT("le16_to_cpu", 1, build_byte_order, -2),
	BUILT("le32_to_cpu", 1, build_byte_order, -4),
	BUILT("le64_to_cpu", 1, build_byte_order, -8),
	BUILT("be16_to_cpup", 1, build_byte_order, 2),
	BUILT("be32_to_cpup", 1, build_byte_order, 4),
	BUILT("le16_to_cpup", 1, build_byte_order, -2),
	BUILT("le32_to_cpup", 1, build_byte_order, -4),

	BUILT("builtin_constant_p", 1, build_is_constant, 0),
	BUILT("builtin_ffsll", 1, build_bit_search, FIRST_SET_BIT),
	BUILT("builtin_clzll", 1, build_bit_search, LEADING_ZEROS),
	BUILT("ilog2_u32", 1, build_bit_search, BINARY_LOGARITHM),
	BUILT("ilog2_u64", 1, build_bit_search, BINARY_LOGARITHM),
	BUILT("builtin_expect", 2, build_same, 0),
	BUILT("ktime_to_ns", 1, build_same, 0),
	BUILT("native_make_pte", 1, build_same, 0),
	BUILT("native_make_pmd", 1, build_same, 0),
	BUILT("native_make_pud", 1, build_same, 0),
	BUILT("native_make_p4d", 1, build_same, 0),
	BUILT("native_make_pgd", 1, build_same, 0),
	BUILT("pte_val", 1, build_same, 0),
	BUILT("pmd_val", 1, build_same, 0),
	BUILT("pud_val", 1, build_same, 0),
	BUILT("p4d_val", 1, build_same, 0),
	BUILT("pgd_val", 1, build_same, 0),
};

static const struct function *find_function(struct token name)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (token_is(name, functions[i].name))
			return &functions[i];
	}
	return NULL;
}

static const struct expr *parse_arguments(struct compiler *cc, const struct function *function)
{
	const struct expr *args[MAX_ARGUMENTS] = {};

	if (function->parse)
		return function->parse(cc, function->variant);
	for (size_t i = 0; i < function->argument_count; i++) {
		if (i)
			compiler_expect(cc, ',');
		args[i] = parse_expression(cc);
	}
	if (function->helper)
		return call_helper(cc, function->helper, args);
	return function->build(cc, args, function->variant);
}

const struct expr *parse_call(struct compiler *cc, struct token name)
{
	const struct function *function = find_function(token_without_underscores(name));
	const struct macro *macro =
		function ? NULL : find_macro(token_without_underscores(name), cc->token);

	if (!function && !macro)
		return compiler_fail(cc, "it calls %.*s(), which only the kernel has",
				     (int)name.length, name.text);

	const struct expr *value = macro ? parse_macro(cc, macro) : parse_arguments(cc, function);

	compiler_expect(cc, ')');
	return value;
}
