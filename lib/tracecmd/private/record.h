/* SPDX-License-Identifier: MIT */
/* Cutting a recording into files on request. */
#ifndef PRIVATE_RECORD_H
#define PRIVATE_RECORD_H

#include <tracereel/record.h>

/* Asks for the present file to be finished and the next begun. Safe in a signal handler. */
void tcmd_recorder_request_cut(struct tcmd_recorder *recorder);

#endif
