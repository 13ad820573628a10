// SPDX-License-Identifier: MIT
#include "support/unit.h"

#include <event-parse.h>
#include <pthread.h>

#include "base/buf.h"
#include "event/catalog.h"
#include "event/symbols.h"
#include "event/tasks.h"
#include "event/tep/tep.h"
#include "trace-dat/meta/meta.h"

#define FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
#define COMMON                                       \
	FIELD("unsigned short common_type", 0, 2, 0) \
	FIELD("unsigned char common_flags", 2, 1, 0) \
	FIELD("int common_pid", 4, 4, 1)

struct fixture {
	struct dat_meta *meta;
	struct tcmd_catalog *catalog;
	struct buf record;
};

static int setup(void **state)
{
	struct fixture *f = *state = calloc(1, sizeof(*f));

	assert_ok(dat_meta_create(&f->meta));
	f->meta->long_bytes = 8;
	return 0;
}

static int teardown(void **state)
{
	struct fixture *f = *state;

	catalog_destroy(f->catalog);
	dat_meta_destroy(f->meta);
	buf_deinit(&f->record);
	free(f);
	return 0;
}

static void define(struct fixture *f, const char *system, const char *name, unsigned int id,
		   const char *fields, const char *print_format)
{
	cleanup_buf struct buf text = {};

	buf_printf(&text, "name: %s\nID: %u\nformat:\n" COMMON "\n%s\nprint fmt: %s\n", name, id,
		   fields, print_format);
	assert_ok(dat_meta_add_format(f->meta, system, text.data, text.len));
}

static const struct tcmd_event *open_catalog(struct fixture *f)
{
	catalog_destroy(take_ptr(f->catalog));
	assert_ok(catalog_create(f->meta, &f->catalog));
	return tcmd_catalog_event(f->catalog, 0);
}

static void put(struct fixture *f, uint64_t value, unsigned int bytes)
{
	buf_add_uint(&f->record, value, bytes, f->meta->big_endian);
}

static void start_record(struct fixture *f, unsigned int id, int pid)
{
	f->record.len = 0;
	put(f, id, 2);
	put(f, 0, 2);
	put(f, (uint32_t)pid, 4);
}

static const struct tcmd_field *field(struct fixture *f, const char *name)
{
	const struct tcmd_field *found = tcmd_event_find_field(
		catalog_record_event(f->catalog, f->record.data, f->record.len), name);

	assert_non_null(found);
	return found;
}

static struct tcmd_value value(struct fixture *f, const char *name)
{
	struct tcmd_value found;

	assert_true(tcmd_field_read(field(f, name), f->record.data, f->record.len, &found));
	return found;
}

static struct tcmd_value element(struct fixture *f, const char *name, size_t index)
{
	struct tcmd_value found;

	assert_true(tcmd_field_read_element(field(f, name), f->record.data, f->record.len, index,
					    &found));
	return found;
}

static void assert_text(struct tcmd_value found, const char *text)
{
	assert_int_equal(found.type, TCMD_TYPE_STRING);
	assert_int_equal(found.length, strlen(text));
	assert_memory_equal(found.data, text, found.length);
}

static void define_every_kind(struct fixture *f)
{
	define(f, "demo", "kinds", 700,
	       FIELD("s16 small", 8, 2, 1) FIELD("u16 wide", 10, 2, 0)
		       FIELD("char comm[2 + 2]", 12, 4, 1) FIELD("__data_loc char[] path", 16, 4, 0)
			       FIELD("__rel_loc char[] near", 20, 4, 0)
				       FIELD("s32 pair[]", 24, 8, 1)
					       FIELD("__data_loc char[][2] argv", 32, 8, 1)
						       FIELD("char rest", 46, 0, 0),
	       "\"%d\", REC->small");
	open_catalog(f);
	start_record(f, 700, 42);
	put(f, 0xfffb, 2);
	put(f, 0xfffb, 2);
	buf_add_str(&f->record, "full");
	put(f, 3 << 16 | 40, 4);
	put(f, 3 << 16 | 19, 4);
	put(f, 7, 4);
	put(f, (uint32_t)-8, 4);
	put(f, 3 << 16 | 43, 4);
	put(f, 3 << 16 | 40, 4);
	buf_add(&f->record, "ab\0cd\0tail", 10);
}

