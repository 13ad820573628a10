/* SPDX-License-Identifier: MIT */
#include "probe/site.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "event/catalog.h"
#include "event/elf/demangle.h"
#include "event/elf/functions.h"
#include "event/layout.h"
#include "private/parse.h"
#include "trace-dat/meta/meta.h"
#include "tracefs/ftrace.h"
#include "tracefs/inventory.h"
#include "probe/program.h"
#include "probe/syscall_data.h"

#define SYSCALL_PREFIX "syscalls:sys_enter_"
#define UNTYPED_PARAMETERS 6

/* Uprobes do not know $argN. */
static const char *const argument_registers[UNTYPED_PARAMETERS] = {
#if defined(__x86_64__)
	"%di", "%si", "%dx", "%cx", "%r8", "%r9",
#elif defined(__aarch64__)
	"%x0", "%x1", "%x2", "%x3", "%x4", "%x5",
#elif defined(__arm__)
	"%r0", "%r1", "%r2", "%r3", "$stack0", "$stack1",
#elif defined(__i386__)
	"$stack1", "$stack2", "$stack3", "$stack4", "$stack5", "$stack6",
#elif defined(__s390x__)
	"%r2", "%r3", "%r4", "%r5", "%r6", "$stack20",
#elif defined(__riscv)
	"%a0", "%a1", "%a2", "%a3", "%a4", "%a5",
#else
	NULL,
#endif
};

struct search {
	struct site_finder *finder;
	const struct probe_spec *spec;
	site_fn *found;
	void *context;
	const char *pattern;
	size_t matches;
	struct tcmd_nearest nearest;

	/* For a class of system calls. */
	unsigned int classes_to_skip;
	unsigned int kinds; /* of the parameters of those found, as bits */
	const char *path_function;
};

static void site_deinit(struct site *site)
{
	vec_deinit(&site->parameters);
}
#define cleanup_site __attribute__((cleanup(site_deinit)))

void site_finder_deinit(struct site_finder *finder)
{
	ctypes_destroy(finder->types);
	names_free(&finder->events);
	names_free(&finder->functions);
}

static bool matches(struct search *search, const char *name)
{
	if (fnmatch(search->pattern, name, 0)) {
		tcmd_nearest_offer(&search->nearest, name);
		return false;
	}
	search->matches++;
	return true;
}

static bool is_text(const struct site_parameter *parameter)
{
	return str_equal(parameter->spelling, "const char *") && !strstr(parameter->name, "buf");
}

static enum site_copy copy_of(const struct tcmd_field *field, const struct tcmd_field *copy)
{
	if (copy && !copy->related_index)
		return SITE_COPY_STRING;
	return copy && copy->related_index == field->index + 1 ? SITE_COPY_COUNTED : SITE_COPY_NONE;
}

/* @copy is the kernel's own of what @field points to, or NULL. */
static struct tcmd_error *add_field(struct search *search, const struct tcmd_field *field,
				    const struct tcmd_field *copy, struct site *site)
{
	struct site_parameter *parameter = vec_add(&site->parameters);
	char sized[8];

	if (!parameter)
		return error_nomem();
	snprintf(parameter->name, sizeof(parameter->name), "%s", field->name);
	snprintf(parameter->spelling, sizeof(parameter->spelling), "%s%s", field->c_type,
		 field->flags & FIELD_POINTER ? "" : " ");
	parameter->inline_string = field->type == TCMD_TYPE_STRING;
	parameter->copy = copy_of(field, copy);
	parameter->surely_text = copy ? parameter->copy == SITE_COPY_STRING : is_text(parameter);
	if (parameter->inline_string || field_is_number(field))
		snprintf(parameter->source, sizeof(parameter->source), "$%s", field->name);
	snprintf(sized, sizeof(sized), "__%c%u", field->flags & FIELD_SIGNED ? 's' : 'u',
		 8 * field->element_bytes);
	/* Some system calls declare a descriptor as unsigned, though programs pass them -1. */
	bool descriptor = site->provider == PROVIDER_SYSCALL && str_equal(field->name, "fd");

	if (field_is_number(field) &&
	    !ctypes_try(search->finder->types, descriptor ? "int" : field->c_type,
			&parameter->type))
		ctypes_try(search->finder->types, field->flags & FIELD_POINTER ? "void *" : sized,
			   &parameter->type);
	return NULL;
}

static struct tcmd_error *add_fields(struct search *search, const char *event, struct site *site)
{
	cleanup_dat_meta struct dat_meta *meta = NULL;
	cleanup_with(catalog_destroy) struct tcmd_catalog *catalog = NULL;
	cleanup_buf struct buf format = {};

