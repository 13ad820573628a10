/* SPDX-License-Identifier: MIT */
#include "probe/syscall_data.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "tracefs/ftrace.h"

#define SOCKET_ADDRESS_BYTES 112u /* a sockaddr_un, in whole words */
#define PATH_FUNCTION "getname_flags"
#define LATER_PATH_FUNCTION "do_getname"
#define PEER_FUNCTION "move_addr_to_user"

unsigned int syscall_data_kinds(enum site_data data)
{
	return data == SITE_DATA_PATH ? 1u << PARAMETER_PATH :
					1u << PARAMETER_PEER | 1u << PARAMETER_PEER_MSGHDR;
}

static bool can_probe(struct ctypes *types, const char *name, struct ctype *ret)
{
	return ftrace_exists("kprobe_events") && ctypes_function(types, name, ret);
}

/* Before Linux 7.0 the copy of a path remembers where it came from. */
static bool keeps_user_pointer(struct ctype filename_pointer)
{
	struct ctype_member member;

	for (uint32_t i = 0; ctype_member(ctype_shape(filename_pointer).element, i, &member); i++) {
		if (str_equal(member.name, "uptr"))
			return true;
	}
	return false;
}

/* The compiler may split off a function's body, and the callers in its file then go straight there. */
static void find_body(const char *function, struct buf *target)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[KIB], wanted[SITE_NAME_BYTES];

	snprintf(wanted, sizeof(wanted), " %s.part.", function);
	while (symbols && !target->len && fgets(line, sizeof(line), symbols)) {
		const char *name = strstr(line, wanted);

		if (name && !strstr(name, ".cold"))
			buf_add(target, name + 1, strcspn(name + 1, "\t\n"));
	}
	if (symbols)
		fclose(symbols);
}

const char *syscall_data_find_path_function(struct ctypes *types, struct buf *target)
{
	const char *name = PATH_FUNCTION;
	struct ctype function;

	if (!can_probe(types, name, &function))
		return NULL;
	/* The arguments of such a part may be anywhere, so it will do only if its result has all. */
	if (keeps_user_pointer(ctype_shape(function).element))
		find_body(name, target);
	else if (can_probe(types, LATER_PATH_FUNCTION, &function))
		name = LATER_PATH_FUNCTION;
	if (!target->len)
		buf_add_str(target, name);
	return name;
}

const char *syscall_data_find_peer_function(struct ctypes *types)
{
	struct ctype function;

	return can_probe(types, PEER_FUNCTION, &function) ? PEER_FUNCTION : NULL;
}

static struct tcmd_error *TCMD_PRINTF(2, 3) add(struct fetches *fetches, const char *format, ...)
{
	cleanup_buf struct buf text = {};
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	return buf_error(&text) ?: fetches_add(fetches, buf_str(&text));
}

static struct fetch *last_fetch(const struct fetches *fetches)
{
	return &fetches->list.items[fetches->list.count - 1];
}

static struct tcmd_error *describe_as_bytes(struct fetch *fetch)
{
	free(fetch->description);
	fetch->description = strdup("[]b1");
	return fetch->description ? NULL : error_nomem();
}

/* It is read in words, since each read of a NULL address costs a page fault. */
static struct tcmd_error *add_socket_address(struct fetches *fetches, const char *name,
					     const char *pointer, const char *length)
{
	TRY(add(fetches, "%s=u8 %s[%s]", name, pointer, length));
	last_fetch(fetches)->window_bytes = SOCKET_ADDRESS_BYTES;
	last_fetch(fetches)->word_bytes = sizeof(uint64_t);
	return describe_as_bytes(last_fetch(fetches));
}

/*
 * The kernel drops an event that its strings make larger than a page, and cannot stop at the end
 * of a list. So the first few have an event to themselves, which what follows them cannot burst.
 */
