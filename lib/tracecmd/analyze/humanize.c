// SPDX-License-Identifier: MIT
#include "analyze/humanize.h"

#include <stdio.h>

#include "analyze/table.h"

struct human_text humanize_duration(uint64_t span, bool is_ns)
{
	static const char *const units[] = { "us", "ms", "s" };
	double value = (double)span / 1000;
	struct human_text words;
	size_t unit = 0;

	if (!is_ns || span < 1000) {
		snprintf(words.text, sizeof(words.text), "%" PRIu64 "%s", span, is_ns ? " ns" : "");
		return words;
	}
	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	snprintf(words.text, sizeof(words.text), "%.*f %s", value < 9.995 ? 2 : value < 99.95,
		 value, units[unit]);
	return words;
}

struct human_text humanize_time(uint64_t ts, bool is_ns)
{
	struct human_text words;

	if (is_ns)
		snprintf(words.text, sizeof(words.text), "%llu.%09llu", ts / NS_PER_S,
			 ts % NS_PER_S);
	else
		snprintf(words.text, sizeof(words.text), "%" PRIu64, ts);
	return words;
}

struct human_text humanize_moment(uint64_t ts, const struct tcmd_result *result)
{
	struct human_text words;

	if (!result->calendar.is_on)
		return humanize_time(ts, result->is_ns);
	calendar_put(&result->calendar, words.text, ts, true);
	return words;
}

struct human_text humanize_name(const char *name)
{
	cleanup_buf struct buf safe = {};
	struct human_text words;

	quote_printable(&safe, name, strnlen(name, 64));
	snprintf(words.text, sizeof(words.text), "%s", buf_str(&safe));
	return words;
}

struct human_text humanize_task(const char *comm, int64_t pid)
{
	struct human_text words = humanize_name(comm);
	size_t length = strlen(words.text);

	snprintf(words.text + length, sizeof(words.text) - length, "-%" PRId64, pid);
	return words;
}
