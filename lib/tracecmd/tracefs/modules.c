// SPDX-License-Identifier: MIT
#include "tracefs/modules.h"

#include <dirent.h>
#include <inttypes.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/io.h"
#include "tracefs/addresses.h"
#include "tracefs/module_symbols.h"
#include "tracefs/clock.h"

#define MODULES_PATH "/proc/modules"
#define NAME_BYTES 64
/* The kernel does not tell the size of a module's start-up code. */
#define MAX_INIT_BYTES (64 * KIB)
/* A load takes two. The rest of DAT_MAX_MODULE_SPANS is for the modules that were there first. */
#define MAX_SPANS_FOR_LOADS 1024
#define NO_SPAN SIZE_MAX

enum state {
	STATE_LOADING,
	STATE_LIVE,
	STATE_UNLOADING,
};

/* One load of a module. */
struct module {
	char name[NAME_BYTES];
	uint64_t base, bytes;
	uint64_t from_ts;
	enum state state;
	bool original; /* it was there at the start */
	bool gone; /* its code has ended, though it may still be listed */
	bool listed; /* at the latest look */
	bool announced; /* the kernel's note of its arrival has come */
	bool init_known; /* where its start-up code was, if it had any */
	bool has_symbols, has_all_symbols;
	bool expected, expected_live; /* in the symbols that are being read */
	size_t span, init_span;
};

struct modules {
	struct session *session;
	int list_fd, notes_fd;
	VEC(struct module) present;
	struct module_spans spans;
	struct dat_meta *first; /* with the symbols of the start */
	uint64_t looked_ts; /* just before the latest look */
	bool hidden; /* the kernel shows no addresses */
	bool full, unsaved, arrivals;
	bool lost_one; /* since modules_expect_symbols() */
};

/* What one look found. */
struct look {
	uint64_t now_ts; /* just after it */
	struct names added, removed; /* by the kernel's notes */
	bool missed; /* a module may have come and gone unseen */
};

static void look_deinit(struct look *look)
{
	names_free(&look->added);
	names_free(&look->removed);
}

void modules_destroy(struct modules *modules)
{
	if (!modules)
		return;
	close_at_exit(&modules->list_fd);
	close_at_exit(&modules->notes_fd);
	vec_deinit(&modules->present);
	module_spans_deinit(&modules->spans);
	dat_meta_destroy(modules->first);
	free(modules);
}
DEFINE_CLEANUP(struct modules *, modules_destroy)
DEFINE_CLEANUP(DIR *, closedir)

/* The notes that udev lives by. They come when a module has started and when it has ended. */
static int open_notes(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	cleanup_close int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				      NETLINK_KOBJECT_UEVENT);

	return fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? -1 :
										      take_fd(fd);
}

static struct tcmd_error *read_notes(const struct modules *modules, struct look *look)
{
	while (modules->notes_fd >= 0) {
		char note[256] = "", action[16], name[NAME_BYTES], more;

		if (recv(modules->notes_fd, note, sizeof(note) - 1, 0) < 0) {
			if (errno != ENOBUFS)
				break;
			look->missed = true;
		}
		if (sscanf(note, "%15[a-z]@/module/%63[^/]%c", action, name, &more) != 2)
			continue;
		if (str_equal(action, "add") || str_equal(action, "remove"))
			TRY(names_add(*action == 'a' ? &look->added : &look->removed, name));
	}
	return NULL;
}

static struct tcmd_error *add_span(struct modules *modules, const char *name,
				   struct dat_module_span stored, size_t *ret_index)
{
	struct module_span *span = vec_add(&modules->spans.list);

	if (!span || !(span->name = strdup(name)))
		return error_nomem();
	span->stored = stored;
	span->stored.symbols = "";
	modules->unsaved = true;
	if (ret_index)
		*ret_index = modules->spans.list.count - 1;
	return NULL;
}

/* Code that is not known may have been anywhere, so meanwhile no address is sure. */
static struct tcmd_error *add_unknown(struct modules *modules, uint64_t from_ts, uint64_t until_ts)
{
	if (modules->full || modules->hidden)
		return NULL;
	return add_span(modules, "", (struct dat_module_span){ from_ts, until_ts, 0, UINT64_MAX },
			NULL);
}

static struct tcmd_error *check_room(struct modules *modules)
{
	if (modules->full || modules->spans.list.count < MAX_SPANS_FOR_LOADS)
		return NULL;
	TRY(add_unknown(modules, modules->looked_ts, DAT_TO_THE_END));
	modules->full = true;
	notice_warning(modules->session->opts.observer,
		       "modules come and go too often to follow: from now on, the functions of "
		       "those that were loaded during this recording have no names");
	return NULL;
}

