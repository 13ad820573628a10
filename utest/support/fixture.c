// SPDX-License-Identifier: MIT
#include "support/fixture.h"

#include <ftw.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "support/unit.h"
#include "trace-dat/page/builder.h"
#include "trace-dat/meta/options.h"

#define MARKER_IP 0x81001000u
#define COMM_BYTES 16

struct fixture_lanes {
	struct map builders;
};

static const char switch_fields[] = "\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
				    "\tfield:pid_t prev_pid;\toffset:24;\tsize:4;\tsigned:1;\n"
				    "\tfield:int prev_prio;\toffset:28;\tsize:4;\tsigned:1;\n"
				    "\tfield:long prev_state;\toffset:32;\tsize:8;\tsigned:1;\n"
				    "\tfield:char next_comm[16];\toffset:40;\tsize:16;\tsigned:0;\n"
				    "\tfield:pid_t next_pid;\toffset:56;\tsize:4;\tsigned:1;\n"
				    "\tfield:int next_prio;\toffset:60;\tsize:4;\tsigned:1;\n";

static void set_text(struct fixture *trace, enum dat_text_id id, const char *text)
{
	assert_ok(dat_meta_set_text(trace->meta, id, text, strlen(text)));
}

static void describe_kernel(struct fixture *trace, const struct dat_page_format *format)
{
	uint32_t header_bytes = dat_page_header_bytes(format);
	cleanup_buf struct buf text = {};

	buf_printf(&text,
		   "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		   "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		   "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		   "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:0;\n",
		   format->long_bytes, header_bytes, format->page_bytes - header_bytes);
	set_text(trace, DAT_TEXT_HEADER_PAGE, buf_str(&text));
	set_text(trace, DAT_TEXT_HEADER_EVENT, "# compressed entry header\n");
	set_text(trace, DAT_TEXT_KALLSYMS, "81001000 T tracing_mark_write\n81002000 T _etext\n");
	assert_ok(dat_meta_add_option_text(trace->meta, DAT_OPT_TRACECLOCK, "[local]\n"));
	fixture_define(trace, "ftrace", "print", FIXTURE_MARKER_ID,
		       "\tfield:unsigned long ip;\toffset:8;\tsize:8;\tsigned:0;\n"
		       "\tfield:char buf[];\toffset:16;\tsize:0;\tsigned:0;\n",
		       "\"%ps: %s\", (void *)REC->ip, REC->buf");
	fixture_define(trace, "sched", "sched_switch", FIXTURE_SWITCH_ID, switch_fields,
		       "\"prev_pid=%d ==> next_pid=%d\", REC->prev_pid, REC->next_pid");
}

struct fixture *fixture_create_as(uint32_t cpus, struct dat_page_format format)
{
	struct fixture *trace = test_calloc(1, sizeof(*trace));

	trace->lanes = test_calloc(1, sizeof(*trace->lanes));
	trace->chunk_bytes = DAT_CHUNK_BYTES;
	snprintf(trace->folder, sizeof(trace->folder), "/tmp/tracereel-unit-XXXXXX");
	assert_non_null(mkdtemp(trace->folder));
	snprintf(trace->path, sizeof(trace->path), "%s/trace.dat", trace->folder);
	assert_ok(dat_meta_create(&trace->meta));
	trace->meta->big_endian = format.big_endian;
	trace->meta->user_long_bytes = format.long_bytes;
	trace->meta->cpu_count = cpus;
	assert_ok(dat_meta_set_buffer(trace->meta, "", "local", format.page_bytes, NULL));
	describe_kernel(trace, &format);
	return trace;
}

