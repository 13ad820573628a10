/* SPDX-License-Identifier: MIT */
/* What the files of the extension tracecmd._native share. Its interface is in _native.pyi. */
#ifndef NATIVE_H
#define NATIVE_H

#include "stable_abi.h"

#include <pthread.h>

#include <tracereel/analysis.h>
#include <tracereel/cursor.h>
#include <tracereel/event.h>
#include <tracereel/printer.h>
#include <tracereel/table.h>

#include "base/cleanup.h"
#include "base/vec.h"

DEFINE_CLEANUP(PyObject *, Py_DecRef)
#define cleanup_object cleanup_with(Py_DecRef)

/* Evaluate @call, which gives a struct tcmd_error *, with the GIL released. */
#define WITHOUT_GIL(call)                                    \
	({                                                   \
		PyThreadState *saved_ = PyEval_SaveThread(); \
		struct tcmd_error *err_ = (call);            \
                                                             \
		PyEval_RestoreThread(saved_);                \
		err_;                                        \
	})

/* The flags of a type whose objects only the extension makes. */
#define SEALED_TYPE (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION)

/* convert.c */

enum native_type {
	READER,
	EVENT,
	CURSOR,
	SCAN,
	BATCH,
	UPSTREAM,
	RECORDER,
	RESULT,
	NATIVE_TYPES
};

extern PyType_Spec reader_spec, event_spec, cursor_spec, scan_spec, batch_spec, upstream_spec,
	recorder_spec, result_spec;
extern PyTypeObject *native_types[NATIVE_TYPES];

/* A zeroed object of one of those types. */
void *object_create(enum native_type type);
/* The last step of a tp_dealloc. */
void object_free(void *object);

/* Raise @err and destroy it. Return: NULL. */
PyObject *raise_error(struct tcmd_error *err);
PyObject *raise_field_error(const char *message, const char *name);

/* Any bytes as a str, with U+FFFD for what is not UTF-8. */
PyObject *text_of(const char *text, size_t length);
/* The same, or None for NULL. */
PyObject *optional_text(const char *text);

/* Consumes @item, which may be NULL after an exception. */
bool list_append(PyObject *list, PyObject *item);

/*
 * "O&" converters. strings_convert() turns a tuple of bytes, or None, into a
 * `const char **` that ends with NULL, or NULL; the caller frees the array.
 */
int strings_convert(PyObject *tuple, void *ret);
int u64_convert(PyObject *number, void *ret);

/* The library's warnings, which may come on any thread, until Python can be told. */
struct notices {
	struct tcmd_observer observer;
	pthread_mutex_t lock;
	VEC(char *) messages;
};

void notices_init(struct notices *notices);
void notices_deinit(struct notices *notices);
/* Issue them as TraceWarnings, then raise @err if there is one. Return: false if it raised. */
bool notices_deliver(struct notices *notices, struct tcmd_error *err);

/* shared.c */

/* Counted apart from Python, since Arrow consumers release streams without the GIL. */
struct shared_reader {
	unsigned int references;
	struct tcmd_reader *reader;
	struct notices notices;
};

struct shared_reader *shared_reader_hold(struct shared_reader *shared);
void shared_reader_release(struct shared_reader *shared);

#define NAME_CACHE_SLOTS 512

struct reader_object {
	PyObject ob_base;
	struct shared_reader *shared;
	struct tcmd_printer *printer; /* made on first use */
	struct {
		const struct tcmd_event *event;
		PyObject *name;
	} names[NAME_CACHE_SLOTS];
};

/* NULL, with an exception, for a bad index. */
const struct tcmd_event *reader_event(struct reader_object *reader, Py_ssize_t index);
Py_ssize_t event_index(const struct tcmd_event *event);

/* A _Selection of the Python package. Destroy the filter afterwards. */
struct choice {
	struct tcmd_filter *filter;
	uint64_t from_ts;
	uint64_t to_ts;
	unsigned int threads;
	int salvage;
};

int choice_convert(PyObject *tuple, void *ret);
void choice_deinit(struct choice *choice);
#define cleanup_choice __attribute__((cleanup(choice_deinit)))

/* tables.c */

/* Consumes @stream and a reference to @owner, which it needs until it is released. */
PyObject *owning_stream_capsule(struct ArrowArrayStream stream, void *owner,
				void (*release_owner)(void *owner));

/* event.c */

/* Copies @record. @offset is upstream's key for it, or 0. */
PyObject *event_create(struct reader_object *reader, const struct tcmd_record *record,
		       uint64_t offset);

/* The reader's methods in other files. */
PyObject *reader_cursor(PyObject *reader, PyObject *args);
PyObject *reader_schema(PyObject *self, PyObject *args);
PyObject *reader_stream(PyObject *self, PyObject *args);
PyObject *reader_batches_stream(PyObject *self, PyObject *args);
PyObject *reader_scan(PyObject *object, PyObject *args);
PyObject *reader_upstream(PyObject *reader, PyObject *args);

/* The module's functions. */
PyObject *native_open(PyObject *module, PyObject *args);
PyObject *native_parse_time(PyObject *module, PyObject *args);
PyObject *native_check_window(PyObject *module, PyObject *args);
PyObject *native_analyses(PyObject *module, PyObject *unused);
PyObject *native_analyze(PyObject *module, PyObject *args);
PyObject *native_diff(PyObject *module, PyObject *args);
PyObject *native_stream_schema(PyObject *module, PyObject *capsule);
PyObject *native_record(PyObject *module, PyObject *args);
PyObject *native_split(PyObject *module, PyObject *args);
PyObject *native_merge(PyObject *module, PyObject *args);
PyObject *native_redact(PyObject *module, PyObject *args);
PyObject *native_index(PyObject *module, PyObject *args);
PyObject *native_create_file(PyObject *module, PyObject *args);
PyObject *native_create_folder(PyObject *module, PyObject *args);

#endif
