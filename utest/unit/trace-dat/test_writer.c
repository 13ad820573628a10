// SPDX-License-Identifier: MIT
/* The writer's promises: about crashes, full disks, threads and growth. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/vec.h"
#include "support/fixture.h"
#include "support/unit.h"
#include "trace-dat/page/codec.h"
#include "trace-dat/read/structure.h"

#define SECTOR_BYTES 512
#define CPUS 3

struct write {
	uint64_t offset;
	struct buf data; /* empty: a sync */
	unsigned int commits; /* that had returned by then */
};

/* The disk under the writer, which these two definitions replace. */
static struct {
	bool logging;
	VEC(struct write) log;
	unsigned int commits;
	uint64_t room; /* 0: no end */
} disk;

ssize_t pwrite(int fd, const void *buf, size_t nbytes, off_t offset)
{
	if (disk.room && (uint64_t)offset >= disk.room) {
		errno = ENOSPC;
		return -1;
	}
	if (disk.room)
		nbytes = (size_t)MIN(nbytes, disk.room - (uint64_t)offset);
	for (size_t done = 0, part; disk.logging && done < nbytes; done += part) {
		struct write write = { (uint64_t)offset + done, {}, disk.commits };

		part = MIN(nbytes - done, SECTOR_BYTES - (size_t)(write.offset % SECTOR_BYTES));
		buf_add(&write.data, (const char *)buf + done, part);
		assert_true(vec_push(&disk.log, write));
	}
	return pwritev(fd, &(struct iovec){ (void *)buf, nbytes }, 1, offset);
}

int fdatasync(int fildes)
{
	if (disk.logging)
		assert_true(vec_push(&disk.log, (struct write){ .commits = disk.commits }));
	return 0;
}

struct bench {
	struct fixture *trace;
	struct dat_writer *writer;
	struct dat_packed *chunks[CPUS];
};

static int set_up(void **state)
{
	struct bench *bench = *state = calloc(1, sizeof(*bench));
	cleanup_dat_codec struct dat_codec *codec = NULL;

	bench->trace = fixture_create(CPUS);
	fixture_add_switches(bench->trace, (size_t)100 * CPUS);
	assert_ok(dat_codec_create(0, &codec));
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		struct dat_pages pages = fixture_pages(bench->trace, 0, cpu);

		assert_ok(dat_pack(codec, &pages, &bench->chunks[cpu]));
	}
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	vec_for_each(write, &disk.log)
		buf_deinit(&write->data);
	vec_deinit(&disk.log);
	memset(&disk, 0, sizeof(disk));
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		dat_packed_destroy(bench->chunks[cpu]);
	dat_writer_destroy(bench->writer);
	fixture_destroy(bench->trace);
	free(bench);
	return 0;
}

static void create(struct bench *bench)
{
	assert_ok(dat_writer_create(bench->trace->path, bench->trace->meta, 0, &bench->writer));
}

static void append_to_every_cpu(struct bench *bench)
{
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		assert_ok(dat_writer_append(bench->writer, bench->chunks[cpu]));
}

/* The first line gives the round; the rest does not compress. */
static const struct dat_meta *with_names(struct bench *bench, unsigned int round, size_t count)
{
	cleanup_buf struct buf text = {};
	uint64_t seed = round;

	buf_printf(&text, "%u round\n", round);
	for (size_t i = 0; i < count; i++)
		buf_printf(&text, "%zu %llx\n", 1000 + i, (unsigned long long)unit_random(&seed));
	assert_ok(dat_meta_set_text(bench->trace->meta, DAT_TEXT_CMDLINES, text.data, text.len));
	return bench->trace->meta;
}

/* Check everything. Return: the chunks of the CPU that has fewest. */
static size_t check_file(const struct dat_file *file)
{
	cleanup_dat_codec struct dat_codec *codec = NULL;
	size_t count, fewest = SIZE_MAX;
	const struct dat_stream *streams = dat_file_streams(file, &count);

	assert_string_equal(dat_file_damage(file, 0) ?: "", "");
	assert_ok(dat_file_check_links(file));
	assert_ok(dat_codec_create(0, &codec));
	for (const struct dat_stream *stream = streams; stream < streams + count; stream++) {
		cleanup_free void *pages = malloc(stream->max_plain_bytes);
		uint64_t ordinal = 0;

		for (size_t i = 0; i < stream->chunk_count; i++) {
			assert_ok(dat_file_read(file, stream, i, codec, pages));
			assert_int_equal(stream->chunks[i].summary->ordinal, ordinal);
			ordinal += stream->chunks[i].summary->records;
		}
		fewest = MIN(fewest, stream->chunk_count);
	}
	return count == CPUS ? fewest : 0;
}