static struct tcmd_error *add_argv(struct fetches *fetches, const char *name, unsigned int index,
				   uint32_t first, uint32_t end)
{
	TRY(add(fetches, "%s" SYSCALL_ARGV_UNREAD "=u64 arg%u", name, index));
	TRY(add(fetches, "%s=unsigned long arg%u[%u]", name, index, end + 1));

	struct fetch *fetch = last_fetch(fetches);

	fetch->window_bytes = fetch->fixed_count * fetch->element_bytes;
	fetch->first_string = first;
	fetch->string_count = end - first;
	return describe_as_bytes(fetch);
}

/* Calls whose flags are in a structure. */
static struct tcmd_error *add_members(struct fetches *fetches)
{
	if (str_equal(fetches->site->name, "clone3"))
		return add(fetches, "uargs->flags") ?: add(fetches, "uargs->exit_signal");
	if (str_equal(fetches->site->name, "openat2"))
		return add(fetches, "how->flags")	 ?:
			       add(fetches, "how->mode") ?:
							   add(fetches, "how->resolve");
	return NULL;
}

/* Since Linux 6.11 these take an empty path without copying it. */
static bool may_skip_copy(const struct site *site)
{
	return str_equal(site->name, "newfstatat") || str_equal(site->name, "statx");
}

static bool needs_string(const struct site *site, enum parameter_kind kind, unsigned int index)
{
	bool has_short_copy = site->parameters.items[index].copy;

	if (kind == PARAMETER_TEXT)
		return !has_short_copy;
	return kind == PARAMETER_PATH &&
	       (!site->has_path_probe || (may_skip_copy(site) && !has_short_copy));
}

static struct tcmd_error *add_parameter(struct fetches *fetches,
					const struct syscall_parameter *parameter,
					unsigned int index, bool lasting, bool has_types)
{
	const struct site *site = fetches->site;
	const struct site_parameter *own = &site->parameters.items[index];

	if (site->data == SITE_DATA_ARGV_REST)
		return parameter->kind != PARAMETER_ARGV || lasting ?
			       NULL :
			       add_argv(fetches, SYSCALL_ARGV_REST, index, SYSCALL_ARGV_FIRST,
					SYSCALL_ARGV_MOST);
	if (needs_string(site, parameter->kind, index))
		return add(fetches, "%s=string arg%u", parameter->name, index);
	if (lasting)
		return NULL;
	if (parameter->kind == PARAMETER_ARGV)
		return add_argv(fetches, parameter->name, index, 0, SYSCALL_ARGV_FIRST);
	if (parameter->kind == PARAMETER_ADDRESS)
		return add_socket_address(fetches, parameter->name, own[0].name, own[1].name);
	if (parameter->kind == PARAMETER_MSGHDR && has_types)
		return add_socket_address(fetches, parameter->name, "arg1->msg_name",
					  "arg1->msg_namelen");
	return NULL;
}

static struct tcmd_error *add_parameters(struct fetches *fetches, bool lasting)
{
	const struct site *site = fetches->site;
	struct syscall_signature signature;
	struct ctype type;

	if (!syscall_signature_find(site->name, ARCH_UNKNOWN, &signature) ||
	    signature.count != site->parameters.count)
		return NULL;

	bool has_types = ctypes_try(fetches->types, "struct user_msghdr", &type);

	for (unsigned int i = 0; i < signature.count; i++)
		TRY(add_parameter(fetches, &signature.parameters[i], i, lasting, has_types));
	return has_types && !lasting && site->data == SITE_DATA_ENTRY ? add_members(fetches) : NULL;
}

struct tcmd_error *syscall_data_add_fetches(struct fetches *fetches, bool lasting)
{
	switch (fetches->site->data) {
	case SITE_DATA_PATH:
		TRY(add(fetches, SYSCALL_DATA_ADDRESS "=unsigned long %s",
			keeps_user_pointer(fetches->site->result) ? "ret->uptr" : "arg0"));
		return add(fetches, SYSCALL_DATA_VALUE "=ret->name");
	case SITE_DATA_PEER:
		if (lasting)
			return NULL;
		TRY(add(fetches, SYSCALL_DATA_ADDRESS "=arg2"));
		return add_socket_address(fetches, SYSCALL_DATA_VALUE, "arg0", "arg1");
	default:
		return add_parameters(fetches, lasting);
	}
}