	TRY(ftrace_read(event_path("", event, "format"), &format));
	TRY(dat_meta_create(&meta));
	TRY(dat_meta_add_format(meta, site->provider == PROVIDER_SYSCALL ? "syscalls" : "probed",
				format.data, format.len));
	TRY(catalog_create(meta, &catalog));
	if (!catalog->event_count)
		return error_new(UNSUPPORTED, "the format of %s cannot be read", event);

	const struct event_layout *layout = event_layout(&catalog->events[0]);

	for (unsigned int i = layout->common_count; i < layout->field_count; i++) {
		const struct tcmd_field *field = &layout->fields[i];

		if (!str_equal(field->name, "__syscall_nr") &&
		    !(field->flags & (FIELD_USER_COPY | FIELD_COPY_STATUS)))
			TRY(add_field(search, field, layout_find_user_copy(layout, field->name),
				      site));
	}
	site->typed = true;
	return NULL;
}

static bool is_in_class(struct search *search, const char *name)
{
	struct syscall_signature signature = {};
	unsigned int wanted = search->spec->classes, skipped = search->classes_to_skip;

	syscall_signature_find(name, ARCH_UNKNOWN, &signature);
	if (wanted != PROBE_ALL_CLASSES && !(wanted & signature.classes))
		return false;
	search->matches++;
	if (skipped == PROBE_ALL_CLASSES || (skipped & signature.classes))
		return false;
	for (unsigned int i = 0; i < signature.count; i++)
		search->kinds |= 1u << signature.parameters[i].kind;
	return true;
}

/* A listing has only the calls themselves. */
static bool wants_data(const struct search *search)
{
	return search->spec->classes && search->spec->at_entry && search->finder->held;
}

static struct tcmd_error *report_event(struct search *search, struct site *site)
{
	TRY(search->found(search->context, site));
	site->has_path_probe = search->path_function;
	for (site->data = SITE_DATA_ENTRY; wants_data(search) && site->data <= SITE_DATA_ARGV_REST;
	     site->data++)
		TRY(search->found(search->context, site));
	return NULL;
}

static struct tcmd_error *try_event(struct search *search, const char *event)
{
	bool syscall = search->spec->provider == PROVIDER_SYSCALL;
	cleanup_free char *system = strndup(event, strcspn(event, ":"));
	cleanup_site struct site site = { .provider = search->spec->provider, .scope = "" };

	if (!system)
		return error_nomem();
	if (syscall ? !str_has_prefix(event, SYSCALL_PREFIX) :
		      fnmatch(search->spec->scope, system, 0))
		return NULL;
	site.name = event + (syscall ? strlen(SYSCALL_PREFIX) : strlen(system) + 1);
	if (search->spec->classes ? !is_in_class(search, site.name) : !matches(search, site.name))
		return NULL;
	site.scope = syscall ? "" : system;
	site.has_result = syscall;
	if (syscall)
		ctypes_try(search->finder->types, "long", &site.result);
	TRY(add_fields(search, event, &site));
	return report_event(search, &site);
}

static const char *kernel_name(const struct names *events, const char *name)
{
	const char *other = syscall_kernel_name(name);
	char event[sizeof(SYSCALL_PREFIX) + SITE_NAME_BYTES];

	snprintf(event, sizeof(event), SYSCALL_PREFIX "%s", other ?: name);
	return other && names_has(events, event) ? other : name;
}

static struct tcmd_error *find_events(struct search *search)
{
	if (!search->finder->events.count) {
		TRY(inventory_events(&search->finder->events));
		names_sort(&search->finder->events);
	}
	if (search->spec->provider == PROVIDER_SYSCALL)
		search->pattern = kernel_name(&search->finder->events, search->pattern);
	names_each(event, &search->finder->events)
		TRY(try_event(search, event));
	return NULL;
}

static struct tcmd_error *add_untyped_parameters(struct site *site)
{
	for (unsigned int i = 0; i < UNTYPED_PARAMETERS; i++) {
		struct site_parameter *parameter = vec_add(&site->parameters);

		if (!parameter)
			return error_nomem();
		snprintf(parameter->name, sizeof(parameter->name), "arg%u", i);
		if (site->provider == PROVIDER_KPROBE)
			snprintf(parameter->source, sizeof(parameter->source), "$arg%u", i + 1);
		else if (argument_registers[i])
			strcpy(parameter->source, argument_registers[i]);
	}
	site->has_result = true;
	return NULL;
}

static struct tcmd_error *add_parameters(struct ctype function, struct site *site)
{
	struct ctype_member member;
	bool in_registers = true;

