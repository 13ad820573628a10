// SPDX-License-Identifier: MIT
/* Turns a rule's syntax tree into ops for one event. */
#include "expr/value.h"

/* The op is emitted only once its user knows that it is needed as it is. */
struct operand {
	enum operand_type type;
	struct filter_op op;
	uint8_t facts; /* a bit for each fact of the task that must be known, or its test is false */
};

static const struct operand absent = { .type = OPERAND_ABSENT };

void filter_program_init(struct filter_program *program, const struct tcmd_catalog *catalog)
{
	*program = (struct filter_program){ .catalog = catalog };
	program->failed = !vec_push(&program->ops, (struct filter_op){ .constant = 0 }) ||
			  !vec_push(&program->ops, (struct filter_op){ .constant = 1 });
}

uint32_t filter_emit(struct filter_program *program, struct filter_op op)
{
	if (op.code == OP_CONSTANT && (op.constant == 0 || op.constant == 1))
		return op.constant ? OP_TRUE : OP_FALSE;
	if (!vec_push(&program->ops, op)) {
		program->failed = true;
		return OP_FALSE;
	}
	return (uint32_t)program->ops.count - 1;
}

uint32_t filter_emit_or(struct filter_program *program, uint32_t left, uint32_t right)
{
	if (left == OP_TRUE || right == OP_FALSE)
		return left;
	if (right == OP_TRUE || left == OP_FALSE)
		return right;
	return filter_emit(program, (struct filter_op){ OP_OR, .left = left, .right = right });
}

void filter_binder_init(struct filter_binder *binder, struct filter_program *program,
			const struct filter_rule *rule, struct node_report *reports)
{
	bool ambiguous = false;

	*binder = (struct filter_binder){ .program = program, .rule = rule, .reports = reports };
	vec_for_each(node, &rule->nodes)
		ambiguous |= node->kind == TOKEN_NAME &&
			     (str_equal(node->text, "comm") || str_equal(node->text, "cpu") ||
			      identity_fact_named(node->text) < IDENTITY_FACTS);

	for (size_t i = 0; ambiguous && i < program->catalog->event_count; i++) {
		const struct tcmd_event *event = &program->catalog->events[i];

		if (filter_rule_selects(rule, event)) {
			binder->has_comm_field |= tcmd_event_find_field(event, "comm") != NULL;
			binder->has_cpu_field |= tcmd_event_find_field(event, "cpu") != NULL;
			for (enum identity_fact fact = 0; fact < IDENTITY_FACTS; fact++)
				binder->fact_fields |=
					!!tcmd_event_find_field(event, identity_fact_names[fact])
					<< fact;
		}
	}
}

static struct operand constant(int64_t value)
{
	return (struct operand){ OPERAND_SIGNED, { OP_CONSTANT, .constant = value } };
}

static bool is_number(const struct operand *operand)
{
	return operand->type == OPERAND_SIGNED || operand->type == OPERAND_UNSIGNED;
}

static bool is_constant(const struct operand *operand)
{
	return is_number(operand) && operand->op.code == OP_CONSTANT;
}

static struct operand type_mismatch(struct filter_binder *binder, const struct rule_node *node,
				    const char *why)
{
	if (binder->reports)
		binder->reports[node - binder->rule->nodes.items].type_mismatch = why;
	return absent;
}

static struct operand combine(struct filter_binder *binder, struct filter_op op,
			      const struct operand *left, const struct operand *right)
{
	op.left = filter_emit(binder->program, left->op);
	op.right = filter_emit(binder->program, right->op);
	return (struct operand){ OPERAND_SIGNED, op };
}

/* Compared with a string, an address stands for the name of what it points to. */
static bool read_as_text(const struct filter_binder *binder, struct operand *operand)
{
	const struct tcmd_field *field = operand->op.field;

	if (is_number(operand) && operand->op.code == OP_FIELD &&
	    field->size >= binder->program->catalog->long_bytes &&
	    (field->type == TCMD_TYPE_UNSIGNED || field->flags & FIELD_POINTER)) {
		operand->type = OPERAND_TEXT;
		operand->op.code = OP_ADDRESS_TEXT;
	}
	return operand->type == OPERAND_TEXT;
}

static struct operand bind_field(const struct tcmd_field *field)
{
	struct operand operand = { OPERAND_ARRAY, { OP_FIELD_TEXT, .field = field } };

	if (field_is_number(field)) {
		/* Narrower unsigned values fit in the signed 64 bits that ops work in. */
		bool is_unsigned = field->type == TCMD_TYPE_UNSIGNED && field->size == 8;

		operand.type = is_unsigned ? OPERAND_UNSIGNED : OPERAND_SIGNED;
		operand.op.code = OP_FIELD;
	} else if (field->type == TCMD_TYPE_STRING || field->flags & FIELD_USER_COPY) {
		operand.type = OPERAND_TEXT;
	}
	return operand;
}