static void end_span(struct modules *modules, size_t index, uint64_t now_ts)
{
	if (index == NO_SPAN || modules->spans.list.items[index].stored.until_ts != DAT_TO_THE_END)
		return;
	modules->spans.list.items[index].stored.until_ts = now_ts;
	modules->unsaved = true;
}

static struct tcmd_error *depart(struct modules *modules, struct module *module, uint64_t now_ts)
{
	if (module->gone)
		return NULL;
	module->gone = true;
	if (module->original && module->base) {
		TRY(add_span(modules, module->name,
			     (struct dat_module_span){ 0, now_ts, module->base,
						       module->base + module->bytes },
			     &module->span));
		modules->spans.list.items[module->span].original = true;
	}
	end_span(modules, module->span, now_ts);
	end_span(modules, module->init_span, now_ts);
	return module->init_known ? NULL : add_unknown(modules, module->from_ts, now_ts);
}

static uint64_t section_address(const char *module, const char *section)
{
	cleanup_buf struct buf path = {}, text = {};

	buf_printf(&path, "/sys/module/%s/sections/%s", module, section);
	tcmd_error_destroy(io_read_file(buf_str(&path), KIB, &text));
	return strtoull(buf_str(&text), NULL, 16);
}

/* Start-up code is freed once it has run, and the next module usually gets its place. */
static struct tcmd_error *find_init(struct modules *modules, struct module *module)
{
	char path[NAME_BYTES + 64];

	snprintf(path, sizeof(path), "/sys/module/%s/sections", module->name);

	cleanup_with(closedir) DIR *dir = opendir(path);

	if (!dir)
		return NULL;

	size_t before = addresses_show(modules->session->journal);
	uint64_t start = section_address(module->name, ".init.text"), end = start + MAX_INIT_BYTES;

	for (const struct dirent *entry; start && (entry = readdir(dir));) {
		uint64_t other = section_address(module->name, entry->d_name);

		if (other > start && !strstr(entry->d_name, "init.text") &&
		    !strstr(entry->d_name, ".altinstr"))
			end = MIN(end, other);
	}
	TRY(journal_undo(modules->session->journal, before));
	/* Every module has this section, so without it the directory is being filled or emptied. */
	snprintf(path, sizeof(path), "/sys/module/%s/sections/.gnu.linkonce.this_module",
		 module->name);
	module->init_known = start || (module->state == STATE_LIVE && !access(path, F_OK));
	if (!start)
		return NULL;
	return add_span(modules, module->name,
			(struct dat_module_span){ module->from_ts, DAT_TO_THE_END, start, end },
			&module->init_span);
}

static struct tcmd_error *arrive(struct modules *modules, const struct module *listed, bool first)
{
	struct module *module = vec_add(&modules->present);

	if (!module)
		return error_nomem();
	*module = *listed;
	module->span = module->init_span = NO_SPAN;
	module->from_ts = modules->looked_ts;
	module->original = module->announced = first && module->state != STATE_LOADING;
	modules->hidden |= !module->base;
	modules->arrivals |= !module->original;
	TRY(check_room(modules));
	module->init_known = module->original || modules->full || modules->hidden;
	if (module->init_known)
		return NULL;
	return add_span(modules, module->name,
			(struct dat_module_span){ module->from_ts, DAT_TO_THE_END, module->base,
						  module->base + module->bytes },
			&module->span);
}

/* A line is "NAME BYTES USERS DEPENDANTS STATE ADDRESS". */
static struct tcmd_error *see(struct modules *modules, const char *line, bool first)
{
	struct module listed = { .listed = true };
	char state[16];

	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote the numbers */
	if (sscanf(line, "%63s %" SCNu64 " %*s %*s %15s %" SCNx64, listed.name, &listed.bytes,
		   state, &listed.base) != 4)
		return NULL;
	listed.state = str_equal(state, "Live")	   ? STATE_LIVE :
		       str_equal(state, "Loading") ? STATE_LOADING :
						     STATE_UNLOADING;
	vec_for_each(module, &modules->present) {
		if (module->base != listed.base || !str_equal(module->name, listed.name) ||
		    (module->gone && listed.state != STATE_UNLOADING))
			continue;
		modules->arrivals |= module->state == STATE_LOADING && listed.state == STATE_LIVE;
		module->state = listed.state;
		module->listed = true;
		return NULL;
	}
	return arrive(modules, &listed, first);
}

static bool match_note(struct modules *modules, const char *name)
{
	vec_for_each(module, &modules->present)
		if (!module->announced && str_equal(module->name, name))
			return module->announced = true;
	return false;
}

static struct tcmd_error *settle(struct modules *modules, struct look *look)
{
	size_t kept = 0;