static void fields_read_alike_in_either_byte_order(void **state)
{
	struct fixture *f = *state;

	for (int big_endian = 0; big_endian <= 1; big_endian++) {
		f->meta->big_endian = big_endian;
		dat_meta_clear_formats(f->meta);
		define_every_kind(f);
		assert_int_equal(value(f, "common_pid").i, 42);
		assert_int_equal(value(f, "small").i, -5);
		assert_int_equal(value(f, "wide").u, 65531);
		assert_text(value(f, "comm"), "full");
		assert_text(value(f, "path"), "ab");
		assert_text(value(f, "near"), "cd");
		assert_int_equal(value(f, "pair").length, 2);
		assert_int_equal(element(f, "pair", 1).i, -8);
		assert_text(element(f, "argv", 0), "cd");
		assert_text(element(f, "argv", 1), "ab");
		assert_text(value(f, "rest"), "tail");
	}
	assert_string_equal(tcmd_field_c_type(field(f, "comm")), "char[2 + 2]");
	assert_string_equal(tcmd_field_c_type(field(f, "path")), "__data_loc char[]");
	assert_true(tcmd_field_is_common(field(f, "common_pid")));
	assert_false(tcmd_field_is_common(field(f, "small")));
}

static void no_reader_looks_past_a_short_record(void **state)
{
	struct fixture *f = *state;

	define_every_kind(f);

	const struct event_layout *layout = event_layout(f->catalog->events);

	for (size_t size = 1; size <= f->record.len; size++) {
		cleanup_free char *data = memcpy(malloc(size), f->record.data, size);

		for (const struct tcmd_field *each = layout->fields;
		     each < layout->fields + layout->field_count; each++) {
			struct field_span span = field_bytes(each, data, size);
			struct tcmd_value found;

			assert_int_equal(tcmd_field_read(each, data, size, &found),
					 each->offset + each->size <= size);
			tcmd_field_read_element(each, data, size, 1, &found);
			assert_true(!span.length || span.data + span.length <= data + size);
		}
	}
}

static void a_kernel_stack_is_as_long_as_its_record_for_either_word_size(void **state)
{
	struct fixture *f = *state;

	define(f, "ftrace", "kernel_stack", 4, FIELD("unsigned long caller[2]", 8, 16, 0), "\"\"");
	for (unsigned int bytes = 4; bytes <= 8; bytes += 4) {
		f->meta->long_bytes = (uint8_t)bytes;
		open_catalog(f);
		assert_int_equal(tcmd_catalog_long_bytes(f->catalog), bytes);
		assert_int_equal(tcmd_catalog_event_count(f->catalog), 1);
		start_record(f, 4, 1);
		for (uint64_t frame = 1; frame <= 5; frame++) {
			put(f, 0xc0000000 + frame, bytes);
			assert_int_equal(value(f, "caller").length, frame);
		}
		put(f, UINT64_MAX, bytes);
		put(f, 0x1234, bytes);
		assert_int_equal(value(f, "caller").type, TCMD_TYPE_STACK);
		assert_int_equal(value(f, "caller").length, 5);
		assert_int_equal(element(f, "caller", 4).u, 0xc0000005);
	}
}

static void opening_leaves_layouts_unparsed_and_skips_nameless_formats(void **state)
{
	struct fixture *f = *state;
	const struct tcmd_event *found;

	define(f, "sched", "sched_waking", 10, "", "\"\"");
	define(f, "irq", "softirq_entry", 11, FIELD("unsigned int vec", 8, 4, 0), "\"a\nb\"");
	define(f, "irq", "id_too_large", 65536, "", "\"\"");
	assert_ok(dat_meta_add_format(f->meta, "irq", "junk", 4));
	open_catalog(f);
	assert_int_equal(f->catalog->event_count, 2);
	assert_int_equal(f->catalog->skipped_count, 2);

	assert_ok(tcmd_catalog_find_event(f->catalog, "irq:softirq_entry", &found));
	assert_null(found->layout);
	assert_string_equal(event_layout(found)->print_format, "\"a\nb\"");
	assert_null(catalog_event_by_id(f->catalog, 12));
	assert_error(tcmd_catalog_find_event(f->catalog, "sched_wakin", &found), NOT_FOUND,
		     "did you mean 'sched_waking'");
}