static size_t check_path(const char *path, bool cut_short)
{
	cleanup_dat_file struct dat_file *file = NULL;

	assert_ok(dat_file_open(path, NULL, &file));
	assert_int_equal(dat_file_info(file)->cut_short, cut_short);
	return check_file(file);
}

static unsigned int round_of(const struct dat_file *file)
{
	struct dat_span names;

	assert_ok(dat_meta_text(dat_file_meta(file), DAT_TEXT_CMDLINES, &names));
	return (unsigned int)strtoul(names.data, NULL, 10);
}

/* All that was synced before write number @moment, and a random half of the later sectors. */
static void cut_power(size_t moment, uint64_t *seed)
{
	cleanup_close int fd = memfd_create("disk", 0);
	cleanup_dat_file struct dat_file *file = NULL;
	size_t synced = moment;

	while (disk.log.items[synced - 1].data.len)
		synced--;
	for (size_t i = 0; i < moment; i++) {
		const struct write *write = &disk.log.items[i];

		if (i < synced || unit_random(seed) % 2)
			assert_ok(io_pwrite(fd, write->data.data, write->data.len, write->offset,
					    "the image"));
	}
	assert_ok(dat_file_open_fd(fd, "the image", NULL, &file));
	assert_in_range(check_file(file), disk.log.items[moment].commits, SIZE_MAX);
	assert_in_range(round_of(file), disk.log.items[moment].commits, SIZE_MAX);
}

static void a_power_cut_at_any_moment_keeps_the_last_commit(void **state)
{
	struct bench *bench = *state;
	uint64_t seed = 1;

	disk.logging = true;
	create(bench);

	size_t created = disk.log.count;

	for (unsigned int round = 1; round <= 8; round++) {
		append_to_every_cpu(bench);
		assert_ok(dat_writer_commit(bench->writer, with_names(bench, round, 60)));
		disk.commits = round;
	}
	append_to_every_cpu(bench);
	assert_ok(dat_writer_finish(bench->writer, with_names(bench, 9, 60)));
	disk.logging = false;
	for (size_t moment = created; moment < disk.log.count; moment++)
		for (int trial = 0; trial < (disk.log.items[moment].data.len ? 1 : 8); trial++)
			cut_power(moment, &seed);
	assert_int_equal(check_path(bench->trace->path, false), 9);
}

static void only_what_was_committed_is_shown_and_resumed(void **state)
{
	struct bench *bench = *state;
	struct dat_writer *second;

	create(bench);
	assert_int_equal(check_path(bench->trace->path, true), 0);
	append_to_every_cpu(bench);
	assert_ok(dat_writer_commit(bench->writer, NULL));
	append_to_every_cpu(bench);
	assert_error(dat_writer_resume(bench->trace->path, 0, &second), BUSY,
		     "still being written");
	dat_writer_destroy(take_ptr(bench->writer));
	assert_int_equal(check_path(bench->trace->path, true), 1);

	assert_ok(dat_writer_resume(bench->trace->path, 0, &bench->writer));
	assert_int_equal(dat_writer_totals(bench->writer, 0, 2).records, 100);
	append_to_every_cpu(bench);
	assert_ok(dat_writer_finish(bench->writer, with_names(bench, 1, 5)));
	assert_int_equal(check_path(bench->trace->path, false), 2);
}

static void a_full_disk_leaves_all_that_fitted(void **state)
{
	struct bench *bench = *state;

	create(bench);
	append_to_every_cpu(bench);
	disk.room = dat_writer_bytes(bench->writer) + 50;
	assert_error(dat_writer_append(bench->writer, bench->chunks[0]), OS, "No space");
	assert_error(dat_writer_commit(bench->writer, with_names(bench, 1, 500)), OS, "No space");
	assert_int_equal(check_path(bench->trace->path, true), 1);
	assert_ok(dat_writer_finish(bench->writer, NULL));
	assert_error(dat_writer_store(bench->writer, &(struct dat_storage){ 6 }), OS, "No space");
	assert_int_equal(check_path(bench->trace->path, false), 1);
}

static void checkpoints_of_names_reuse_their_space(void **state)
{
	struct bench *bench = *state;

	create(bench);
	for (unsigned int round = 1; round <= 300; round++)
		assert_ok(dat_writer_commit(bench->writer, with_names(bench, round, 700 + round)));
	/* One checkpoint takes some 10 KiB. */
	assert_in_range(dat_writer_bytes(bench->writer), 20 * KIB, 80 * KIB);
}