struct fixture *fixture_create(uint32_t cpus)
{
	return fixture_create_as(cpus, (struct dat_page_format){ 4096, 8, false });
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

void fixture_destroy(struct fixture *trace)
{
	map_for_each(entry, &trace->lanes->builders) {
		dat_builder_deinit(entry->ptr);
		test_free(entry->ptr);
	}
	map_deinit(&trace->lanes->builders);
	dat_meta_destroy(trace->meta);
	nftw(trace->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	test_free(trace->lanes);
	test_free(trace);
}

void fixture_use_buffer(struct fixture *trace, const char *name)
{
	assert_ok(dat_meta_set_buffer(trace->meta, name, "local", trace->meta->page_bytes,
				      &trace->buffer));
}

void fixture_define(struct fixture *trace, const char *system, const char *name, uint16_t id,
		    const char *fields, const char *print_format)
{
	cleanup_buf struct buf text = {};

	buf_printf(&text,
		   "name: %s\nID: %u\nformat:\n"
		   "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		   "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		   "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		   "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n%s\nprint fmt: %s\n",
		   name, id, fields, print_format);
	assert_ok(dat_meta_add_format(trace->meta, system, text.data, text.len));
}

static struct dat_builder *builder_of(struct fixture *trace, uint32_t buffer, uint32_t cpu)
{
	struct map_entry *entry = map_put(&trace->lanes->builders, (uint64_t)buffer << 32 | cpu);
	struct dat_page_format format = dat_meta_page_format(trace->meta, buffer);

	assert_non_null(entry);
	if (!entry->ptr) {
		entry->ptr = test_malloc(sizeof(struct dat_builder));
		dat_builder_init(entry->ptr, &format);
	}
	return entry->ptr;
}

void fixture_add(struct fixture *trace, uint32_t cpu, uint64_t ts, uint16_t id, int32_t pid,
		 const void *body, size_t bytes)
{
	cleanup_buf struct buf payload = {};

	buf_add_uint(&payload, id, 2, trace->meta->big_endian);
	buf_add_uint(&payload, trace->common_flags, 2, false);
	buf_add_uint(&payload, (uint32_t)pid, 4, trace->meta->big_endian);
	buf_add(&payload, body, bytes);
	assert_ok(dat_builder_add(builder_of(trace, trace->buffer, cpu), ts, payload.data,
				  (uint32_t)payload.len));
}

void fixture_add_marker(struct fixture *trace, uint32_t cpu, uint64_t ts, int32_t pid,
			const char *text)
{
	cleanup_buf struct buf body = {};

	buf_add_uint(&body, MARKER_IP, 8, trace->meta->big_endian);
	buf_printf(&body, "%s\n%c", text, '\0');
	fixture_add(trace, cpu, ts, FIXTURE_MARKER_ID, pid, body.data, body.len);
}

static void add_task(struct buf *body, int32_t pid, bool big_endian)
{
	char comm[COMM_BYTES + 1] = "";

	snprintf(comm, sizeof(comm), "task-%d", pid);
	buf_add(body, comm, COMM_BYTES);
	buf_add_uint(body, (uint32_t)pid, 4, big_endian);
	buf_add_uint(body, 120, 4, big_endian);
}

void fixture_add_switch(struct fixture *trace, uint32_t cpu, uint64_t ts, int32_t prev_pid,
			int32_t next_pid)
{
	cleanup_buf struct buf body = {};

	add_task(&body, prev_pid, trace->meta->big_endian);
	buf_add_uint(&body, 1, 8, trace->meta->big_endian);
	add_task(&body, next_pid, trace->meta->big_endian);
	fixture_add(trace, cpu, ts, FIXTURE_SWITCH_ID, prev_pid, body.data, body.len);
}

void fixture_add_switches(struct fixture *trace, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fixture_add_switch(trace, (uint32_t)(i % trace->meta->cpu_count),
				   FIXTURE_START_NS + i * NS_PER_US, 100 + (int32_t)(i % 7),
				   100 + (int32_t)(i % 11));
}

void fixture_lose(struct fixture *trace, uint32_t cpu, int64_t count)
{
	dat_builder_lose(builder_of(trace, trace->buffer, cpu), count);
}

struct dat_pages fixture_pages(struct fixture *trace, uint32_t buffer, uint32_t cpu)
{
	struct dat_builder *builder = builder_of(trace, buffer, cpu);

	dat_builder_flush(builder);
	return (struct dat_pages){ buffer, cpu, builder->format, builder->pages,
				   builder->done_bytes };
}

/* Return: false if no CPU has a chunk at @offset. */
static bool append_round(struct fixture *trace, struct dat_writer *writer, struct dat_codec *codec,
			 size_t offset)
{
	bool any = false;

	for (uint32_t buffer = 0; buffer < trace->meta->buffer_count; buffer++) {
		for (uint32_t cpu = 0; cpu < trace->meta->cpu_count; cpu++) {
			struct dat_pages pages = fixture_pages(trace, buffer, cpu);
			cleanup_dat_packed struct dat_packed *packed = NULL;

			if (offset >= pages.size)
				continue;
			pages.data = (const char *)pages.data + offset;
			pages.size = MIN(pages.size - offset, trace->chunk_bytes);
			assert_ok(dat_pack(codec, &pages, &packed));
			assert_ok(dat_writer_append(writer, packed));
			any = true;
		}
	}
	return any;
}

const char *fixture_write(struct fixture *trace, const struct dat_storage *storage)
{
	cleanup_dat_writer struct dat_writer *writer = NULL;
	cleanup_dat_codec struct dat_codec *codec = NULL;

	unlink(trace->path);
	assert_ok(dat_codec_create(0, &codec));
	assert_ok(dat_writer_create(trace->path, trace->meta, DAT_WRITER_NO_SYNC, &writer));
	for (size_t offset = 0; append_round(trace, writer, codec, offset);)
		offset += trace->chunk_bytes;
	assert_ok(dat_writer_finish(writer, NULL));
	assert_ok(dat_writer_store(writer, storage));
	return trace->path;
}