static void a_malformed_field_is_named_and_the_others_are_kept(void **state)
{
	struct fixture *f = *state;

	define(f, "demo", "torn", 9, FIELD("int a", 99999999999, 4, 1) FIELD("int b", 12, 4, 1),
	       "\"\"");

	const struct tcmd_event *event = open_catalog(f);

	assert_string_equal(event_layout(event)->problem, "a field is malformed");
	assert_null(tcmd_event_find_field(event, "a"));
	assert_int_equal(tcmd_event_find_field(event, "b")->offset, 12);
}

static void a_format_of_too_many_fields_is_cut_at_the_limit(void **state)
{
	struct fixture *f = *state;
	cleanup_buf struct buf fields = {};

	for (unsigned int i = 0; i < EVENT_MAX_FIELDS; i++)
		buf_add_str(&fields, FIELD("int a", 8, 4, 1));
	define(f, "demo", "long", 9, buf_str(&fields), "\"\"");

	const struct event_layout *layout = event_layout(open_catalog(f));

	assert_int_equal(layout->field_count, EVENT_MAX_FIELDS);
	assert_string_equal(layout->problem, "it has too many fields");
}

static void *use_lazy_parts(void *catalog)
{
	size_t length;

	if (!tcmd_catalog_symbol(catalog, 0x1008, &length, NULL) || !catalog_printk(catalog))
		return NULL;
	return (void *)event_layout(tcmd_catalog_event(catalog, 1));
}

static void threads_that_race_to_first_use_see_one_result(void **state)
{
	static const char symbols[] = "1000 T first\n2000 T last\n";
	struct fixture *f = *state;

	define(f, "demo", "one", 1, "", "\"\"");
	define(f, "demo", "two", 2, "", "\"\"");
	assert_ok(dat_meta_set_text(f->meta, DAT_TEXT_KALLSYMS, symbols, strlen(symbols)));
	for (int round = 0; round < 20; round++) {
		pthread_t threads[4];
		void *seen;

		open_catalog(f);
		for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
			assert_int_equal(
				pthread_create(&threads[i], NULL, use_lazy_parts, f->catalog), 0);
		for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
			pthread_join(threads[i], &seen);
			assert_ptr_equal(seen, event_layout(&f->catalog->events[1]));
		}
	}
}

static void teach(struct fixture *f, struct task_table *tasks, unsigned int id, int pid,
		  const char *name)
{
	start_record(f, id, 0);
	put(f, (uint32_t)pid, 4);
	buf_add(&f->record, name, 4);
	tasks_learn(tasks, catalog_event_by_id(f->catalog, id), f->record.data, f->record.len);
}

static void a_task_keeps_its_first_name(void **state)
{
	static const char saved[] = "7 two words\n8  lead\n7 again\nbroken\n9 after\n";
	static const char fields[] = FIELD("pid_t pid", 8, 4, 1) FIELD("char comm[4]", 12, 4, 0);
	cleanup_with(tasks_destroy) struct task_table *tasks = NULL;
	struct fixture *f = *state;

	define(f, "sched", "sched_wakeup", 1, fields, "\"\"");
	define(f, "sched", "sched_waking", 2, fields, "\"\"");
	assert_ok(dat_meta_set_text(f->meta, DAT_TEXT_CMDLINES, saved, strlen(saved)));
	open_catalog(f);
	assert_ok(tasks_create(f->catalog, &tasks));

	const struct task_name *early = tasks_name(tasks, 7);

	teach(f, tasks, 1, 0, "swap");
	teach(f, tasks, 1, 7, "new7");
	teach(f, tasks, 2, 20, "wake");
	for (int pid = 100; pid < 5000; pid++) {
		teach(f, tasks, 1, pid, "old\0");
		teach(f, tasks, 1, pid, "exec");
	}
	assert_string_equal(tasks_name(tasks, 0)->text, "<idle>");
	assert_ptr_equal(tasks_name(tasks, 7), early);
	assert_string_equal(early->text, "two words");
	assert_string_equal(tasks_name(tasks, 8)->text, "lead");
	assert_string_equal(tasks_name(tasks, 9)->text, "<...>");
	assert_string_equal(tasks_name(tasks, 20)->text, "<...>");
	assert_string_equal(tasks_name(tasks, 4999)->text, "old");
	assert_int_equal(tasks->count - tasks->saved_count, 4900);
	assert_ptr_equal(tasks_find_saved(tasks, 7), early);
	assert_null(tasks_find_saved(tasks, 100));

	int next_learnt = 100;

	tasks_for_each(name, tasks)
		if (name->pid >= 100)
			assert_int_equal(name->pid, next_learnt++);
	assert_int_equal(next_learnt, 5000);
}

