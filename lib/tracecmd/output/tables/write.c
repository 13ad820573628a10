// SPDX-License-Identifier: MIT
#include <tracereel/report.h>

#include "base/opts.h"
#include "output/tables/render.h"

#define DEFAULT_TEXT_ROWS 10

struct tcmd_error *tcmd_result_write(const struct tcmd_result *result,
				     const struct tcmd_result_write_opts *given, int fd)
{
	struct tcmd_result_write_opts opts;
	const struct tcmd_rows *only = NULL;

	TRY(OPTS_LOAD(&opts, given));
	if (opts.format > TCMD_REPORT_CSV)
		return error_new(INVALID, "unknown format %u", opts.format);
	if (opts.table || opts.format == TCMD_REPORT_CSV)
		TRY(tcmd_result_find_table(result, opts.table, &only));

	bool is_text = opts.format == TCMD_REPORT_TEXT;
	struct render render = { result,
				 opts.top	 ?:
					 is_text ? DEFAULT_TEXT_ROWS :
						   SIZE_MAX,
				 opts.top, fd };

	if (is_text)
		render_text(&render, only);
	else if (opts.format == TCMD_REPORT_JSON)
		render_json(&render, only);
	else
		render_csv(&render, only);
	render_flush(&render, 0);
	buf_deinit(&render.out);
	return render.error;
}
