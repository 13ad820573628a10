/* SPDX-License-Identifier: MIT */
#include "probe/fetch.h"

#include <ctype.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "event/syscall_signatures.h"
#include "private/parse.h"
#include "probe/describe.h"

#define MAX_WINDOW_BYTES 2048u
#define USER_BUFFER_BYTES 63u /* as much as the kernel's own event copies by default */
#define MAX_NAME_LENGTH 24 /* the kernel's 32, less the suffixes of hidden fields */

/* The parts of an argument. Those that it lacks are "". */
struct argument {
	const char *alias, *type, *expression, *count;
	bool starred; /* a '*' stands before the expression */
};

/* Where the evaluation of an expression has got to. */
struct operand {
	struct ctype type;
	bool in_memory; /* not loaded yet: it lies at @bit_offset from the value so far */
	uint32_t bit_offset, bits;
	const char *owner, *name;
	bool inline_string;
};

void fetches_deinit(struct fetches *fetches)
{
	vec_for_each(fetch, &fetches->list) {
		free(fetch->expression);
		free(fetch->description);
	}
	vec_deinit(&fetches->list);
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

/* Cuts @text into its parts, of which the expression is copied to @expression. */
static struct tcmd_error *split_argument(char *text, struct buf *expression, struct argument *ret)
{
	char *equals = strchr(text, '='), *bracket = strchr(text, '[');

	*ret = (struct argument){ "", "", "", "" };
	if (bracket) {
		char *end = strchr(bracket, ']');

		if (!end || *trim(end + 1) || (*end = '\0', !*trim(bracket + 1)))
			return error_new(INVALID, "expected [COUNT] at the end");
		*bracket = '\0';
		ret->count = trim(bracket + 1);
	}
	if (equals) {
		*equals = '\0';
		ret->alias = trim(text);
		if (!*ret->alias || isdigit((unsigned char)*ret->alias) ||
		    ret->alias[strspn(ret->alias, IDENTIFIER_CHARACTERS)])
			return error_new(INVALID, "'%s' cannot be the name of a field", ret->alias);
	}
	text = trim(equals ? equals + 1 : text);

	char *start = text + strlen(text);

	while (start > text && strchr(IDENTIFIER_CHARACTERS ".->", start[-1]))
		start--;
	buf_add_str(expression, start);
	ret->expression = buf_str(expression);
	*start = '\0';
	text = trim(text);
	ret->starred = *text && text[strlen(text) - 1] == '*';
	if (ret->starred)
		text[strlen(text) - 1] = '\0';
	ret->type = trim(text);
	return *ret->expression ? NULL : error_new(INVALID, "expected the name of an argument");
}

static bool is_result(const char *word)
{
	return str_equal(word, "ret") || str_equal(word, "retval");
}

static struct tcmd_error *find_parameter(const struct site *site, const char *word, int *ret)
{
	struct tcmd_nearest nearest = { .wanted = word };
	cleanup_buf struct buf all = {};
	char numbered[16];

	for (*ret = 0; (size_t)*ret < site->parameters.count; ++*ret) {
		const struct site_parameter *parameter = &site->parameters.items[*ret];

		snprintf(numbered, sizeof(numbered), "arg%d", *ret);
		if (str_equal(word, parameter->name) || str_equal(word, numbered))
			return *parameter->source ?
				       NULL :
				       error_new(UNSUPPORTED, "a probe cannot fetch %s of %s", word,
						 site->name);
		tcmd_nearest_offer(&nearest, parameter->name);
		buf_printf(&all, "%s%s", *ret ? ", " : "", parameter->name);
	}
	*ret = FETCH_RESULT;
	if (is_result(word) && site->has_result)
		return NULL;
	return error_new(INVALID, "%s(%s) has no '%s'%s", site->name, buf_str(&all), word,
			 tcmd_nearest_hint(&nearest));
}

static bool find_member(struct ctype type, const char *name, struct tcmd_nearest *nearest,
			struct ctype_member *ret)
{
	struct ctype_member member;

	for (uint32_t i = 0; ctype_member(type, i, &member); i++) {
		if (str_equal(member.name, name)) {
			*ret = member;
			return true;
		}
		if (*member.name) {
			tcmd_nearest_offer(nearest, member.name);
		} else if (find_member(member.type, name, nearest, ret)) {
			ret->bit_offset += member.bit_offset;
			return true;
		}
	}
	return false;
}

static struct tcmd_error *load(struct fetch *fetch, struct operand *operand)
{
	if (!operand->in_memory)
		return NULL;
	if (fetch->nr_loads == FETCH_MAX_LOADS)
		return error_new(LIMIT, "at most %d pointers can be followed", FETCH_MAX_LOADS);
	fetch->loads[fetch->nr_loads++] = operand->bit_offset / 8;
	operand->in_memory = false;
	operand->bit_offset = 0;
	return NULL;
}

/* Moves to what a pointer points to, or to the first element of an array. */
static struct tcmd_error *follow(struct fetch *fetch, struct operand *operand)
{
	struct ctype_shape shape = ctype_shape(operand->type);

	if (shape.class != CTYPE_ARRAY)
		TRY(load(fetch, operand));
	operand->type = shape.element;
	operand->in_memory = true;
	return NULL;
}

static struct tcmd_error *select_member(const char *name, bool arrow, struct fetch *fetch,
					struct operand *operand)
{
	struct tcmd_nearest nearest = { .wanted = name };
	enum ctype_class class = ctype_shape(operand->type).class;
	struct ctype_member member;

	if (arrow && (class == CTYPE_POINTER || class == CTYPE_ARRAY))
		TRY(follow(fetch, operand));
	else if (arrow || class == CTYPE_POINTER)
		return error_new(INVALID, "'%s' is %sa pointer", operand->name,
				 arrow ? "not " : "");

	struct ctype_shape shape = ctype_shape(operand->type);

	if (shape.class != CTYPE_STRUCT || !operand->in_memory)
		return error_new(INVALID, "'%s' leads to no structure in memory", operand->name);
	if (!find_member(operand->type, name, &nearest, &member))
		return error_new(INVALID, "struct %s has no member '%s'%s", shape.name, name,
				 tcmd_nearest_hint(&nearest));
	operand->type = member.type;
	operand->bit_offset += member.bit_offset;
	operand->bits = member.bits;
	operand->owner = shape.name;
	operand->name = member.name;
	return NULL;
}

static struct tcmd_error *evaluate(const struct site *site, const char *at, struct fetch *fetch,
				   struct operand *operand)
{
	char word[SITE_NAME_BYTES];
	int length = (int)strspn(at, IDENTIFIER_CHARACTERS);

	snprintf(word, sizeof(word), "%.*s", length, at);
	TRY(find_parameter(site, word, &fetch->parameter));
	*operand = (struct operand){ .type = site->result, .owner = site->name, .name = "ret" };
	if (fetch->parameter != FETCH_RESULT) {
		const struct site_parameter *parameter = &site->parameters.items[fetch->parameter];

		operand->type = parameter->type;
		operand->name = parameter->name;
		operand->inline_string = parameter->inline_string;
	}
	snprintf(fetch->name, sizeof(fetch->name), "%s", operand->name);
	for (at += length; *at; at += length) {
		bool arrow = str_has_prefix(at, "->");

		if (!arrow && *at != '.')
			return error_new(INVALID, "expected '->' or '.' before '%s'", at);
		at += arrow ? 2 : 1;
		length = (int)strspn(at, IDENTIFIER_CHARACTERS);
		snprintf(word, sizeof(word), "%.*s", length, at);
		TRY(select_member(word, arrow, fetch, operand));

		size_t used = strlen(fetch->name);

		snprintf(fetch->name + used, sizeof(fetch->name) - used, "_%s", operand->name);
	}
	return NULL;
}

/* As in event/typed_node.h: a plain number, an address or errno, or a number or errno. */
static char result_form(const struct site *site)
{
	struct syscall_signature signature;

	if (site->provider == PROVIDER_SYSCALL &&
	    syscall_signature_find(site->name, ARCH_UNKNOWN, &signature) &&
	    signature.returns_address)
		return 'a';
	return site->provider == PROVIDER_UPROBE ? 'i' : 'r';
}

static struct tcmd_error *compile_number(const struct site *site, struct fetch *fetch,
					 struct operand *operand, struct buf *description)
{
	struct ctype_shape shape = ctype_shape(operand->type);
	bool result = fetch->parameter == FETCH_RESULT && !operand->in_memory;
	uint32_t width = 8 * shape.bytes, shift = operand->bit_offset % width;

	if (!powerof2(shape.bytes) || shape.bytes > sizeof(uint64_t) ||
	    (operand->bits && shift + operand->bits > width))
		return error_new(UNSUPPORTED, "'%s' is too wide for a probe", operand->name);
	if (result && shape.class == CTYPE_UNKNOWN)
		shape.is_signed = true;
	snprintf(fetch->kernel_type, sizeof(fetch->kernel_type), "%c%u",
		 shape.is_signed ? 's' : 'u', width);
	if (operand->bits) {
		snprintf(fetch->kernel_type, sizeof(fetch->kernel_type), "b%u@%u/%u", operand->bits,
			 __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? width - shift - operand->bits :
								  shift,
			 width);
		operand->bit_offset -= shift;
		buf_printf(description, "%c%u:0:%u", shape.is_signed ? 'i' : 'u', shape.bytes,
			   operand->bits);
	} else if (result && shape.is_signed) {
		buf_printf(description, "%c%u", result_form(site), shape.bytes);
	} else if (shape.class == CTYPE_STRUCT ||
		   !describe_type(operand->type, operand->owner, operand->name, description)) {
		buf_printf(description, "x%u", shape.bytes);
	}
	fetch->kind = FETCH_NUMBER;
	return load(fetch, operand);
}

static struct tcmd_error *compile_string(struct fetch *fetch, struct operand *operand,
					 struct buf *description)
{
	fetch->kind = FETCH_STRING;
	buf_add_char(description, 's');
	if (operand->inline_string)
		return NULL;
	TRY(follow(fetch, operand));
	return load(fetch, operand);
}

/* @type is the elements', if the user gave it. */
static struct tcmd_error *compile_capture(const struct argument *argument, const struct ctype *type,
					  struct fetch *fetch, struct operand *operand,
					  struct buf *description)
{
	struct ctype_shape whole = ctype_shape(operand->type);
	bool is_array = *argument->count || (whole.class == CTYPE_ARRAY && !argument->starred);

	if (operand->inline_string || operand->bits ||
	    (!type && whole.class != CTYPE_POINTER && !operand->in_memory))
		return error_new(INVALID, "'%s' is no pointer; put a type before it",
				 operand->name);
	if (whole.class != CTYPE_STRUCT || !operand->in_memory)
		TRY(follow(fetch, operand));
	if (type)
		operand->type = *type;

	struct ctype_shape element = ctype_shape(operand->type);

	buf_add_str(description, is_array ? "[]" : "*");
	if (is_array && element.is_char)
		buf_add_str(description, "c1");
	else if (element.class == CTYPE_UNKNOWN ||
		 !describe_type(operand->type, "", "", description))
		return error_new(INVALID, "'%s' leads to no known size; put a type before it",
				 operand->name);
	if (element.bytes > MAX_WINDOW_BYTES)
		return error_new(LIMIT,
				 "'%s' leads to %u bytes, and a probe copies %u; name members",
				 operand->name, element.bytes, MAX_WINDOW_BYTES);
	fetch->kind = FETCH_CAPTURE;
	fetch->offset = operand->bit_offset / 8;
	fetch->element_bytes = element.bytes;
	fetch->fixed_count = is_array ? whole.count : 1;
	return NULL;
}

/* The kernel's file names are const unsigned char, while its u8 are bytes. */
static bool is_text(const struct ctype_shape *shape)
{
	struct ctype_shape element = ctype_shape(shape->element);

	return element.is_char || (shape->class == CTYPE_POINTER && element.is_const &&
				   !*element.alias && str_equal(element.name, "unsigned char"));
}

static struct tcmd_error *compile(struct fetches *fetches, const struct argument *argument,
				  struct fetch *fetch, struct buf *description)
{
	bool typed = *argument->type, counted = *argument->count;
	struct operand operand;
	struct ctype type;

	TRY(evaluate(fetches->site, argument->expression, fetch, &operand));
	if (!counted && str_equal(argument->type, "string"))
		return compile_string(fetch, &operand, description);
	if (typed)
		TRY(ctypes_parse(fetches->types, argument->type, &type));

	struct ctype_shape own = ctype_shape(operand.type);
	struct ctype_shape given = ctype_shape(typed ? type : operand.type);
	bool text = typed ? argument->starred && given.is_char :
			    !argument->starred && (operand.inline_string || is_text(&own));

	if (text && !counted)
		return compile_string(fetch, &operand, description);
	if (counted || argument->starred || given.class == CTYPE_ARRAY ||
	    (given.class == CTYPE_STRUCT && (typed || operand.in_memory)))
		return compile_capture(argument, typed ? &type : NULL, fetch, &operand,
				       description);
	if (typed)
		operand.type = type;
	return compile_number(fetches->site, fetch, &operand, description);
}

static bool name_is_taken(const struct fetches *fetches, const char *name)
{
	for (size_t i = 0; i < fetches->list.count; i++) {
		if (str_equal(fetches->list.items[i].name, name))
			return true;
	}
	return false;
}

/* Of a long name the end says most. */
static void settle_name(const struct fetches *fetches, const char *alias, struct fetch *fetch)
{
	char wanted[SITE_NAME_BYTES];

	snprintf(wanted, sizeof(wanted), "%s", *alias ? alias : fetch->name);

	const char *stem = wanted;

	while ((fetch->nr_loads || fetch->kind == FETCH_CAPTURE) &&
	       strlen(stem) > MAX_NAME_LENGTH - 2)
		stem = strchr(stem, '_') ? strchr(stem, '_') + 1 : stem + 1;
	stem += strspn(stem, "0123456789");
	snprintf(fetch->name, sizeof(fetch->name), "%s", stem);
	for (unsigned int n = 2; name_is_taken(fetches, fetch->name); n++)
		snprintf(fetch->name, sizeof(fetch->name), "%.32s%u", stem, n);
}

/* Takes @description, unless the fetch is left out. */
static struct tcmd_error *append(struct fetches *fetches, const struct argument *argument,
				 struct fetch *fetch, struct buf *description)
{
	if (fetch->parameter == FETCH_RESULT && !fetches->at_return) {
		fetches->wants_result = true;
		return NULL;
	}
	settle_name(fetches, argument->alias, fetch);
	if (!vec_push(&fetches->list, *fetch))
		return error_nomem();
	fetch = &fetches->list.items[fetches->list.count - 1];
	fetch->description = buf_take(description);
	if (fetch->kind != FETCH_CAPTURE && !(fetch->expression = strdup(argument->expression)))
		return error_nomem();
	return fetch->description ? NULL : error_nomem();
}

static struct tcmd_error *add_argument(struct fetches *fetches, const struct argument *argument)
{
	struct fetch fetch = { .count = FETCH_NO_COUNT };
	cleanup_buf struct buf description = {};
	int64_t count;

	TRY(compile(fetches, argument, &fetch, &description));
	if (isdigit((unsigned char)*argument->count)) {
		TRY(tcmd_parse_int(argument->count, 1, INT32_MAX, &count));
		fetch.fixed_count = (uint32_t)count;
	} else if (*argument->count) {
		TRY(fetches_need(fetches, argument->count, &fetch.count));
		if (fetch.count == FETCH_NO_COUNT)
			return NULL;
		if (fetches->list.items[fetch.count].kind != FETCH_NUMBER)
			return error_new(INVALID, "'%s' is not a number", argument->count);
	}
	return append(fetches, argument, &fetch, &description);
}

struct tcmd_error *fetches_add(struct fetches *fetches, const char *text)
{
	cleanup_free char *copy = strdup(text);
	cleanup_buf struct buf expression = {};
	struct argument argument;

	if (!copy)
		return error_nomem();
	TRY(split_argument(copy, &expression, &argument));
	for (size_t i = 0; i < fetches->list.count; i++) {
		/* An array before it may have brought it in as its count. */
		if (str_equal(fetches->list.items[i].name, text + strspn(text, " ")))
			return NULL;
	}
	return add_argument(fetches, &argument);
}

struct tcmd_error *fetches_need(struct fetches *fetches, const char *expression, int *ret)
{
	size_t count = fetches->list.count;

	for (*ret = 0; (size_t)*ret < count; ++*ret) {
		const struct fetch *fetch = &fetches->list.items[*ret];

		if (fetch->expression && (str_equal(fetch->expression, expression) ||
					  str_equal(fetch->name, expression)))
			return NULL;
	}
	TRY(add_argument(fetches, &(struct argument){ "", "", expression, "" }));
	if (fetches->list.count == count)
		*ret = FETCH_NO_COUNT;
	else if (fetches->list.items[*ret].kind == FETCH_CAPTURE)
		return error_new(INVALID, "'%s' is neither a number nor a string", expression);
	return NULL;
}

static struct tcmd_error *add_as_number(struct fetches *fetches, const char *name)
{
	struct fetch fetch = { .count = FETCH_NO_COUNT };
	cleanup_buf struct buf description = {};
	struct operand operand;

	TRY(evaluate(fetches->site, name, &fetch, &operand));
	TRY(compile_number(fetches->site, &fetch, &operand, &description));
	return append(fetches, &(struct argument){ "", "", name, "" }, &fetch, &description);
}

struct tcmd_error *fetches_add_parameters(struct fetches *fetches, bool strings)
{
	const struct site *site = fetches->site;

	for (size_t i = 0; site->typed && i < site->parameters.count; i++) {
		const struct site_parameter *parameter = &site->parameters.items[i];

		if (!*parameter->source || !*parameter->name)
			continue;
		if (parameter->inline_string || (strings && parameter->surely_text))
			TRY(add_argument(fetches,
					 &(struct argument){ "", "string", parameter->name, "" }));
		else
			TRY(add_as_number(fetches, parameter->name));
	}
	return NULL;
}

/* Return: the index of the fetch that is parameter @index as a number, or FETCH_NO_COUNT. */
static int find_plain_parameter(const struct fetches *fetches, int index)
{
	for (size_t i = 0; i < fetches->list.count; i++) {
		const struct fetch *fetch = &fetches->list.items[i];

		if (fetch->parameter == index && fetch->kind == FETCH_NUMBER && !fetch->nr_loads)
			return (int)i;
	}
	return FETCH_NO_COUNT;
}

struct tcmd_error *fetches_follow_user_copies(struct fetches *fetches, const char *filter,
					      bool captures)
{
	for (int i = 0; (size_t)i < fetches->site->parameters.count; i++) {
		enum site_copy copy = fetches->site->parameters.items[i].copy;
		int index = find_plain_parameter(fetches, i),
		    count = find_plain_parameter(fetches, i + 1);

		if (!copy || index == FETCH_NO_COUNT ||
		    (copy == SITE_COPY_COUNTED && (!captures || count == FETCH_NO_COUNT)))
			continue;

		struct fetch *fetch = &fetches->list.items[index];

		if (strstr(filter, fetch->name))
			continue;
		if (copy == SITE_COPY_STRING) {
			fetch->kind = FETCH_STRING;
			fetch->nr_loads = 1;
		} else {
			fetch->kind = FETCH_CAPTURE;
			fetch->element_bytes = 1;
			fetch->window_bytes = USER_BUFFER_BYTES;
			fetch->count = count;
		}
		free(fetch->description);
		fetch->description = strdup(copy == SITE_COPY_STRING ? "s" : "[]b1");
		if (!fetch->description)
			return error_nomem();
	}
	return NULL;
}

static uint32_t wanted_bytes(const struct fetch *fetch)
{
	uint64_t count = fetch->count == FETCH_NO_COUNT ? fetch->fixed_count : UINT32_MAX;

	return (uint32_t)MIN(count * fetch->element_bytes, MAX_WINDOW_BYTES);
}

static uint32_t total_bytes(const struct fetches *fetches, uint32_t limit)
{
	uint32_t total = 0;

	for (size_t i = 0; i < fetches->list.count; i++) {
		if (fetches->list.items[i].kind == FETCH_CAPTURE)
			total += MIN(wanted_bytes(&fetches->list.items[i]), limit);
	}
	return total;
}

struct tcmd_error *fetches_size_windows(struct fetches *fetches, uint32_t room_bytes)
{
	uint32_t limit = MAX_WINDOW_BYTES;

	while (total_bytes(fetches, limit) > room_bytes)
		limit -= sizeof(uint64_t);
	vec_for_each(fetch, &fetches->list) {
		if (fetch->kind != FETCH_CAPTURE)
			continue;
		fetch->window_bytes = MIN(wanted_bytes(fetch), limit);
		fetch->window_bytes -= fetch->window_bytes % fetch->element_bytes;
		if (!fetch->window_bytes)
			return error_new(LIMIT, "an event has no room for all of '%s'",
					 fetch->name);
	}
	return NULL;
}
