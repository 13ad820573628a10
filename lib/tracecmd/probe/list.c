/* SPDX-License-Identifier: MIT */
#include <fnmatch.h>

#include "base/quote.h"
#include "private/probe.h"
#include "tracefs/ftrace.h"
#include "probe/site.h"

struct listing {
	struct site_finder finder;
	struct tcmd_error *(*found)(void *context, const char *line);
	void *context;
	const struct probe_spec *spec;
	size_t lines;
};

static bool has_edges(const struct site *site)
{
	return site->provider != PROVIDER_TRACEPOINT && site->provider != PROVIDER_USDT;
}

/* In the form that a description takes. A file may have given the text. */
static void add_part(const char *text, struct buf *out)
{
	const char *mark = strpbrk(text, " (") ? "\"" : "";

	buf_add_str(out, mark);
	quote_printable(out, text, strlen(text));
	buf_add_str(out, mark);
}

static struct tcmd_error *list_edge(struct listing *listing, const struct site *site,
				    bool at_return)
{
	cleanup_buf struct buf line = {};

	buf_printf(&line, "%s:", provider_names[site->provider]);
	if (*site->scope) {
		add_part(site->scope, &line);
		buf_add_char(&line, ':');
	}
	add_part(site->name, &line);
	if (has_edges(site))
		buf_add_str(&line, at_return ? ":return" : ":entry");
	buf_add_char(&line, '(');
	if (at_return && site->has_result) {
		if (site->provider == PROVIDER_SYSCALL)
			buf_add_str(&line, "long ");
		else
			ctype_spell(site->result, &line);
		buf_add_str(&line, "ret");
	}
	for (size_t i = 0; !at_return && i < site->parameters.count; i++)
		buf_printf(&line, "%s%s%s", i ? ", " : "", site->parameters.items[i].spelling,
			   site->parameters.items[i].name);
	buf_add_char(&line, ')');
	listing->lines++;
	return buf_error(&line) ?: listing->found(listing->context, buf_str(&line));
}

static struct tcmd_error *list_site(void *context, const struct site *site)
{
	struct listing *listing = context;
	const struct probe_spec *spec = listing->spec;

	if (spec->at_entry)
		TRY(list_edge(listing, site, false));
	if (has_edges(site) && (spec->at_return || !spec->edge_named))
		TRY(list_edge(listing, site, true));
	return NULL;
}

/* @rest is what follows the provider's name and colon. */
static struct tcmd_error *list_provider(struct listing *listing, enum provider provider,
					const char *rest)
{
	cleanup_probe_spec struct probe_spec spec = {};
	cleanup_buf struct buf text = {};

	if (!provider_has_file(provider))
		TRY(ftrace_require(R_OK));
	if (provider == PROVIDER_PROFILE) {
		listing->lines++;
		return listing->found(listing->context, "profile:hz:RATE") ?:
			       listing->found(listing->context, "profile:ms:PERIOD");
	}
	buf_printf(&text, "%s:%s", provider_names[provider], *rest ? rest : "*");
	if (provider_has_file(provider) && !*rest)
		return error_new(INVALID, "name a program or library, as in %s:/bin/sh",
				 provider_names[provider]);
	if (provider_has_file(provider) && !strchr(rest, ':'))
		buf_add_str(&text, ":*");
	TRY(probe_spec_parse(buf_str(&text), &spec));
	listing->spec = &spec;
	return site_find(&listing->finder, &spec, list_site, listing);
}

/* A file's own probes, and then its functions. */
static struct tcmd_error *list_file(struct listing *listing, const char *path)
{
	static const enum provider providers[] = { PROVIDER_USDT, PROVIDER_UPROBE };
	cleanup_buf struct buf quoted = {};

	if (access(path, R_OK))
		return error_from_errno(errno, "%s", path);
	buf_printf(&quoted, "\"%s\":*", path);
	for (size_t i = 0; i < ARRAY_SIZE(providers); i++) {
		cleanup_error struct tcmd_error *err =
			list_provider(listing, providers[i], buf_str(&quoted));

		if (err && tcmd_error_kind(err) != TCMD_ERROR_NOT_FOUND)
			return take_ptr(err);
	}
	return listing->lines ?
		       NULL :
		       error_new(NOT_FOUND, "%s has neither USDT probes nor symbols", path);
}

static struct tcmd_error *list_providers(struct listing *listing, const char *providers,
					 const char *rest)
{
	if (is_glob(providers))
		TRY(ftrace_require(R_OK));
	for (enum provider provider = 0; provider < PROVIDER_COUNT; provider++) {
		if (str_equal(providers, provider_names[provider]))
			return list_provider(listing, provider, rest);
		if (fnmatch(providers, provider_names[provider], 0) ||
		    provider_has_file(provider) ||
		    (provider == PROVIDER_PROFILE && *rest && !str_equal(rest, "*")))
			continue;

		cleanup_error struct tcmd_error *err = list_provider(listing, provider, rest);

		if (err && tcmd_error_kind(err) != TCMD_ERROR_NOT_FOUND &&
		    tcmd_error_kind(err) != TCMD_ERROR_INVALID)
			return take_ptr(err);
	}
	return listing->lines ? NULL :
				error_new(NOT_FOUND, "no probe matches %s:%s", providers, rest);
}

struct tcmd_error *tcmd_kernel_list_probes(const char *pattern,
					   struct tcmd_error *(*found)(void *context,
								       const char *line),
					   void *context)
{
	cleanup_free char *providers = strdup(pattern ?: "*");
	struct listing listing = { .finder.types = ctypes_create(),
				   .found = found,
				   .context = context };
	struct tcmd_error *err = error_nomem();

	if (providers && listing.finder.types && memchr(providers, '/', strcspn(providers, ":"))) {
		err = list_file(&listing, providers);
	} else if (providers && listing.finder.types) {
		char *rest = strchrnul(providers, ':');
		bool known = *rest || !pattern;

		if (*rest)
			*rest++ = '\0';
		for (enum provider provider = 0; provider < PROVIDER_COUNT; provider++)
			known |= str_equal(providers, provider_names[provider]);
		/* A lone word that is no provider is a function of any. */
		err = known ? list_providers(&listing, providers, rest) :
			      list_providers(&listing, "*", providers);
	}
	site_finder_deinit(&listing.finder);
	return err;
}
