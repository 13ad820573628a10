// SPDX-License-Identifier: MIT
/* Giving tasks the process, parent, cgroup and namespace pid that the trace stores for them. */
#include "event/identities.h"
#include "model/private.h"

/* What task.cgroup has room for. */
#define MAX_CGROUPS ((1U << 24) - 1)

uint32_t cgroup_number(struct model *model, struct field_span path)
{
	struct machine_state *machine = model->machine;
	const char *name = model_intern(model, path.data, path.length);
	struct map_entry *number =
		model_checked(model, map_put(&machine->cgroup_numbers, (uintptr_t)name));

	if (!number || number->value || machine->cgroups.count == MAX_CGROUPS)
		return number ? (uint32_t)number->value : 0;
	if (vec_push(&machine->cgroups, name))
		number->value = machine->cgroups.count;
	else
		model->failed = true;
	machine->machine.cgroups = machine->cgroups.items;
	return (uint32_t)number->value;
}

void identity_refresh(struct model *model, struct task *task)
{
	const struct tcmd_record *record = model->event.record;
	struct identity known;

	task->is_left_out = !cursor_keeps_task(model->cursor, record, task->pid);
	if (!identities_find(model->source->identities, task->pid, record->raw_ts, &known))
		return;
	task->tgid = known.tgid ?: task->tgid;
	task->ppid = task->ppid ?: known.ppid;
	task->ns_pid = known.ns_pid ?: task->ns_pid;
	task->cgroup = 0;
	if (known.cgroup)
		task->cgroup = cgroup_number(model, (struct field_span){ known.cgroup, SIZE_MAX });
}
