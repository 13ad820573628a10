// SPDX-License-Identifier: MIT
#include "analyze/sched.h"

struct switch_fields switch_fields_of(const struct tcmd_catalog *catalog)
{
	return (struct switch_fields){
		.prev_pid = catalog_field(catalog, "sched_switch", "prev_pid"),
		.prev_comm = catalog_field(catalog, "sched_switch", "prev_comm"),
		.prev_prio = catalog_field(catalog, "sched_switch", "prev_prio"),
		.prev_state = catalog_field(catalog, "sched_switch", "prev_state"),
		.next_pid = catalog_field(catalog, "sched_switch", "next_pid"),
		.next_comm = catalog_field(catalog, "sched_switch", "next_comm"),
		.next_prio = catalog_field(catalog, "sched_switch", "next_prio"),
	};
}

static struct task_id make_id(int32_t pid, const char *comm, size_t length)
{
	struct task_id id = { .pid = pid };

	memcpy(id.comm, comm, MIN(length, sizeof(id.comm) - 1));
	return id;
}

struct task_id task_id_of(const struct tcmd_record *record)
{
	return make_id(record->pid, record->comm, strlen(record->comm));
}

struct task_id task_id_from(const struct tcmd_record *record, const struct tcmd_field *pid,
			    const struct tcmd_field *comm)
{
	int32_t number = (int32_t)record_number(record, pid);
	struct field_span name = record_string(record, comm);

	return number ? make_id(number, name.data, name.length) : (struct task_id){ 0, "<idle>" };
}

struct field_span format_name_of(const struct tcmd_event *event, uint64_t value)
{
	for (const char *at = event_layout(event)->print_format; (at = strchr(at, '{')); at++) {
		char *end;

		if (strtoull(at + 1, &end, 0) != value || end == at + 1)
			continue;
		end += strspn(end, "UL, ");
		if (*end == '"')
			return (struct field_span){ end + 1, strcspn(end + 1, "\"") };
	}
	return (struct field_span){ "", 0 };
}
