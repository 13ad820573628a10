// SPDX-License-Identifier: MIT
#include "cursor/calendar.h"

#include <stdio.h>
#include <time.h>

#include "cursor/cursor.h"
#include "trace-dat/meta/wall_clock.h"

static struct tcmd_error *find_offset(const struct tcmd_reader *reader, uint64_t *ret)
{
	const char *name = tcmd_reader_path(reader) ?: "the trace";

	if (reader->opts.raw_ts || reader->opts.no_date)
		return error_new(INVALID, "calendar time does not go with --raw-ts or --nodate");
	if (!dat_wall_offset(reader->meta, &reader->clock, ret) || !tcmd_reader_ts_is_ns(reader))
		return error_new(NOT_FOUND, "%s has no wall clock; record with --date", name);
	return NULL;
}

struct tcmd_error *calendar_open(const struct tcmd_cursor *cursor, struct calendar *ret)
{
	uint64_t first = 0, offset = 0;

	for (size_t i = 0; i < cursor->reader_count; i++) {
		TRY(find_offset(cursor->readers[i], i ? &offset : &first));
		if (i && offset != first)
			return error_new(INVALID,
					 "the traces are not on one clock; merge them first");
	}
	tzset();
	*ret = (struct calendar){ true, first };
	return NULL;
}

char *calendar_put(const struct calendar *calendar, char *at, uint64_t ts, bool nanoseconds)
{
	uint64_t ns = ts + calendar->offset_ns + (nanoseconds ? 0 : NS_PER_US / 2);
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct tm local = {};

	localtime_r(&seconds, &local);

	int minutes = abs((int)local.tm_gmtoff / 60);

	at += strftime(at, CALENDAR_BYTES / 2, "%FT%T", &local);
	return at + snprintf(at, CALENDAR_BYTES / 2, ".%0*u%c%02d:%02d", nanoseconds ? 9 : 6,
			     (unsigned int)(ns % NS_PER_S / (nanoseconds ? 1 : NS_PER_US)),
			     local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
}
