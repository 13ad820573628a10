// SPDX-License-Identifier: MIT
/* When chunks become drafts, on a made-up clock. */
#include <sys/statvfs.h>

#include "base/util.h"
#include "record/pace.h"
#include "support/unit.h"

static void start(struct pace *pace, enum pace_drafts drafts)
{
	pace_init(pace, &(struct pace_opts){ .drafts = drafts, .output = "trace.dat" });
	pace_start(pace, 0);
}

static void drafts_come_only_where_allowed_and_while_tracing(void **state)
{
	struct pace pace;

	start(&pace, PACE_DRAFTS_NEVER);
	assert_false(pace_wants_draft(&pace, 1, true, 0));
	start(&pace, PACE_DRAFTS_WHEN_BEHIND);
	assert_false(pace_wants_draft(&pace, 1, false, 0));
	assert_true(pace_wants_draft(&pace, 1, true, 0));
	pace_stop(&pace);
	assert_false(pace_wants_draft(&pace, 1, true, 0));
}

static void a_late_commit_stops_drafts_for_a_minute(void **state)
{
	struct pace pace;

	start(&pace, PACE_DRAFTS_WHEN_BEHIND);
	assert_true(pace_wants_draft(&pace, 1, true, NS_PER_S));
	assert_false(pace_wants_draft(&pace, 1, true, 2 * NS_PER_S));
	for (uint64_t second = 3; second < 70; second++) {
		pace_note_commit(&pace, second * NS_PER_S);
		assert_int_equal(pace_wants_draft(&pace, 1, true, second * NS_PER_S), second >= 62);
	}
}

static void drafts_leave_most_of_the_disk_alone(void **state)
{
	struct pace pace;
	struct statvfs disk;

	start(&pace, PACE_DRAFTS_WHEN_BEHIND);
	assert_int_equal(statvfs(".", &disk), 0);
	assert_in_range(pace.room_bytes, 1, (uint64_t)disk.f_blocks * disk.f_frsize / 4);
	pace.room_bytes = 100;
	assert_true(pace_wants_draft(&pace, 60, true, 0));
	assert_false(pace_wants_draft(&pace, 60, true, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(drafts_come_only_where_allowed_and_while_tracing),
		cmocka_unit_test(drafts_leave_most_of_the_disk_alone),
		cmocka_unit_test(a_late_commit_stops_drafts_for_a_minute),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
