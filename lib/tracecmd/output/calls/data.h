/* SPDX-License-Identifier: MIT */
/*
 * The EVENT_ROLE_SYSCALL_DATA records of the call that each task is in. The kernel may write one
 * that is made at an entry before or after the entry's own event.
 */
#ifndef OUTPUT_CALLS_DATA_H
#define OUTPUT_CALLS_DATA_H

#include "base/map.h"
#include "model/model.h"

#define CALL_DATA_MAX_RECORDS 16

struct call_data {
	size_t own; /* so many belong to the open call, and the rest to the next */
	size_t count;
	struct tcmd_record *records[CALL_DATA_MAX_RECORDS]; /* oldest first */
};

/* @by_task is an empty map at first. Without memory, @model fails. */
void call_data_keep(struct map *by_task, struct model *model, const struct model_event *event);

void call_data_begin(struct map *by_task, const struct span *span);

/* Never NULL. */
const struct call_data *call_data_of(const struct map *by_task, const struct task *task);

/* Frees those of the open call, and with @all the rest too. */
void call_data_forget(struct map *by_task, const struct task *task, bool all);

void call_data_deinit(struct map *by_task);

/* Whether @record was made at the entry of the call @name. */
bool call_data_is_from_entry(const struct tcmd_record *record, const char *name);

/* The length of @name without the "_2" that a second probe on one call adds. */
size_t call_stem_length(const char *name);

#endif