	for (uint32_t i = 0; ctype_member(function, i, &member); i++) {
		struct site_parameter *parameter = vec_add(&site->parameters);
		cleanup_buf struct buf spelling = {};

		if (!parameter)
			return error_nomem();
		ctype_spell(member.type, &spelling);
		snprintf(parameter->name, sizeof(parameter->name), "%s", member.name);
		snprintf(parameter->spelling, sizeof(parameter->spelling), "%s",
			 buf_str(&spelling));
		parameter->type = member.type;
		parameter->surely_text = is_text(parameter);
		/* A value that needs more than one register moves those after it. */
		in_registers &= ctype_shape(member.type).bytes <= sizeof(long);
		if (in_registers)
			snprintf(parameter->source, sizeof(parameter->source), "$arg%u", i + 1);
	}
	site->typed = true;
	site->result = ctype_shape(function).element;
	site->has_result = ctype_shape(site->result).class != CTYPE_VOID;
	return NULL;
}

static struct tcmd_error *report_function(struct search *search, const char *name)
{
	cleanup_site struct site site = {
		.provider = PROVIDER_KPROBE, .scope = "", .name = name, .target = name
	};
	struct ctype function;

	if (ctypes_function(search->finder->types, name, &function))
		TRY(add_parameters(function, &site));
	else
		TRY(add_untyped_parameters(&site));
	return search->found(search->context, &site);
}

static struct tcmd_error *report_data_function(struct search *search, enum site_data data,
					       const char *name, const char *target)
{
	cleanup_site struct site site = { .provider = PROVIDER_KPROBE,
					  .scope = "",
					  .name = data == SITE_DATA_PATH ? "path" : "peer",
					  .target = target,
					  .data = data };
	struct ctype function;

	if (!name || !(search->kinds & syscall_data_kinds(data)) ||
	    !ctypes_function(search->finder->types, name, &function))
		return NULL;
	TRY(add_parameters(function, &site));
	return search->found(search->context, &site);
}

static struct tcmd_error *find_classes(struct search *search)
{
	const struct probe_spec *spec = search->spec;
	struct site_finder *finder = search->finder;
	bool is_plain = spec->at_entry && spec->at_return && !spec->predicate && !spec->stack &&
			!spec->user_stack;
	cleanup_buf struct buf target = {};

	search->classes_to_skip = is_plain ? finder->classes_found : 0;
	if (wants_data(search) && spec->classes != SYSCALL_CLASS_NET)
		search->path_function = syscall_data_find_path_function(finder->types, &target);
	TRY(find_events(search));
	if (!wants_data(search))
		return NULL;
	if (is_plain) {
		search->kinds &= ~finder->kinds_found;
		finder->kinds_found |= search->kinds;
		finder->classes_found |= spec->classes;
	}

	const char *peer_function = syscall_data_find_peer_function(finder->types);

	TRY(report_data_function(search, SITE_DATA_PATH, search->path_function, buf_str(&target)));
	return report_data_function(search, SITE_DATA_PEER, peer_function, peer_function);
}

static struct tcmd_error *read_functions(struct names *functions)
{
	if (functions->count)
		return NULL;
	TRY(ftrace_read_lines("available_filter_functions", functions));
	names_each(line, functions)
		line[strcspn(line, " ")] = '\0';
	names_sort(functions);
	return NULL;
}

/* A glob passes over the compiler's clones, whose arguments differ, and names that are not unique. */
static bool suits_a_glob(const struct names *functions, size_t i)
{
	const char *name = functions->at[i];

	return !strchr(name, '.') && !str_has_prefix(name, "__ftrace_invalid") &&
	       !(i + 1 < functions->count && str_equal(name, functions->at[i + 1])) &&
	       !(i && str_equal(name, functions->at[i - 1]));
}

static struct tcmd_error *find_functions(struct search *search)
{
	const char *pattern = search->spec->function;
	struct names *functions = &search->finder->functions;
	struct ctype function;

	/* The kernel takes long to list its functions. */
	if (!is_glob(pattern) && ctypes_function(search->finder->types, pattern, &function)) {
		search->matches++;
		return report_function(search, pattern);
	}
	TRY(read_functions(functions));
	for (size_t i = 0; i < functions->count; i++) {
		bool eligible = is_glob(pattern) ? suits_a_glob(functions, i) : !search->matches;

		if (eligible && matches(search, functions->at[i]))
			TRY(report_function(search, functions->at[i]));
	}
	return NULL;
}

static struct tcmd_error *report_user_function(struct search *search, const char *path,
					       uint64_t offset, const char *name)
{
	cleanup_buf struct buf target = {};
	cleanup_site struct site site = { .provider = PROVIDER_UPROBE,
					  .scope = search->spec->scope,
					  .name = name };

	buf_printf(&target, "%s:0x%" PRIx64, path, offset);
	site.target = buf_str(&target);
	TRY(add_untyped_parameters(&site));
	return search->found(search->context, &site);
}

