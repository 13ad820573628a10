// SPDX-License-Identifier: MIT
/* Turning a format string and its arguments into steps. */
#include "print/compiler.h"

static const struct expr *next_argument(struct compiler *cc, struct program *program)
{
	if (!compiler_accept(cc, ','))
		return cc->token.kind == TOKEN_END ? compiler_fail(cc, "it has too few arguments") :
						     compiler_unexpected(cc);

	const struct expr *argument = parse_expression(cc);

	program->cost += argument->cost + 1;
	program->depth = MAX(program->depth, argument->depth);
	if (program->cost > EXPR_MAX_COST)
		compiler_fail(cc, "it is too large");
	return argument;
}

static void parse_step_arguments(struct compiler *cc, struct program *program, struct step *step)
{
	if (step->spec.flags & SPEC_STAR_WIDTH)
		step->width = next_argument(cc, program);
	if (step->spec.flags & SPEC_STAR_PRECISION)
		step->precision = next_argument(cc, program);
	step->argument = next_argument(cc, program);
	if (step->spec.conversion == 's')
		step->argument = build_as_text(cc, step->argument);
	else if (step->argument->kind == EXPR_FIELD && step->spec.conversion == 'p' &&
		 step->spec.extension[1] == '4' && step->argument->field->size == 4)
		step->argument = build_field_bytes(cc, step->argument->field); /* as in stock */
	step_select(step, cc->job->kernel_style);
}

/* The kernel swallows a word that directly follows %pM; stock prints it. */
static const char *keep_word_after_mac(const char *start, const char *end, struct spec *spec)
{
	if (!str_has_prefix(start, "pM") || strchr("RF", start[2]))
		return end;
	spec->extension[1] = '\0';
	return start + 2;
}

/* Copies text to @step's literal up to a conversion, and returns what follows that. */
static const char *split_literal(struct compiler *cc, const char *at, char *literal,
				 struct step *step)
{
	step->literal = literal;
	while (*at) {
		char c = *at++;

		if (c == '%') {
			const char *end = spec_parse(at, cc->long_bytes, &step->spec);

			if (!step->spec.conversion && *end)
				compiler_fail(cc, "it has an unknown conversion");
			at = cc->job->kernel_style ? end :
						     keep_word_after_mac(at, end, &step->spec);
			if (step->spec.conversion != '%')
				return at;
		}
		literal[step->literal_length++] = c;
	}
	step->spec.conversion = '\0';
	return at;
}

static size_t count_percent_signs(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '%';
	return count;
}

/* A format string and its arguments. NULL on failure. */
static const struct program *parse_printf(struct compiler *cc)
{
	const struct expr *format = parse_strings(cc);

	if (!cc->failed && format->literal.length > PROGRAM_MAX_FORMAT_BYTES)
		compiler_fail(cc, "it is too large");
	if (cc->failed)
		return NULL;

	const char *at = format->literal.data;
	size_t most_steps = count_percent_signs(at) + 1;
	char *literals = compiler_alloc(cc, format->literal.length + STEP_LITERAL_SLACK);
	struct program *program =
		compiler_alloc(cc, sizeof(*program) + most_steps * sizeof(struct step));

	while (literals && program && !cc->failed) {
		struct step *step = &program->steps[program->step_count++];

		at = split_literal(cc, at, literals, step);
		literals += step->literal_length;
		program->room += step->literal_length + STEP_ROOM;
		if (!step->spec.conversion)
			break;
		parse_step_arguments(cc, program, step);
	}
	/* printf ignores arguments that are left over. */
	while (compiler_accept(cc, ',') && cc->token.kind != TOKEN_END)
		parse_expression(cc);
	return cc->failed ? NULL : program;
}

const struct expr *parse_printed_text(struct compiler *cc)
{
	const struct program *program = parse_printf(cc);

	if (!program)
		return compiler_unexpected(cc);
	return build_node(cc, (struct expr){ .kind = EXPR_PROGRAM,
					     .type = c_pointer(cc, 1),
					     .depth = program->depth,
					     .cost = program->cost,
					     .program = program });
}

const struct program *compile_format(struct compilation *job, const char *text)
{
	struct compiler cc = {
		.job = job,
		.long_bytes = job->event->catalog->long_bytes,
		.token = token_scan(text),
	};

	job->problem[0] = job->unknown_name[0] = '\0';
	job->named_fields = 0;
	job->first_flags = NULL;
	cc.guard = build_constant(&cc, C_INT, 1);
	cc.printed = build_literal(&cc, "", 0);

	const struct program *program = parse_printf(&cc);

	if (cc.token.kind != TOKEN_END)
		compiler_unexpected(&cc);
	return cc.failed ? NULL : program;
}