static void *append_many(void *context)
{
	struct bench *bench = context;
	struct tcmd_error *err = NULL;

	for (size_t i = 0; !err && i < (size_t)300 * CPUS; i++)
		err = dat_writer_append(bench->writer, bench->chunks[i % CPUS]);
	return err;
}

static void one_thread_appends_while_another_commits(void **state)
{
	struct bench *bench = *state;
	pthread_t appender;
	void *err;

	create(bench);
	assert_int_equal(pthread_create(&appender, NULL, append_many, bench), 0);
	for (unsigned int round = 1; round <= 50; round++)
		assert_ok(dat_writer_commit(bench->writer,
					    with_names(bench, round, 20 * (size_t)round)));
	pthread_join(appender, &err);
	assert_ok(err);
	assert_ok(dat_writer_finish(bench->writer, NULL));
	assert_int_equal(check_path(bench->trace->path, false), 300);
}

static void idle_cpus_are_relayed_through_a_long_recording(void **state)
{
	struct bench *bench = *state;
	cleanup_buf struct buf data = {};
	struct dat_packed bulky = *bench->chunks[0];
	cleanup_dat_file struct dat_file *file = NULL;
	struct dat_chain chain;

	/* A skippable frame makes the chunk large on disk, and cheap to make. */
	buf_add(&data, bulky.data, bulky.packed_bytes);
	buf_add_uint(&data, 0x184D2A50, 4, false);
	buf_add_uint(&data, 4 * MIB, 4, false);
	buf_fill(&data, 0, 4 * MIB);
	bulky.data = (const uint8_t *)data.data;
	bulky.packed_bytes = (uint32_t)data.len;
	bulky.sum = dat_sum(data.data, data.len);
	create(bench);
	append_to_every_cpu(bench);
	for (int i = 0; i < 70; i++)
		assert_ok(dat_writer_append(bench->writer, &bulky));
	append_to_every_cpu(bench);
	assert_ok(dat_writer_finish(bench->writer, NULL));
	assert_ok(dat_file_open(bench->trace->path, NULL, &file));
	assert_int_equal(check_file(file), 2);
	assert_ok(dat_chain_open(file, file->regions.items[1].offset, &chain));
	assert_int_equal(chain.left, 2 * 2 + 1);
}

static void metadata_and_chunks_cross_the_wire(void **state)
{
	struct bench *bench = *state;
	const struct dat_meta *meta = with_names(bench, 1, 10);
	cleanup_dat_meta struct dat_meta *base = NULL, *changed = NULL, *unused = NULL;
	cleanup_buf struct buf whole = {}, change = {}, again = {}, chunk = {};
	cleanup_dat_packed struct dat_packed *packed = NULL;

	fixture_use_buffer(bench->trace, "second");
	assert_ok(dat_meta_set_blob(bench->trace->meta, "tag", "data", 4));
	assert_ok(dat_meta_encode(meta, NULL, &whole));
	assert_ok(dat_meta_decode(whole.data, whole.len, NULL, &base));
	assert_ok(dat_meta_encode(with_names(bench, 2, 10), base, &change));
	assert_in_range(change.len, 1, whole.len / 2);
	assert_error(dat_meta_decode(change.data, change.len, NULL, &unused), CORRUPT, "missing");
	assert_ok(dat_meta_decode(change.data, change.len, base, &changed));
	whole.len = 0;
	assert_ok(dat_meta_encode(meta, NULL, &whole) ?: dat_meta_encode(changed, NULL, &again));
	assert_int_equal(again.len, whole.len);
	assert_memory_equal(again.data, whole.data, whole.len);

	assert_ok(dat_packed_encode(bench->chunks[1], &chunk));
	for (size_t i = 0; i < chunk.len; i++) {
		chunk.data[i] ^= 4;
		assert_error(dat_packed_decode(chunk.data, chunk.len, &packed), CORRUPT, "chunk");
		chunk.data[i] ^= 4;
	}
	assert_ok(dat_packed_decode(chunk.data, chunk.len, &packed));
	assert_int_equal(packed->summary.records, 100);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_power_cut_at_any_moment_keeps_the_last_commit),
		TEST(only_what_was_committed_is_shown_and_resumed),
		TEST(a_full_disk_leaves_all_that_fitted),
		TEST(checkpoints_of_names_reuse_their_space),
		TEST(one_thread_appends_while_another_commits),
		TEST(idle_cpus_are_relayed_through_a_long_recording),
		TEST(metadata_and_chunks_cross_the_wire),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