static struct operand bind_fact(struct filter_binder *binder, const char *name)
{
	enum identity_fact fact = identity_fact_named(name);

	if (fact == IDENTITY_FACTS ||
	    (binder->fact_fields >> fact & 1 && str_equal(name, identity_fact_names[fact])))
		return absent;
	binder->program->needs_identities = true;
	if (fact == FACT_CGROUP)
		return (struct operand){ OPERAND_TEXT, { OP_CGROUP }, 1 << fact };
	return (struct operand){ OPERAND_SIGNED, { OP_TASK_NUMBER, .constant = fact }, 1 << fact };
}

static struct operand bind_name(struct filter_binder *binder, const struct tcmd_event *event,
				const struct rule_node *node)
{
	const char *name = node->text;
	const struct tcmd_field *field = tcmd_event_find_field(event, name);
	struct operand operand = absent;

	if (field)
		operand = bind_field(field);
	else if (str_equal(name, "CPU") || str_equal(name, "common_cpu") ||
		 (str_equal(name, "cpu") && !binder->has_cpu_field))
		operand = (struct operand){ OPERAND_SIGNED, { OP_CPU } };
	else if (str_equal(name, "COMM") || str_equal(name, "common_comm") ||
		 (str_equal(name, "comm") && !binder->has_comm_field))
		operand = (struct operand){ OPERAND_TEXT, { OP_COMM } };
	else
		operand = bind_fact(binder, name);

	if (operand.type != OPERAND_ABSENT && node->as_function && !read_as_text(binder, &operand))
		return type_mismatch(binder, node, "this field holds no address");
	return operand;
}

static struct operand bind_text_test(struct filter_binder *binder, const struct rule_node *node,
				     struct operand left, struct operand right)
{
	if (node->kind < TOKEN_EQ || node->kind > TOKEN_NOT_REGEX)
		return type_mismatch(binder, node, "strings take only == != ~ =~ and !~");
	if (left.type == OPERAND_TEXT && right.type != OPERAND_TEXT && left.op.code != OP_STRING)
		return type_mismatch(binder, node,
				     "a string is compared with a number; add quotes");
	if (!read_as_text(binder, &left) || !read_as_text(binder, &right))
		return type_mismatch(binder, node, "a number is compared with a string");
	return combine(binder, (struct filter_op){ OP_TEXT_TEST, node->kind }, &left, &right);
}

static struct operand bind_cpus_test(struct filter_binder *binder, const struct rule_node *node,
				     const struct operand *left, const struct operand *right)
{
	struct filter_op op = { OP_MASK_TEST, node->kind, .field = left->op.field,
				.node = right->op.node };

	if ((node->kind != TOKEN_BIT_AND && node->kind != TOKEN_EQ && node->kind != TOKEN_NE) ||
	    (!is_number(left) && left->type != OPERAND_ARRAY))
		return type_mismatch(binder, node,
				     "CPUS{} follows a CPU number or mask and & == or !=");
	if (is_number(left)) {
		op.code = OP_IN_CPUS;
		op.left = filter_emit(binder->program, left->op);
	}
	return (struct operand){ OPERAND_SIGNED, op };
}

/* C converts a constant to the type of a 32-bit field, so that -1 equals 0xffffffff. */
static void convert_constant(enum filter_token_kind comparison, const struct operand *other,
			     struct operand *operand)
{
	int64_t *value = &operand->op.constant;

	if (!is_constant(operand) || other->op.code != OP_FIELD || other->op.field->size != 4 ||
	    *value < INT32_MIN || *value > UINT32_MAX)
		return;
	if (other->op.field->type == TCMD_TYPE_UNSIGNED)
		*value = (uint32_t)*value;
	else if (comparison == TOKEN_EQ || comparison == TOKEN_NE)
		*value = (int32_t)*value;
}

static struct operand bind_numbers(struct filter_binder *binder, const struct rule_node *node,
				   struct operand left, struct operand right)
{
	bool compares = node->kind >= TOKEN_EQ && node->kind <= TOKEN_GE;
	bool shifts = node->kind == TOKEN_SHIFT_LEFT || node->kind == TOKEN_SHIFT_RIGHT;
	struct filter_op op = { OP_BINARY, node->kind };
	struct operand result;

	if ((node->kind == TOKEN_DIVIDE || node->kind == TOKEN_MODULO) && is_constant(&right) &&
	    !right.op.constant)
		return type_mismatch(binder, node, "division by zero");
	if (compares) {
		convert_constant(node->kind, &left, &right);
		convert_constant(node->kind, &right, &left);
	}
	op.is_unsigned =
		left.type == OPERAND_UNSIGNED || (right.type == OPERAND_UNSIGNED && !shifts);