/* A function has the name of its source, which may look like a glob, and the linker's. */
static bool names_function(struct search *search, const struct elf_function *function,
			   const char *name)
{
	if (str_equal(search->pattern, name) || str_equal(search->pattern, function->name)) {
		search->matches++;
		return true;
	}
	/* A cold part is jumped to, so a return probe would overwrite something else. */
	if (is_glob(search->pattern) && (function->indirect || strstr(name, ".cold")))
		return false;
	return matches(search, name) ||
	       (str_has_prefix(search->pattern, "_Z") && matches(search, function->name));
}

static struct tcmd_error *find_user_functions(struct search *search)
{
	cleanup_elf_functions struct elf_functions functions = {};
	cleanup_program struct program program = {};
	cleanup_buf struct buf name = {};
	uint64_t probed = UINT64_MAX, offset;

	TRY(program_open(search->spec->scope, search->finder->held, &program));
	TRY(elf_functions_load(&functions, &program.file, -1));
	vec_for_each(function, &functions.list) {
		if (!elf_file_offset(&program.file, function->address, &offset) || offset == probed)
			continue;
		name.len = 0;
		demangle(function->name, &name);
		if (!names_function(search, function, buf_str(&name)))
			continue;
		if (function->indirect)
			return error_new(UNSUPPORTED,
					 "%s only picks a version of itself when it is loaded",
					 buf_str(&name));
		probed = offset;
		TRY(report_user_function(search, program.path, offset, buf_str(&name)));
	}
	return buf_error(&name);
}

static struct tcmd_error *add_usdt_parameter(struct search *search, unsigned int index,
					     struct site *site)
{
	const struct usdt_argument *argument = &site->places->arguments[index];
	struct site_parameter *parameter = vec_add(&site->parameters);
	char type[16];

	if (!parameter)
		return error_nomem();
	snprintf(parameter->name, sizeof(parameter->name), "arg%u", index);
	for (size_t i = 0; i < site->nr_places; i++) {
		if (!*site->places[i].arguments[index].source) {
			strcpy(parameter->spelling, "unreadable ");
			return NULL;
		}
	}
	snprintf(type, sizeof(type), "__%c%u", argument->is_signed ? 's' : 'u',
		 8 * argument->bytes);
	snprintf(parameter->spelling, sizeof(parameter->spelling), "%s ", type + 2);
	snprintf(parameter->source, sizeof(parameter->source), "%s", argument->source);
	return ctypes_parse(search->finder->types, type, &parameter->type);
}

static struct tcmd_error *report_usdt(struct search *search, const char *path,
				      const struct usdt_place *places, size_t count)
{
	cleanup_site struct site site = { .provider = PROVIDER_USDT,
					  .scope = search->spec->scope,
					  .name = places->name,
					  .target = path,
					  .typed = true,
					  .places = places,
					  .nr_places = count };

	for (unsigned int i = 0; i < places->nr_arguments; i++)
		TRY(add_usdt_parameter(search, i, &site));
	return search->found(search->context, &site);
}

static struct tcmd_error *find_usdt(struct search *search)
{
	cleanup_usdt_places struct usdt_places places = {};
	cleanup_program struct program program = {};

	TRY(program_open(search->spec->scope, search->finder->held, &program));
	TRY(error_wrap(usdt_places_load(&program.file, &places), "%s", search->spec->scope));
	if (!places.list.count)
		return error_new(NOT_FOUND, "%s has no USDT probes", search->spec->scope);
	for (size_t first = 0, end = 0; first < places.list.count; first = end) {
		const struct usdt_place *all = places.list.items;

		while (end < places.list.count && usdt_places_share_event(&all[first], &all[end]))
			end++;
		if (matches(search, all[first].name))
			TRY(report_usdt(search, program.path, &all[first], end - first));
	}
	return NULL;
}

struct tcmd_error *site_find(struct site_finder *finder, const struct probe_spec *spec,
			     site_fn *found, void *context)
{
	struct search search = { finder,  spec,		  found,
				 context, spec->function, .nearest.wanted = spec->function };

	if (spec->provider == PROVIDER_PROFILE)
		return found(context,
			     &(struct site){ PROVIDER_PROFILE, "", "profile", .typed = true });
	if (spec->provider == PROVIDER_KPROBE)
		TRY(find_functions(&search));
	else if (spec->provider == PROVIDER_UPROBE)
		TRY(find_user_functions(&search));
	else if (spec->classes)
		TRY(find_classes(&search));
	else if (spec->provider == PROVIDER_USDT)
		TRY(find_usdt(&search));
	else
		TRY(find_events(&search));
	if (search.matches)
		return NULL;
	return error_new(NOT_FOUND, "no %s matches '%s'%s", provider_names[spec->provider],
			 spec->function, tcmd_nearest_hint(&search.nearest));
}
