// SPDX-License-Identifier: MIT
/* What a reader's cursors, scans and streams share: the open file, its events, a selection. */
#include "native.h"

#include <tracereel/filter.h>

struct shared_reader *shared_reader_hold(struct shared_reader *shared)
{
	__atomic_add_fetch(&shared->references, 1, __ATOMIC_RELAXED);
	return shared;
}

void shared_reader_release(struct shared_reader *shared)
{
	if (!shared || __atomic_sub_fetch(&shared->references, 1, __ATOMIC_ACQ_REL))
		return;
	tcmd_reader_close(shared->reader);
	notices_deinit(&shared->notices);
	free(shared);
}

const struct tcmd_event *reader_event(struct reader_object *reader, Py_ssize_t index)
{
	const struct tcmd_event *event =
		tcmd_catalog_event(tcmd_reader_catalog(reader->shared->reader), (size_t)index);

	if (!event)
		PyErr_Format(PyExc_IndexError, "no event has the index %zd", index);
	return event;
}

Py_ssize_t event_index(const struct tcmd_event *event)
{
	const struct tcmd_catalog *catalog = tcmd_event_catalog(event);
	size_t low = 0, high = tcmd_catalog_event_count(catalog);

	/* A catalog's events lie in one array. */
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(tcmd_catalog_event(catalog, middle) <= event ? &low : &high) = middle;
	}
	return (Py_ssize_t)low;
}

static struct tcmd_error *add_included(struct tcmd_filter *filter, const char *rule)
{
	return tcmd_filter_add(filter, rule, false);
}

static struct tcmd_error *add_excluded(struct tcmd_filter *filter, const char *rule)
{
	return tcmd_filter_add(filter, rule, true);
}

static struct tcmd_error *add_rules(struct choice *choice, const char **rules,
				    struct tcmd_error *(*add)(struct tcmd_filter *, const char *))
{
	struct tcmd_error *err = NULL;

	if (rules && *rules && !choice->filter)
		err = tcmd_filter_create(&choice->filter);
	for (; !err && rules && *rules; rules++)
		err = add(choice->filter, *rules);
	return err;
}

int choice_convert(PyObject *tuple, void *ret)
{
	cleanup_free const char **include = NULL;
	cleanup_free const char **exclude = NULL;
	cleanup_free const char **processes = NULL;
	cleanup_free const char **cgroups = NULL;
	struct choice *choice = ret;

	if (!PyArg_ParseTuple(tuple, "O&O&O&O&IpO&O&", strings_convert, &include, strings_convert,
			      &exclude, u64_convert, &choice->from_ts, u64_convert, &choice->to_ts,
			      &choice->threads, &choice->salvage, strings_convert, &processes,
			      strings_convert, &cgroups))
		return 0;

	struct tcmd_error *err = add_rules(choice, include, add_included);

	err = err ?: add_rules(choice, exclude, add_excluded);
	err = err ?: add_rules(choice, processes, tcmd_filter_add_process);
	err = err ?: add_rules(choice, cgroups, tcmd_filter_add_cgroup);
	return !err || raise_error(err);
}

void choice_deinit(struct choice *choice)
{
	tcmd_filter_destroy(choice->filter);
}
