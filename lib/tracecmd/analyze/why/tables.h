/* SPDX-License-Identifier: MIT */
/* The tables of why, and where each cell stands. */
#ifndef ANALYZE_WHY_TABLES_H
#define ANALYZE_WHY_TABLES_H

#include "analyze/table.h"
#include "analyze/why/log.h"

extern const struct table_def why_notes, why_findings, why_steps, why_causes;

extern const char *const cause_names[CAUSES];

/* clang-format off */
enum { NOTE_TEXT, NOTE_RECORD };
enum { FINDING_RANK, FINDING_KIND, FINDING_NAME, FINDING_TASK,
       FINDING_TS = FINDING_TASK + TASK_CELLS, FINDING_END_TS, FINDING_DURATION,
       FINDING_STATES, /* in the order of enum state_kind */
       FINDING_AMONG = FINDING_STATES + STATE_KINDS, FINDING_MEDIAN, FINDING_REPORT };
/* A cause has the first of a step's cells. */
enum { PART_PID, PART_COMM, PART_STATE, PART_CALL, PART_CAUSE, PART_SOURCE, PART_CPU, PART_PRIO,
       PART_TIME, PART_SHARE, PART_COUNT, PART_TS, PART_END_TS, PART_CAUSE_INDEX, PART_CELLS };
enum { STEP_NUMBER = PART_CELLS, STEP_PARENT, STEP_DEPTH, STEP_ON_PATH, STEP_BY_PID, STEP_BY_COMM,
       STEP_STACK };
enum { CAUSE_ROW_TASKS = PART_CELLS, CAUSE_ROW_CGROUP, CAUSE_ROW_WHO, CAUSE_ROW_PLACE };
/* clang-format on */

#endif
