// SPDX-License-Identifier: MIT
#include "net/output.h"

#include <stdio.h>

#include "base/buf.h"
#include "base/cleanup.h"
#include "base/output_file.h"
#include "trace-dat/page/builder.h"
#include "trace-dat/write/unload_meta.h"

#define MAX_EXPANSION 2

struct tcmd_error *net_limits_check_cpus(const struct net_limits *limits, uint64_t cpus)
{
	if (!cpus)
		return error_new(PROTOCOL, "the peer claims to have no CPUs");
	if (cpus > limits->max_cpus)
		return error_new(LIMIT, "%llu CPUs are past the limit of %u (--max-cpus)",
				 (unsigned long long)cpus, limits->max_cpus);
	return NULL;
}

struct tcmd_error *net_limits_check_unpacked(const struct net_limits *limits, uint64_t bytes)
{
	if (bytes > (uint64_t)MAX_EXPANSION * limits->max_message_bytes)
		return error_new(
			LIMIT,
			"metadata that unpacks to %llu bytes is past %d times the limit (--max-message)",
			(unsigned long long)bytes, MAX_EXPANSION);
	return NULL;
}

sem_t *net_gate_enter(sem_t *gate)
{
	if (gate)
		TEMP_FAILURE_RETRY(sem_wait(gate));
	return gate;
}

void net_gate_leave(sem_t **gate)
{
	if (*gate)
		sem_post(*gate);
}

struct tcmd_error *net_format(char **ret, const char *format, ...)
{
	char *text;
	va_list args;

	va_start(args, format);

	int length = vasprintf(&text, format, args);

	va_end(args);
	if (length < 0)
		return error_nomem();
	*ret = text;
	return NULL;
}

/* Charges for what the file has grown by, and for @coming_bytes. */
static struct tcmd_error *charge_for(struct net_output *output, uint64_t coming_bytes)
{
	uint64_t bytes = coming_bytes + (output->writer ? dat_writer_bytes(output->writer) : 0);

	if (!output->charge || bytes <= output->charged_bytes)
		return NULL;
	TRY(output->charge(output->context, bytes - output->charged_bytes));
	output->charged_bytes = bytes;
	return NULL;
}

static struct tcmd_error *unloaded(struct net_output *output)
{
	return output->lean ? dat_writer_unload_meta(output->writer) : NULL;
}

static struct tcmd_error *name_waiting_file(struct net_output *output)
{
	char *path;

	TRY(output_resolve_recording(output->path, &path));
	free(output->path);
	output->path = path;
	return output_scratch_name(path, NULL, &output->waiting_path);
}

struct tcmd_error *net_output_check_settings(void)
{
	unsigned int version;

	return output_check_mode() ?: dat_default_version(&version);
}

struct tcmd_error *net_output_create(struct net_output *output, const struct dat_meta *meta)
{
	TRY(charge_for(output, 1));
	if (output->replace)
		TRY(name_waiting_file(output));
	TRY(dat_writer_create(output->waiting_path ?: output->path, meta, 0, &output->writer));

	struct tcmd_error *err = charge_for(output, 0) ?: unloaded(output);

	if (err) {
		dat_writer_destroy(take_ptr(output->writer));
		unlink(output->waiting_path ?: output->path);
	}
	return err;
}

struct tcmd_error *net_output_resume(struct net_output *output)
{
	TRY(dat_writer_resume(output->path, 0, &output->writer));
	output->charged_bytes = dat_writer_bytes(output->writer);
	return NULL;
}

static struct tcmd_error *publish(struct net_output *output)
{
	if (!output->waiting_path)
		return NULL;
	TRY(output_keep_for_recording(output->path, output->observer));
	TRY(dat_writer_rename(output->writer, output->path));
	free(take_ptr(output->waiting_path));
	return NULL;
}

struct tcmd_error *net_output_append(struct net_output *output, const struct dat_packed *packed)
{
	TRY(publish(output));
	TRY(charge_for(output, packed->packed_bytes));
	return dat_writer_append(output->writer, packed);
}

struct tcmd_error *net_output_commit(struct net_output *output, const struct dat_meta *meta)
{
	TRY(dat_writer_commit(output->writer, meta));
	if (meta)
		TRY(unloaded(output));
	return charge_for(output, 0);
}

struct tcmd_error *net_output_finish(struct net_output *output, const struct dat_meta *meta)
{
	TRY(publish(output));
	return dat_writer_finish(output->writer, meta);
}

static struct tcmd_error *store(struct net_output *output)
{
	struct dat_storage storage = {};

	TRY(dat_default_version(&storage.version));

	uint64_t unpacked_bytes = storage.version == 6 ? net_output_totals(output).plain_bytes : 0;

	/* For a while both copies exist. */
	TRY(charge_for(output, dat_writer_bytes(output->writer) + unpacked_bytes));
	if (output->lean)
		TRY(dat_writer_recall(output->writer));
	storage.has_copied_chunks = true;
	return dat_writer_store(output->writer, &storage) ?: unloaded(output);
}

void net_output_store(struct net_output *output, const struct tcmd_observer *observer)
{
	NET_PASS(output->store_gate);

	cleanup_error struct tcmd_error *err = store(output);

	if (err)
		notice_warning(observer, "%s is whole, but stays in the linked layout: %s",
			       output->path, tcmd_error_message(err));
}

struct dat_totals net_output_totals(const struct net_output *output)
{
	const struct dat_meta *meta = dat_writer_meta(output->writer);
	struct dat_totals sum = {};

	for (uint32_t buffer = 0; buffer < meta->buffer_count; buffer++) {
		for (uint32_t cpu = 0; cpu < meta->cpu_count; cpu++) {
			struct dat_totals one = dat_writer_totals(output->writer, buffer, cpu);

			sum.chunks += one.chunks;
			sum.records += one.records;
			sum.lost += one.lost;
			sum.uncounted_marks += one.uncounted_marks;
			sum.plain_bytes += one.plain_bytes;
			sum.packed_bytes += one.packed_bytes;
		}
	}
	return sum;
}

void net_output_close(struct net_output *output)
{
	if (output->writer && output->waiting_path)
		unlink(output->waiting_path);
	dat_writer_destroy(take_ptr(output->writer));
	free(take_ptr(output->waiting_path));
	free(take_ptr(output->path));
}

struct tcmd_error *net_pack_loss(const struct dat_meta *meta, uint32_t buffer, uint32_t cpu,
				 int64_t lost, uint64_t ts, struct dat_packed **ret)
{
	struct dat_pages pages = { .buffer = buffer,
				   .cpu = cpu,
				   .format = dat_meta_page_format(meta, buffer),
				   .has_names = true };
	cleanup_dat_codec struct dat_codec *codec = NULL;
	__attribute__((cleanup(dat_builder_deinit))) struct dat_builder builder;

	dat_builder_init(&builder, &pages.format);
	dat_builder_lose(&builder, lost);
	TRY(dat_builder_flush_loss(&builder, ts));
	TRY(dat_codec_create(0, &codec));
	pages.data = builder.pages;
	pages.size = builder.done_bytes;
	return dat_pack(codec, &pages, ret);
}