	if (is_constant(&left) && is_constant(&right)) {
		result = constant(filter_apply(node->kind, op.is_unsigned, left.op.constant,
					       right.op.constant));
	} else if (left.op.code == OP_FIELD && is_constant(&right)) {
		op.code = OP_FIELD_BINARY;
		op.field = left.op.field;
		op.constant = right.op.constant;
		result.op = op;
	} else {
		result = combine(binder, op, &left, &right);
	}
	result.type = op.is_unsigned && !compares ? OPERAND_UNSIGNED : OPERAND_SIGNED;
	return result;
}

static struct operand bind_node(struct filter_binder *binder, const struct tcmd_event *event,
				uint32_t index);

static struct operand bind_truth(struct filter_binder *binder, const struct tcmd_event *event,
				 uint32_t index)
{
	struct operand operand = bind_node(binder, event, index);

	if (binder->reports && operand.type != OPERAND_ABSENT) {
		binder->reports[index].tested = true;
		binder->reports[index].tested_number |= is_number(&operand);
	}
	if (is_constant(&operand))
		return constant(operand.op.constant != 0);
	if (!is_number(&operand))
		return constant(0);

	struct operand knows = { OPERAND_SIGNED, { OP_TASK_KNOWS, .constant = operand.facts } };

	return operand.facts ? combine(binder, (struct filter_op){ OP_AND }, &knows, &operand) :
			       operand;
}

static struct operand bind_logic(struct filter_binder *binder, const struct tcmd_event *event,
				 const struct rule_node *node)
{
	struct operand left = bind_truth(binder, event, node->left);

	if (node->kind == TOKEN_NOT)
		return is_constant(&left) ?
			       constant(!left.op.constant) :
			       combine(binder, (struct filter_op){ OP_NOT }, &left, &absent);

	struct operand right = bind_truth(binder, event, node->right);
	bool decisive = node->kind == TOKEN_OR;

	if ((is_constant(&left) && left.op.constant == decisive) ||
	    (is_constant(&right) && right.op.constant == decisive))
		return constant(decisive);
	if (is_constant(&left) && is_constant(&right))
		return constant(!decisive);
	return combine(binder, (struct filter_op){ decisive ? OP_OR : OP_AND }, &left, &right);
}

static struct operand bind_operands(struct filter_binder *binder, const struct rule_node *node,
				    struct operand left, struct operand right)
{
	if (left.type == OPERAND_ABSENT || right.type == OPERAND_ABSENT)
		return absent;
	if (right.type == OPERAND_CPUS)
		return bind_cpus_test(binder, node, &left, &right);
	if (left.type > OPERAND_TEXT || right.type > OPERAND_TEXT)
		return type_mismatch(binder, node, "an array cannot be compared");
	if (left.type == OPERAND_TEXT || right.type == OPERAND_TEXT)
		return bind_text_test(binder, node, left, right);
	return bind_numbers(binder, node, left, right);
}

static struct operand bind_binary(struct filter_binder *binder, const struct tcmd_event *event,
				  const struct rule_node *node)
{
	struct operand left = bind_node(binder, event, node->left);
	struct operand right = bind_node(binder, event, node->right);
	struct operand result = bind_operands(binder, node, left, right);

	result.facts = left.facts | right.facts;
	return result;
}

static struct operand bind_node(struct filter_binder *binder, const struct tcmd_event *event,
				uint32_t index)
{
	const struct rule_node *node = &binder->rule->nodes.items[index];
	struct operand operand;

	switch (node->kind) {
	case TOKEN_NUMBER:
		operand = constant((int64_t)node->number);
		if (node->number > INT64_MAX)
			operand.type = OPERAND_UNSIGNED;
		break;
	case TOKEN_STRING:
		operand = (struct operand){ OPERAND_TEXT, { OP_STRING, .node = node } };
		break;
	case TOKEN_CPUS:
		operand = (struct operand){ OPERAND_CPUS, { OP_STRING, .node = node } };
		break;
	case TOKEN_NAME:
		operand = bind_name(binder, event, node);
		break;
	case TOKEN_NOT:
	case TOKEN_AND:
	case TOKEN_OR:
		operand = bind_logic(binder, event, node);
		break;
	default:
		operand = bind_binary(binder, event, node);
	}
	if (binder->reports && operand.type != OPERAND_ABSENT)
		binder->reports[index].bound = true;
	return operand;
}

uint32_t filter_bind(struct filter_binder *binder, const struct tcmd_event *event)
{
	uint32_t count = (uint32_t)binder->rule->nodes.count;

	if (!count)
		return OP_TRUE;
	return filter_emit(binder->program, bind_truth(binder, event, count - 1).op);
}

struct bound_value filter_bind_value(struct filter_binder *binder, const struct tcmd_event *event)
{
	struct operand root = bind_node(binder, event, (uint32_t)binder->rule->nodes.count - 1);

	return (struct bound_value){ root.type, filter_emit(binder->program, root.op) };
}
