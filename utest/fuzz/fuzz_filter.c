// SPDX-License-Identifier: MIT
/* A line holding a filter rule, then the payload of a record to match it against. */
#include <stdlib.h>

#include <tracereel/cursor.h>

#include "base/error.h"
#include "base/util.h"
#include "expr/match.h"
#include "event/catalog.h"
#include "fuzz.h"
#include "private/filter.h"
#include "trace-dat/meta/meta.h"

#define COMMON                                                                 \
	"format:\n"                                                            \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"

static const char *const formats[] = {
	"name: call\nID: 1\n" COMMON "\tfield:long ret;\toffset:8;\tsize:8;\tsigned:1;\n"
	"\tfield:unsigned long ip;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:u32 n;\toffset:24;\tsize:4;\tsigned:0;\n"
	"\tfield:__data_loc char[] path;\toffset:28;\tsize:4;\tsigned:0;\n"
	"\tfield:char comm[8];\toffset:32;\tsize:8;\tsigned:0;\n"
	"\tfield:unsigned long mask[1];\toffset:40;\tsize:8;\tsigned:0;\n\nprint fmt: \"\"\n",
	"name: other\nID: 2\n" COMMON "\tfield:char n[];\toffset:8;\tsize:0;\tsigned:0;\n\n"
	"print fmt: \"\"\n",
};

static void must(struct tcmd_error *err)
{
	if (err)
		abort();
}

static const struct tcmd_catalog *demo_catalog(void)
{
	static const char symbols[] = "0000000000000000 T first\n7fffffffffffffff T last\n";
	static struct tcmd_catalog *catalog;
	struct dat_meta *meta;

	if (catalog)
		return catalog;
	must(dat_meta_create(&meta));
	must(dat_meta_set_text(meta, DAT_TEXT_KALLSYMS, symbols, strlen(symbols)));
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		must(dat_meta_add_format(meta, "demo", formats[i], strlen(formats[i])));
	must(catalog_create(meta, &catalog));
	return catalog;
}

static void match(const struct tcmd_filter *filter, const uint8_t *payload, size_t size)
{
	const struct tcmd_catalog *catalog = demo_catalog();
	cleanup_with(filter_matcher_destroy) struct filter_matcher *matcher = NULL;

	/* A rule that suits another input is compiled for this one too. */
	tcmd_error_destroy(filter_check(filter, &catalog, 1));
	tcmd_error_destroy(tcmd_filter_describe(filter, catalog, -1));
	must(filter_compile(filter, catalog, &matcher));
	for (size_t i = 0; i < catalog->event_count; i++) {
		struct tcmd_record record = { .event = &catalog->events[i],
					      .data = payload,
					      .size = (uint32_t)size,
					      .comm = "task" };

		if (filter_match(matcher, &record) == FILTER_PASS &&
		    !filter_may_pass(matcher, record.event->id))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = memchr(data, '\n', size) ?: data + size;
	cleanup_free char *rule = strndup((const char *)data, (size_t)(end - data));
	struct tcmd_filter *filter;

	must(tcmd_filter_create(&filter));

	cleanup_error struct tcmd_error *err = tcmd_filter_add(filter, rule, size & 1);

	if (!err)
		match(filter, end, (size_t)(data + size - end));
	tcmd_filter_destroy(filter);
	return 0;
}
