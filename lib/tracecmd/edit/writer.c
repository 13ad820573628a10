// SPDX-License-Identifier: MIT
/*
 * The public writer. Records come with their CPUs mixed and the repacker takes
 * one CPU at a time, so each CPU's are held back until they would fill a chunk.
 */
#include <tracereel/writer.h>

#include "base/map.h"
#include "cursor/reader.h"
#include "edit/carried_names.h"
#include "edit/new_meta.h"
#include "edit/input.h"
#include "edit/repacker.h"
#include "event/tasks.h"

/* With very many CPUs, chunks get smaller rather than memory larger. */
#define MAX_HELD_BYTES (32 * MIB)
#define RECORD_HEADER_BYTES 8

struct held_record {
	uint64_t raw_ts;
	int64_t lost;
	uint32_t size; /* of the payload that follows */
};

struct held_cpu {
	uint32_t buffer;
	uint32_t cpu;
	uint64_t written;
	struct buf records;
};

struct tcmd_writer {
	struct tcmd_reader *like;
	struct new_meta new_meta;
	struct repacker *repacker; /* NULL once finished, or after a failure to write */
	struct task_table **tasks; /* by scope, made on first use */
	struct map cpus; /* buffer and CPU to struct held_cpu */
	size_t held_bytes;
	uint64_t first_ts, last_ts; /* raw */
	bool has_reused_pid;
};

void tcmd_writer_close(struct tcmd_writer *writer)
{
	if (!writer)
		return;
	repacker_destroy(writer->repacker);
	map_for_each(entry, &writer->cpus) {
		struct held_cpu *held = entry->ptr;

		if (held)
			buf_deinit(&held->records);
		free(held);
	}
	map_deinit(&writer->cpus);
	for (size_t i = 0; writer->tasks && i < new_meta_scope_count(&writer->new_meta); i++)
		tasks_destroy(writer->tasks[i]);
	free(writer->tasks);
	new_meta_deinit(&writer->new_meta);
	free(writer);
}
DEFINE_CLEANUP(struct tcmd_writer *, tcmd_writer_close)

struct tcmd_error *tcmd_writer_open(const char *path, struct tcmd_reader *like,
				    const struct tcmd_output_opts *opts, struct tcmd_writer **ret)
{
	cleanup_with(tcmd_writer_close) struct tcmd_writer *writer = calloc(1, sizeof(*writer));
	cleanup_dat_meta struct dat_meta *fresh = NULL;
	const char *input = tcmd_reader_path(like);
	struct edit_output output;

	if (!writer)
		return error_nomem();
	writer->like = like;
	writer->first_ts = UINT64_MAX;
	TRY(edit_output_load(opts, NULL, &output));
	if (reader_file(like)) {
		TRY(edit_output_set_inputs(&output, path, &input, 1));
		TRY(edit_refuse_latency(reader_file(like), "rewritten"));
	}
	TRY(new_meta_init_shared(&writer->new_meta, reader_meta(like), &like->origins));
	TRY(dat_meta_create(&fresh));
	memcpy(writer->new_meta.meta->recording_id, fresh->recording_id, DAT_ID_BYTES);
	writer->tasks =
		calloc(new_meta_scope_count(&writer->new_meta), sizeof(struct task_table *));
	if (!writer->tasks)
		return error_nomem();
	TRY(repacker_create(path, &output, writer->new_meta.meta, &writer->repacker));
	*ret = take_ptr(writer);
	return NULL;
}

static struct tcmd_error *write_held(struct tcmd_writer *writer, struct held_cpu *held)
{
	cleanup_buf struct buf records = held->records;
	struct held_record record;

	held->records = (struct buf){};
	writer->held_bytes -= records.len;
	TRY(buf_error(&records) ?: repacker_select(writer->repacker, held->buffer, held->cpu));
	for (size_t at = 0; at < records.len; at += record.size) {
		memcpy(&record, records.data + at, sizeof(record));
		at += sizeof(record);
		if (record.lost)
			repacker_lose(writer->repacker, record.raw_ts, record.lost);
		TRY(repacker_add(writer->repacker, record.raw_ts, records.data + at, record.size,
				 held->written++));
	}
	return NULL;
}

static struct tcmd_error *write_all_held(struct tcmd_writer *writer)
{
	map_for_each(entry, &writer->cpus) {
		if (entry->ptr)
			TRY(write_held(writer, entry->ptr));
	}
	return NULL;
}

static struct held_cpu *find_cpu(struct tcmd_writer *writer, uint32_t buffer, uint32_t cpu)
{
	struct map_entry *entry = map_put(&writer->cpus, (uint64_t)buffer << 32 | cpu);

	if (entry && !entry->ptr && (entry->ptr = malloc(sizeof(struct held_cpu))))
		*(struct held_cpu *)entry->ptr = (struct held_cpu){ buffer, cpu };
	return entry ? entry->ptr : NULL;
}

static struct tcmd_error *check_open(const struct tcmd_writer *writer)
{
	return writer->repacker ? NULL : error_new(INVALID, "the writer has finished or failed");
}

