// SPDX-License-Identifier: MIT
#include "base/cpus.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/io.h"
#include "base/list.h"
#include "base/util.h"

#define MAX_LIST_BYTES MIB

static bool parse_cpu(const char **text, unsigned long *ret)
{
	char *end;

	*text = str_skip_blanks(*text);
	if (!isdigit((unsigned char)**text))
		return false;
	*ret = strtoul(*text, &end, 10);
	*text = str_skip_blanks(end);
	return true;
}

struct tcmd_error *cpus_parse_list(const char *list, uint8_t *listed, size_t count)
{
	const char *at = list;

	do {
		unsigned long low = 0, high = 0;
		bool valid = parse_cpu(&at, &low);

		high = low;
		if (valid && *at == '-') {
			at++;
			valid = parse_cpu(&at, &high) && high >= low;
		}
		if (!valid)
			return error_new(INVALID, "'%s' is not a list of CPUs such as 0,2-4", list);
		for (; low <= high && low < count; low++)
			listed[low] = true;
		at += strspn(at, ",:" LIST_BLANKS);
	} while (*at);
	return NULL;
}

/* An empty list may be a blank line or "(null)". */
void cpus_read_list(const char *name, uint8_t listed[CPUS_MAX])
{
	cleanup_buf struct buf path = {}, text = {};

	buf_printf(&path, "/sys/devices/system/cpu/%s", name);
	tcmd_error_destroy(io_read_file(buf_str(&path), MAX_LIST_BYTES, &text) ?:
				   cpus_parse_list(buf_str(&text), listed, CPUS_MAX));
}