	names_each(name, &look->added)
		look->missed |= !match_note(modules, name);
	modules->arrivals |= look->missed;
	if (look->missed)
		TRY(check_room(modules) ?: add_unknown(modules, modules->looked_ts, look->now_ts));
	vec_for_each(module, &modules->present) {
		if (!module->listed)
			TRY(depart(modules, module, look->now_ts));
		else if (!module->init_known && !module->gone)
			TRY(find_init(modules, module));
		if (module->state != STATE_LOADING)
			end_span(modules, module->init_span, look->now_ts);
		modules->lost_one |= !module->listed;
		if (module->listed)
			modules->present.items[kept++] = *module;
	}
	modules->present.count = kept;
	return NULL;
}

/* With more than one clock no time can be compared with a record's, so every span is for ever. */
static bool has_one_clock(const struct session *session)
{
	vec_for_each(target, &session->targets)
		if (!str_equal(target->clock, session->targets.items->clock))
			return false;
	return true;
}

static struct tcmd_error *look_at_list(struct modules *modules, bool first)
{
	const struct target *target = modules->session->targets.items;
	__attribute__((cleanup(look_deinit))) struct look look = {};
	cleanup_names struct names lines = {};
	cleanup_buf struct buf text = {};
	uint64_t before_ts;

	TRY(ftrace_read_clock(target->instance, &before_ts));
	TRY(read_notes(modules, &look));
	lseek(modules->list_fd, 0, SEEK_SET);
	TRY(io_read_all(modules->list_fd, GIB, MODULES_PATH, &text));
	TRY(ftrace_read_clock(target->instance, &look.now_ts));
	TRY(names_split(&lines, buf_str(&text), "\n"));
	if (!has_one_clock(modules->session)) {
		before_ts = 0;
		look.now_ts = DAT_TO_THE_END;
	}
	vec_for_each(module, &modules->present) {
		module->listed = false;
		if (names_has(&look.removed, module->name))
			TRY(depart(modules, module, look.now_ts));
	}
	names_each(line, &lines)
		TRY(see(modules, line, first));
	TRY(settle(modules, &look));
	modules->looked_ts = before_ts;
	return NULL;
}

struct tcmd_error *modules_look(struct modules *modules)
{
	return look_at_list(modules, false);
}

struct tcmd_error *modules_create(struct session *session, struct modules **ret)
{
	*ret = NULL;
	if (access(MODULES_PATH, R_OK) < 0)
		return NULL;

	cleanup_with(modules_destroy) struct modules *modules = calloc(1, sizeof(*modules));

	if (!modules)
		return error_nomem();
	modules->session = session;
	modules->list_fd = -1;
	modules->notes_fd = open_notes();
	TRY(addresses_open(session->journal, MODULES_PATH, &modules->list_fd));
	TRY(look_at_list(modules, true));
	*ret = take_ptr(modules);
	return NULL;
}

int modules_fd(const struct modules *modules)
{
	return modules->notes_fd;
}

static bool wants_symbols(const struct module *module)
{
	return module->span != NO_SPAN && !module->gone &&
	       (module->state == STATE_LOADING ? module->init_known && !module->has_symbols :
						 !module->has_all_symbols);
}

bool modules_want_symbols(const struct modules *modules)
{
	vec_for_each(module, &modules->present)
		if (wants_symbols(module))
			return true;
	return false;
}

void modules_expect_symbols(struct modules *modules)
{
	modules->lost_one = false;
	vec_for_each(module, &modules->present) {
		module->expected = wants_symbols(module);
		module->expected_live = module->state != STATE_LOADING;
	}
}

struct tcmd_error *modules_take_symbols(struct modules *modules, const char *kallsyms)
{
	struct module_span *spans;

	TRY(modules_look(modules));
	spans = modules->spans.list.items;
	/* The kernel lists symbols by position, so it may have skipped some when a module went. */
	if (modules->lost_one)
		return NULL;
	vec_for_each(module, &modules->present) {
		if (!module->expected)
			continue;
		/* While it loads it lists data that is about to be freed. */
		TRY(module_span_take_symbols(
			&spans[module->span], kallsyms, module->expected_live,
			module->init_span == NO_SPAN ? NULL : &spans[module->init_span]));
		module->has_symbols = true;
		module->has_all_symbols = module->expected_live;
		modules->unsaved = true;
	}
	return NULL;
}

bool modules_take_arrivals(struct modules *modules)
{
	bool arrivals = modules->arrivals;

	modules->arrivals = false;
	return arrivals;
}

struct tcmd_error *modules_save(struct modules *modules, struct dat_meta *meta, bool *changed)
{
	struct dat_span first_symbols;

	if (!modules->unsaved)
		return NULL;
	if (!modules->first)
		TRY(dat_meta_copy(meta, &modules->first));
	TRY(dat_meta_text(modules->first, DAT_TEXT_KALLSYMS, &first_symbols));
	TRY(module_spans_store(&modules->spans, first_symbols.data, meta));
	modules->unsaved = false;
	*changed = true;
	return NULL;
}