static void assert_tep_prints(struct fixture *f, struct tep_bridge *bridge, unsigned int id,
			      const char *text)
{
	struct trace_seq out;

	start_record(f, id, 1);
	put(f, 5, 4);
	assert_non_null(tep_bridge_event(bridge, catalog_event_by_id(f->catalog, id)));
	trace_seq_init(&out);
	tep_print_event(tep_bridge_handle(bridge), &out,
			&(struct tep_record){ .data = f->record.data, .size = (int)f->record.len },
			"%s", TEP_PRINT_INFO);
	trace_seq_terminate(&out);
	assert_string_equal(out.buffer, text);
	trace_seq_destroy(&out);
}

static void libtraceevent_gets_only_the_fields_of_a_damaged_format(void **state)
{
	static const char *const damaged[] = {
		"\"%s\", __print_symbolic(REC->absent, { 1, \"a\" })",
		"\"%d, REC->n",
		"\"%d\", (REC->n",
		"\"%d\", REC->n ? 1",
		"\"%d\", REC->n / 0",
		"\"%d\", REC->n % (HZ)",
		"\"%d\", REC->n / (HZ * 2)",
		"\"%d\", REC->n / (2 < 1)",
		"\"%d\", REC->n / (u8)256",
		"\"%d\", REC->n / (4294967296 * 4294967296)",
		"\"%d\", 9 / 2 / 3",
		"\"%d\", 9 % 3 % 3",
		"\"%d\", sizeof(struct x)",
		"\"%d\", ({ int a; a; })",
		"\"%d\", REC->n REC->n",
		"\"%d\", __print_flags(REC->n, {",
	};
	cleanup_with(tep_bridge_destroy) struct tep_bridge *bridge = NULL;
	struct fixture *f = *state;

	for (unsigned int i = 0; i < ARRAY_SIZE(damaged); i++)
		define(f, "demo", "bad", i + 1, FIELD("int n", 8, 4, 1), damaged[i]);
	define(f, "demo", "good", 99, FIELD("int n", 8, 4, 1),
	       "\"%d %s\", (unsigned int)REC->n / 2, __print_symbolic(REC->n, { 5, \"five\" })");
	define(f, "demo", "divided", 98, FIELD("int n", 8, 4, 1),
	       "\"%d %d %d\", REC->n % (2UL * 2), REC->n / (u64)2 + 1, REC->n / (1 * 5)");
	open_catalog(f);
	assert_ok(tep_bridge_create(f->catalog, 0, &bridge));
	assert_tep_prints(f, bridge, 99, "2 five");
	assert_tep_prints(f, bridge, 98, "1 3 1");
	for (unsigned int i = 0; i < ARRAY_SIZE(damaged); i++)
		assert_tep_prints(f, bridge, i + 1, "[FAILED TO PARSE] n=5");
}

static void deep_nesting_fails_the_check(void **state)
{
	cleanup_buf struct buf text = {};

	buf_add_str(&text, "\"%d\", ");
	buf_fill(&text, '(', 100000);
	buf_add_char(&text, '1');
	buf_fill(&text, ')', 100000);
	assert_string_equal(
		tep_bridge_check(&(struct event_layout){ .print_format = buf_str(&text) }),
		"it is too long or nested too deeply");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(fields_read_alike_in_either_byte_order),
		TEST(no_reader_looks_past_a_short_record),
		TEST(a_kernel_stack_is_as_long_as_its_record_for_either_word_size),
		TEST(opening_leaves_layouts_unparsed_and_skips_nameless_formats),
		TEST(a_malformed_field_is_named_and_the_others_are_kept),
		TEST(a_format_of_too_many_fields_is_cut_at_the_limit),
		TEST(threads_that_race_to_first_use_see_one_result),
		TEST(a_task_keeps_its_first_name),
		TEST(libtraceevent_gets_only_the_fields_of_a_damaged_format),
		TEST(deep_nesting_fails_the_check),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
