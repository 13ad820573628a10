// SPDX-License-Identifier: MIT
#include "redact/rules.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/util.h"
#include "event/catalog.h"
#include "event/probe_origin.h"
#include "event/symbols.h"

/* None of these logs the contents of memory, packets or device registers as numbers. */
#define KNOWN_SYSTEMS                                                                             \
	"alarmtimer block btrfs cgroup clk compaction context_tracking cpuhp csd dma_fence "      \
	"exceptions ext4 f2fs filelock filemap huge_memory iomap ipi irq irq_matrix irq_vectors " \
	"jbd2 kmem lock migrate mmap mmap_lock module napi net nmi oom osnoise pagemap percpu "   \
	"power preemptirq printk qdisc raw_syscalls rcu readahead rpm sched signal skb sock "     \
	"syscalls task tcp thermal timer timer_migration tlb udp vmalloc vmscan wbt workqueue "   \
	"writeback xfs"
#define KNOWN_FTRACE_EVENTS                                                                         \
	"bprint bputs context_switch fgraph_retaddr_entry func_repeats funcgraph_* function hwlat " \
	"kernel_stack osnoise print timerlat user_stack wakeup"
#define USER_NAMED_SYSTEMS PROBE_SYSTEM " *probes tracepoints synthetic user_events*"
#define KERNEL_PROBES "kprobe:* tracepoint:* syscall:* profile:*"

#define COMMON_FIELDS                                                                             \
	"common_type common_flags common_preempt_count common_pid common_tgid common_lock_depth " \
	"common_migrate_disable common_preempt_lazy_count"
#define ADDRESS_FIELDS "ip *_ip pc fn func function caller call_site *addr address __probe_func"
#define NETWORK_FIELDS "port *_port [sdl]port [sd]addr*"
#define OPAQUE_FIELDS "arg arg[0-9] args data user_data val val[0-9] value retval *hash*"
#define MASK_FIELDS "cpumask target_cpus"
#define TASK_FIELDS "*comm"

bool rules_match(const char *globs, const char *word)
{
	for (size_t length; (length = strcspn(globs, " ")); globs += length + !!globs[length]) {
		char glob[32];

		snprintf(glob, sizeof(glob), "%.*s", (int)length, globs);
		if (!fnmatch(glob, word, 0))
			return true;
	}
	return false;
}

/* A probe on an event has no field of its own, but no tracepoint prints as it does. */
static bool is_event_probe(const struct tcmd_event *event)
{
	const struct event_layout *layout = event_layout(event);
	const char *format = layout->print_format;

	if (layout->field_count == layout->common_count)
		return str_equal(format, "\"\"");
	return str_has_prefix(format, "\" ") && format[2 + strcspn(format + 2, " %=")] == '=';
}

/* A probe may be put in any system. */
static bool is_made_by_user(const struct tcmd_event *event)
{
	return rules_match(USER_NAMED_SYSTEMS, event->system) || is_event_probe(event) ||
	       tcmd_event_find_field(event, "__probe_ip") ||
	       tcmd_event_find_field(event, "__probe_func");
}

enum event_trust rules_trust(const struct tcmd_event *event)
{
	if (is_made_by_user(event)) {
		struct field_span spec = probe_origin_of(event);
		char start[16];

		snprintf(start, sizeof(start), "%.*s", (int)spec.length, spec.data);
		return rules_match(KERNEL_PROBES, start) ? TRUST_UNKNOWN : TRUST_USER_NAMED;
	}
	if (str_equal(event->system, "ftrace") ? rules_match(KNOWN_FTRACE_EVENTS, event->name) :
						 rules_match(KNOWN_SYSTEMS, event->system))
		return TRUST_KNOWN;
	return TRUST_UNKNOWN;
}

static bool is_printed_as_pointer(const struct tcmd_event *event, const struct tcmd_field *field)
{
	char cast[96];

	snprintf(cast, sizeof(cast), "(void *)REC->%s", field->name);
	return strstr(event_layout(event)->print_format, cast);
}

static bool is_address(const struct tcmd_event *event, const struct tcmd_field *field)
{
	return field->element_bytes == event->catalog->long_bytes &&
	       (field->flags & FIELD_POINTER || rules_match(ADDRESS_FIELDS, field->name) ||
		is_printed_as_pointer(event, field));
}

static bool is_text_offset(const struct tcmd_event *event, const struct tcmd_field *field)
{
	return rules_match("*_offs", field->name) &&
	       strstr(event_layout(event)->print_format, "_stext");
}

static bool is_system_call(const struct tcmd_event *event)
{
	return event->role == EVENT_ROLE_SYSCALL_ENTRY || event->role == EVENT_ROLE_SYSCALL_EXIT;
}

static bool has_role(const struct role_fields *roles, const struct tcmd_field *field)
{
	for (int role = 0; role < ROLE_FIELDS; role++) {
		if (roles->of[role] == field)
			return true;
	}
	return false;
}

