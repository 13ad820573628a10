// SPDX-License-Identifier: MIT
#include "timeline/viewer/viewer.h"

#include "base/embed.h"
#include "timeline/html/blocks.h"

#define FOLDER "lib/tracecmd/timeline/viewer/"

/* Each is NAME.js, and is imported as "#NAME". package.json says the same to the linters. */
/* clang-format off */
#define MODULES(X) \
	X(arrows) X(bars) X(bytes) X(decode) X(describe) X(details) X(dom) X(events) X(findings) \
	X(gutter) X(header) X(items) X(keys) X(lanes) X(layout) X(links) X(lists) X(main) \
	X(navigate) X(plot) X(pointer) X(rows) X(ruler) X(search) X(sidebar) X(store) X(tables) \
	X(texts) X(theme) X(time) X(trace) X(view)
/* clang-format on */

#define EMBED(name) EMBED_TEXT(viewer_##name##_js, FOLDER #name ".js");
#define ENTRY(name) { #name, viewer_##name##_js },

EMBED_TEXT(viewer_page, FOLDER "page.html");
EMBED_TEXT(viewer_style, FOLDER "page.css");
MODULES(EMBED)

void viewer_add_start(struct buf *out)
{
	static const struct {
		const char *name, *source;
	} modules[] = { MODULES(ENTRY) };

	buf_printf(out, "%s<style>\n%s</style>\n", viewer_page, viewer_style);
	buf_add_str(out, "<script type=\"importmap\">{\"imports\":{");
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		buf_printf(out, "%s\n\"#%s\":\"data:text/javascript;base64,", i ? "," : "",
			   modules[i].name);
		add_base64(out, modules[i].source, strlen(modules[i].source));
		buf_add_char(out, '"');
	}
	buf_add_str(out, "}}</script>\n");
}

/* page.html says that the page was cut short unless it finds this. */
void viewer_add_end(struct buf *out)
{
	buf_add_str(out, "<script type=\"module\">import \"#main\";</script><meta id=\"end\">\n");
}
