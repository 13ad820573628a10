/* SPDX-License-Identifier: MIT */
/* Opening the input of an edit. */
#ifndef EDIT_INPUT_H
#define EDIT_INPUT_H

#include "base/error.h"
#include "trace-dat/read/file.h"

/*
 * Open an undamaged trace. Afterwards every chunk has a summary with names, and
 * @ret_id identifies the recording: a file without an id gets a hash of its
 * contents, so that pieces cut from it at different times still fit together.
 */
struct tcmd_error *edit_open(const char *path, const struct tcmd_observer *observer,
			     uint8_t ret_id[DAT_ID_BYTES], struct dat_file **ret);

/* Make @id that of a different recording, in a way that only @reason decides. */
void edit_derive_id(uint8_t id[DAT_ID_BYTES], const char *reason);
void edit_mix_into_id(uint8_t id[DAT_ID_BYTES], const void *data, size_t size);

/* @verb is what cannot be done to text. */
struct tcmd_error *edit_refuse_latency(const struct dat_file *file, const char *verb);

void edit_note_cut_short(const struct dat_file *file, const struct tcmd_observer *observer);

uint64_t edit_count_records(const struct dat_stream *stream);

#endif
