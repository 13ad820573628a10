// SPDX-License-Identifier: MIT
#include "print/plugins.h"

#include <dlfcn.h>
#include <event-parse.h>
#include <glob.h>

#include "base/cleanup.h"
#include "event/tep/plugin_policy.h"
#include "event/tep/tep.h"

struct plugins {
	struct tep_bridge *bridge;
	VEC(void *) libraries;
};

DEFINE_CLEANUP(struct plugins *, plugins_destroy)

typedef int plugin_entry_fn(struct tep_handle *tep);

static bool is_built_in(const char *path)
{
	static const char *const names[] = {
		"cfg80211", "function", "futex",	"hrtimer", "jbd2", "kmem",
		"kvm",	    "mac80211", "sched_switch", "scsi",	   "tlb",  "xen",
	};
	const char *base = strrchr(path, '/') + 1;

	if (!str_has_prefix(base, "plugin_"))
		return false;
	base += strlen("plugin_");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (str_has_prefix(base, names[i]) && str_equal(base + strlen(names[i]), ".so"))
			return true;
	}
	return false;
}

static struct tcmd_error *load_one(struct plugins *plugins, const struct tcmd_catalog *catalog,
				   const char *path, const struct tcmd_observer *observer)
{
	const char *refusal = plugin_policy_refusal();

	if (refusal) {
		notice_warning(observer, "plug-in not loaded: %s: %s", path, refusal);
		return NULL;
	}
	if (!plugins->bridge)
		TRY(tep_bridge_create(catalog, TEP_BRIDGE_SYMBOLS, &plugins->bridge));
	if (!vec_reserve(&plugins->libraries, plugins->libraries.count + 1))
		return error_nomem();

	void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
	plugin_entry_fn *load = library ? dlsym(library, TEP_PLUGIN_LOADER_NAME) : NULL;

	if (!load) {
		notice_warning(observer, "plug-in not loaded: %s", dlerror());
		if (library)
			dlclose(library);
		return NULL;
	}
	plugins->libraries.items[plugins->libraries.count++] = library;
	notice_debug(observer, "loading plug-in %s", path);
	load(tep_bridge_handle(plugins->bridge));
	return NULL;
}

static struct tcmd_error *load_directory(struct plugins *plugins,
					 const struct tcmd_catalog *catalog, const char *parent,
					 const char *directory,
					 const struct tcmd_observer *observer)
{
	cleanup_buf struct buf pattern = {};
	struct tcmd_error *err = NULL;
	glob_t found;

	if (!parent)
		return NULL;
	buf_printf(&pattern, "%s%s/*.so", parent, directory);
	if (glob(buf_str(&pattern), 0, NULL, &found) != 0)
		return NULL;
	for (size_t i = 0; i < found.gl_pathc && !err; i++) {
		if (!is_built_in(found.gl_pathv[i]))
			err = load_one(plugins, catalog, found.gl_pathv[i], observer);
	}
	globfree(&found);
	return err;
}

/* The system's plug-ins lie beside the library that loads them. */
static char *library_directory(void)
{
	Dl_info library;
	const char *slash = NULL;

	if (dladdr((void *)tep_alloc, &library) && library.dli_fname)
		slash = strrchr(library.dli_fname, '/');
	return slash ? strndup(library.dli_fname, (size_t)(slash - library.dli_fname)) : NULL;
}

static struct tcmd_error *load_all(struct plugins *plugins, const struct tcmd_catalog *catalog,
				   const struct print_options *options)
{
	cleanup_free char *system =
		options->plugins == PRINT_PLUGINS_ALL ? library_directory() : NULL;
	const char *const places[][2] = {
		{ system, "/traceevent/plugins" },
		{ getenv("TRACEEVENT_PLUGIN_DIR"), "" },
		{ getenv("HOME"), "/.local/lib/traceevent/plugins" },
		{ getenv("HOME"), "/.trace-cmd/plugins" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		TRY(load_directory(plugins, catalog, places[i][0], places[i][1],
				   options->observer));
	return NULL;
}

/* libtraceevent holds options until a plug-in declares them. */
static struct tcmd_error *pass_options(const char *const *options)
{
	for (; options && *options; options++) {
		cleanup_free char *name = strdup(*options);

		if (!name)
			return error_nomem();

		char *value = strchr(name, '=');

		if (value)
			*value++ = '\0';
		tep_plugin_add_option(name, value);
	}
	return NULL;
}

struct tcmd_error *plugins_load(const struct tcmd_catalog *catalog,
				const struct print_options *options, struct plugins **ret)
{
	*ret = NULL;
	/* A set-user-ID program does not even list folders that its user names. */
	if (options->plugins == PRINT_PLUGINS_NONE || plugin_policy_is_privileged())
		return NULL;

	cleanup_with(plugins_destroy) struct plugins *plugins = calloc(1, sizeof(*plugins));

	if (!plugins)
		return error_nomem();
	tep_bridge_lock();

	struct tcmd_error *err = load_all(plugins, catalog, options);

	if (!err && plugins->libraries.count)
		err = pass_options(options->plugin_options);
	tep_bridge_unlock();
	if (!err && plugins->libraries.count)
		*ret = take_ptr(plugins);
	return err;
}

void plugins_destroy(struct plugins *plugins)
{
	if (!plugins)
		return;
	tep_bridge_lock();
	vec_for_each(library, &plugins->libraries) {
		plugin_entry_fn *unload = dlsym(*library, TEP_PLUGIN_UNLOADER_NAME);

		if (unload)
			unload(tep_bridge_handle(plugins->bridge));
	}
	/* The libraries stay: one that forgot to withdraw its options is still listed. */
	tep_bridge_destroy(plugins->bridge);
	tep_bridge_unlock();
	vec_deinit(&plugins->libraries);
	free(plugins);
}

static void print_by_plugin(const struct event_printer *how, const struct print_run *run,
			    struct buf *out)
{
	struct tep_record record = {
		.ts = run->input->ts,
		.cpu = (int)run->input->cpu,
		.data = (void *)run->data,
		.size = (int)run->size,
		.record_size = (int)run->size,
	};
	struct trace_seq text;

	trace_seq_init(&text);
	tep_bridge_lock();
	tep_print_event(tep_bridge_handle(how->detail), &text, &record, "%s", TEP_PRINT_INFO);
	tep_bridge_unlock();
	buf_add(out, text.buffer, strnlen(text.buffer, text.len));
	trace_seq_destroy(&text);
}

bool event_printer_plugin(struct event_printer *how, const struct tcmd_event *event,
			  struct plugins *plugins, bool use_handler)
{
	tep_bridge_lock();

	struct tep_event *theirs = tep_bridge_event(plugins->bridge, event);

	if (theirs && !use_handler)
		theirs->flags |= TEP_EVENT_FL_NOHANDLE;
	tep_bridge_unlock();
	if (!theirs)
		return false;

	bool parsed =
		!(theirs->flags & TEP_EVENT_FL_FAILED) && !tep_bridge_check(event_layout(event));

	if (!(use_handler && theirs->handler) && (how->program || !parsed))
		return false;
	how->print = print_by_plugin;
	how->detail = plugins->bridge;
	how->role = PRINT_ROLE_ORDERED;
	return true;
}