static struct tcmd_error *check_record(const struct tcmd_writer *writer,
				       const struct tcmd_buffer *buffer, unsigned int cpu,
				       size_t size)
{
	TRY(check_open(writer));
	if (!buffer || buffer->reader != writer->like)
		return error_new(INVALID, "the record is of another trace than the writer");
	if (cpu >= writer->new_meta.meta->cpu_count)
		return error_new(INVALID, "the trace has no CPU %u", cpu);

	struct dat_page_format format = dat_meta_page_format(writer->new_meta.meta, buffer->index);

	if (!size ||
	    size > format.page_bytes - dat_page_header_bytes(&format) - RECORD_HEADER_BYTES)
		return error_new(INVALID, "a page of %u bytes cannot hold a record of %zu",
				 format.page_bytes, size);
	return NULL;
}

static struct tcmd_error *hold(struct tcmd_writer *writer, const struct tcmd_buffer *buffer,
			       unsigned int cpu, struct held_record record, const void *data)
{
	struct held_cpu *held = find_cpu(writer, buffer->index, cpu);
	struct tcmd_error *err = NULL;

	if (!held)
		return error_nomem();
	buf_add(&held->records, &record, sizeof(record));
	buf_add(&held->records, data, record.size);
	writer->held_bytes += sizeof(record) + record.size;
	if (held->records.len >= DAT_CHUNK_BYTES)
		err = write_held(writer, held);
	else if (writer->held_bytes >= MAX_HELD_BYTES)
		err = write_all_held(writer);
	if (err)
		repacker_destroy(take_ptr(writer->repacker));
	return err;
}

/* The events that taught the name may not be among those written. */
static struct tcmd_error *note_name(struct tcmd_writer *writer, const struct tcmd_record *record)
{
	struct task_table **tasks =
		&writer->tasks[new_meta_scope_of(&writer->new_meta, record->buffer->name)];

	if (!*tasks)
		TRY(tasks_create(record->buffer->catalog, tasks));

	const struct task_name *known = tasks_find(*tasks, record->pid);

	if (known)
		writer->has_reused_pid |= !str_equal(record->comm, known->text);
	else if (!str_equal(record->comm, tasks_unknown.text))
		tasks_add(*tasks, record->pid, record->comm, strlen(record->comm));
	writer->first_ts = MIN(writer->first_ts, record->raw_ts);
	writer->last_ts = MAX(writer->last_ts, record->raw_ts);
	return NULL;
}

struct tcmd_error *tcmd_writer_add(struct tcmd_writer *writer, const struct tcmd_record *record)
{
	if (record->kind != TCMD_RECORD_EVENT)
		return error_new(INVALID, "only events can be written");
	TRY(check_record(writer, record->buffer, record->cpu, record->size));
	TRY(note_name(writer, record));
	return hold(writer, record->buffer, record->cpu,
		    (struct held_record){ record->raw_ts, record->lost, record->size },
		    record->data);
}

struct tcmd_error *tcmd_writer_add_payload(struct tcmd_writer *writer,
					   const struct tcmd_buffer *buffer, unsigned int cpu,
					   uint64_t raw_ts, const void *data, size_t size)
{
	TRY(check_record(writer, buffer, cpu, size));
	return hold(writer, buffer, cpu, (struct held_record){ raw_ts, 0, (uint32_t)size }, data);
}

static struct tcmd_error *save_names(struct dat_meta *meta, const struct task_table *tasks)
{
	cleanup_buf struct buf text = {};

	if (!tasks || tasks->count == tasks->saved_count)
		return NULL;
	tasks_for_each(name, tasks) {
		/* Any other would be a malformed line, which ends the list. */
		if (name->pid > 0 && name->text[strspn(name->text, " \t")] &&
		    !strchr(name->text, '\n'))
			buf_printf(&text, "%d %s\n", name->pid, name->text);
	}
	return buf_error(&text) ?: dat_meta_set_text(meta, DAT_TEXT_CMDLINES, text.data, text.len);
}

/* Nor may those that showed who had a pid. */
static struct tcmd_error *save_owners(struct tcmd_writer *writer)
{
	size_t count = new_meta_scope_count(&writer->new_meta);
	cleanup_free struct carried_names *carried = calloc(count, sizeof(*carried));
	struct tcmd_error *err =
		carried ? carried_names_learn_owners(carried, writer->like) : error_nomem();

	for (size_t i = 0; carried && i < count; i++) {
		owner_list_sort(&carried[i].owners);
		err = err   ?:
			      owner_list_store(&carried[i].owners, writer->first_ts,
					       writer->last_ts,
					       new_meta_scope(&writer->new_meta, i));
		carried_names_deinit(&carried[i]);
	}
	return err;
}

static struct tcmd_error *finish(struct tcmd_writer *writer)
{
	TRY(write_all_held(writer));
	for (size_t i = 0; i < new_meta_scope_count(&writer->new_meta); i++)
		TRY(save_names(new_meta_scope(&writer->new_meta, i), writer->tasks[i]));
	if (writer->has_reused_pid && reader_file(writer->like))
		TRY(save_owners(writer));
	TRY(new_meta_save(&writer->new_meta));
	return repacker_finish(writer->repacker, writer->new_meta.meta);
}

struct tcmd_error *tcmd_writer_finish(struct tcmd_writer *writer)
{
	TRY(check_open(writer));

	struct tcmd_error *err = finish(writer);

	repacker_destroy(take_ptr(writer->repacker));
	return err;
}
