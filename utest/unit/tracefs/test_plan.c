// SPDX-License-Identifier: MIT
/* Plans as data. Nothing here reaches a kernel. */
#include "support/unit.h"
#include "tracefs/inventory.h"
#include "tracefs/plan.h"
#include "tracefs/sql.h"

#define cleanup_plan cleanup_with(tcmd_plan_destroy)

static struct tcmd_error *parse(const char *line, struct tcmd_plan **ret)
{
	cleanup_names struct names words = {};

	TRY(tcmd_plan_create(ret));
	TRY(names_split(&words, line, " "));
	return plan_add_remote_words(*ret, words.count, (const char *const *)words.at);
}

static struct tcmd_error *try_words(const char *line)
{
	cleanup_plan struct tcmd_plan *plan = NULL;

	return parse(line, &plan);
}

static void settings_go_to_the_latest_buffer_and_event(void **state)
{
	cleanup_plan struct tcmd_plan *plan = NULL;

	assert_ok(parse("-e a -f x -f y -v -e b -R t -B one -e c -b 10M -B two -b100 -B one -P 1,2",
			&plan));
	assert_int_equal(plan->nr_buffers, 3);

	const struct plan_event *top = plan->buffers[0].events.items;

	assert_string_equal(top[0].filter, "(x) && (y)");
	assert_true(!top[0].negated && top[1].negated);
	assert_string_equal(top[1].triggers.at[0], "t");
	assert_false(plan->buffers[1].events.items[0].negated);
	assert_int_equal(plan->buffers[1].size_kib, 10240);
	assert_int_equal(plan->buffers[1].pids.count, 2);
	assert_int_equal(plan->buffers[2].size_kib, 100);
}

static void a_copy_turns_back_into_the_same_words(void **state)
{
	cleanup_plan struct tcmd_plan *plan = NULL;
	cleanup_plan struct tcmd_plan *copy = NULL;
	cleanup_names struct names words = {};

	assert_ok(parse("-iTesched --module=snd -p function --func-stack -B x -C mono", &plan));
	assert_ok(plan_copy(plan, &copy));
	tcmd_plan_destroy(take_ptr(plan));
	assert_ok(plan_to_words(copy, &words));

	cleanup_free char *line = names_join(&words, " ");

	assert_string_equal(line,
			    "-i -T -e sched --module snd -p function --func-stack -B x -C mono");
	assert_ok(tcmd_plan_add(copy, TCMD_PLAN_FORCE, NULL));
	assert_error(plan_to_words(copy, &words), INVALID, "--force");
}

static void a_peer_gets_no_command_path_or_lasting_change(void **state)
{
	assert_error(try_words("-e sched sh"), PERMISSION, "'sh'");
	assert_error(try_words("-e sched -- sh"), PERMISSION, "'--'");
	assert_error(try_words("-io/etc/passwd"), PERMISSION, "'-o'");
	assert_error(try_words("-k"), PERMISSION, "'-k'");
	assert_error(try_words("--force"), PERMISSION, "'--force'");
	assert_error(try_words("--dynamic-event=p:a/b"), PERMISSION, "'--dynamic-event'");
	assert_error(try_words("-B ../../x"), INVALID, "name of a buffer");
	assert_error(try_words("-e"), INVALID, "needs a value");
}

static void bad_values_are_refused_as_they_are_added(void **state)
{
	assert_error(try_words("-f x"), INVALID, "must follow the event");
	assert_error(try_words("-e a -B x -R t"), INVALID, "must follow the event");
	assert_error(try_words("-b 0"), INVALID, "between");
	assert_error(try_words("-b 10X"), INVALID, "10X");
	assert_error(try_words("-M xyz"), INVALID, "CPU mask");
	assert_error(try_words("-P 1,two"), INVALID, "two");
	assert_error(try_words("-p function -p wakeup"), INVALID, "one tracer");
	assert_error(try_words("-e a -R x\ny"), INVALID, "line break");
	assert_error(try_words("--func-stack=1"), INVALID, "no value");
}

static void event_patterns_match_systems_and_names(void **state)
{
	static const char *const matching[] = { "all",	   "sched",	  "sched_switch", "sched:",
						"*:*_sw*", "sched/*itch", "*wit*" };
	static const char *const others[] = { "sched_sw", "irq:sched_switch", "sched:sched",
					      "sched_.*" };

	for (size_t i = 0; i < ARRAY_SIZE(matching); i++)
		assert_true(inventory_event_matches(matching[i], "sched:sched_switch"));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_false(inventory_event_matches(others[i], "sched:sched_switch"));
}

static void a_dynamic_event_is_removed_by_its_full_name(void **state)
{
	static const char *const cases[][2] = {
		{ "r128:g/n vfs_read", "-:g/n" },
		{ "p:n vfs_read a=+0(%di):b4@2/32", "-:kprobes/n" },
		{ "p:n /bin/sh:0x10", "-:uprobes/n" },
		{ "s:synthetic/n\tu64 a", "-:synthetic/n" },
		{ "s:n u64 a", "-:synthetic/n" },
	};
	char *removal;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(inventory_dynamic_event_removal(cases[i][0], &removal));
		assert_string_equal(removal, cases[i][1]);
		free(removal);
	}
	assert_error(inventory_dynamic_event_removal("p vfs_read", &removal), INVALID,
		     "named event");
	assert_error(inventory_dynamic_event_removal("-:g/n x", &removal), INVALID, "named event");
}

static void only_a_join_makes_a_synthetic_event(void **state)
{
	struct sql_spec spec = sql_parse_spec("lat=select a.x from a Join b on a.p = b.p");

	assert_true(spec.joins);
	assert_string_equal(spec.event, "synthetic:lat");
	assert_true(str_has_prefix(spec.statement, "select"));
	assert_false(sql_parse_spec("select \\join from joined where comm == \"a join b\"").joins);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_go_to_the_latest_buffer_and_event),
		cmocka_unit_test(a_copy_turns_back_into_the_same_words),
		cmocka_unit_test(a_peer_gets_no_command_path_or_lasting_change),
		cmocka_unit_test(bad_values_are_refused_as_they_are_added),
		cmocka_unit_test(event_patterns_match_systems_and_names),
		cmocka_unit_test(a_dynamic_event_is_removed_by_its_full_name),
		cmocka_unit_test(only_a_join_makes_a_synthetic_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