static enum field_action known_number(const struct tcmd_event *event,
				      const struct role_fields *roles,
				      const struct tcmd_field *field)
{
	if (strstr(field->c_type, "__be") || rules_match(NETWORK_FIELDS, field->name))
		return ACTION_NETWORK_NUMBER;
	if (rules_match(OPAQUE_FIELDS, field->name))
		return ACTION_OPAQUE;
	if (is_system_call(event))
		return is_address(event, field) ? ACTION_OPAQUE : ACTION_ARGUMENT;
	if (is_address(event, field))
		return ACTION_ADDRESS;
	return has_role(roles, field) ? ACTION_COPY : ACTION_NUMBER;
}

static enum field_action known_field(const struct tcmd_event *event,
				     const struct role_fields *roles,
				     const struct tcmd_field *field)
{
	if (event->role == EVENT_ROLE_BPRINT && str_equal(field->name, "fmt"))
		return ACTION_PRINTK_FORMAT;
	if (field_is_number(field))
		return known_number(event, roles, field);
	if (event->role == EVENT_ROLE_PRINT && field->type == TCMD_TYPE_STRING)
		return ACTION_MARKER;
	if (field->type == TCMD_TYPE_STACK)
		return event->role == EVENT_ROLE_USER_STACK ? ACTION_OPAQUE : ACTION_ADDRESS;
	if (rules_match(MASK_FIELDS, field->name))
		return ACTION_COPY;
	/* The arguments of trace_printk() and of functions. */
	if (str_equal(event->system, "ftrace"))
		return ACTION_REMOVE;
	if (field->type == TCMD_TYPE_STRING && str_equal(field->name, "rwbs"))
		return ACTION_KEPT_STRING;
	if (field->type == TCMD_TYPE_STRING)
		return str_equal(event->system, "cgroup") ? ACTION_CGROUP_PATH : ACTION_STRING;
	if (field->flags & (FIELD_DYNAMIC | FIELD_TAIL) || field->type == TCMD_TYPE_STRING_ARRAY)
		return ACTION_REMOVE;
	return field->element_bytes == 1 ? ACTION_NETWORK_BYTES : ACTION_OPAQUE;
}

/* A stand-in of one or two bytes would pass for a true value. */
static enum field_action unknown_field(const struct tcmd_event *event,
				       const struct role_fields *roles,
				       const struct tcmd_field *field)
{
	if (field->type == TCMD_TYPE_STRING)
		return ACTION_STRING;
	if (!field_is_number(field) || field->size < 4)
		return ACTION_REMOVE;
	if (is_system_call(event) && field == roles->of[ROLE_RESULT])
		return ACTION_ARGUMENT;
	return is_address(event, field) ? ACTION_ADDRESS : ACTION_OPAQUE;
}

static enum field_action kept_field(const struct tcmd_event *event, const struct tcmd_field *field)
{
	if (field->type == TCMD_TYPE_STRING)
		return ACTION_KEPT_STRING;
	if (field->type == TCMD_TYPE_STRING_ARRAY)
		return ACTION_REMOVE;
	if (event->role == EVENT_ROLE_USER_STACK || field->element_bytes < 4)
		return ACTION_COPY;
	if (field->type == TCMD_TYPE_STACK || (!is_system_call(event) && is_address(event, field)))
		return ACTION_ADDRESS;
	return ACTION_NUMBER;
}

static enum field_action choose_action(const struct tcmd_event *event, enum event_trust trust,
				       const struct role_fields *roles,
				       const struct tcmd_field *field)
{
	if (field->flags & FIELD_COMMON && str_has_prefix(field->name, "common_"))
		return field_is_number(field) && rules_match(COMMON_FIELDS, field->name) ?
			       ACTION_COPY :
			       ACTION_REMOVE;
	if (field->type == TCMD_TYPE_STRING && rules_match(TASK_FIELDS, field->name))
		return ACTION_TASK_NAME;
	if (trust > TRUST_KNOWN)
		return unknown_field(event, roles, field);
	if (field_is_number(field) && is_text_offset(event, field))
		return ACTION_TEXT_OFFSET;
	return trust == TRUST_KEPT ? kept_field(event, field) : known_field(event, roles, field);
}

void event_rule_destroy(struct event_rule *rule)
{
	for (unsigned int i = 0; rule && i < rule->count; i++)
		free(rule->fields[i].place);
	free(rule);
}
DEFINE_CLEANUP(struct event_rule *, event_rule_destroy)

struct event_rule *event_rule_create(const struct tcmd_event *event, enum event_trust trust)
{
	const struct event_layout *layout = event_layout(event);
	cleanup_with(event_rule_destroy) struct event_rule *rule =
		calloc(1, sizeof(*rule) + layout->field_count * sizeof(*rule->fields));
	struct role_fields roles;
	struct symbol text;

	if (!rule)
		return NULL;
	rule->trust = trust;
	event_role_fields(event, &roles);
	for (unsigned int i = 0; i < layout->field_count; i++) {
		const struct tcmd_field *field = &layout->fields[i];
		struct field_rule next = { field, choose_action(event, trust, &roles, field) };

		if (field->flags & FIELD_COPY_STATUS)
			continue;
		if (asprintf(&next.place, "%s.%s", event->name, field->name) < 0)
			return NULL;
		rule->fields[rule->count++] = next;
		if (next.action == ACTION_TEXT_OFFSET &&
		    symbols_find_name(catalog_symbols(event->catalog), "_stext", &text))
			rule->text_start = text.address;
	}
	return take_ptr(rule);
}
