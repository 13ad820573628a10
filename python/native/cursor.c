// SPDX-License-Identifier: MIT
/* Cursor: an iterator of Events. It keeps the GIL, which costs more to drop than a step takes. */
#include "native.h"

struct cursor_object {
	PyObject ob_base;
	struct reader_object *reader;
	struct tcmd_cursor *cursor; /* NULL after the end */
	bool salvage;
	bool only_losses;
};

PyObject *reader_cursor(PyObject *reader, PyObject *args)
{
	cleanup_choice struct choice choice = {};
	cleanup_free const char **buffers = NULL;
	const char *cpus;
	int only_losses;

	if (!PyArg_ParseTuple(args, "O&zO&p", choice_convert, &choice, &cpus, strings_convert,
			      &buffers, &only_losses))
		return NULL;

	cleanup_object PyObject *object = object_create(CURSOR);
	struct cursor_object *self = (struct cursor_object *)object;
	const struct tcmd_cursor_opts opts = {
		.size = sizeof(opts),
		.filter = choice.filter,
		.cpus = cpus,
		.buffers = buffers,
		.from_ts = choice.from_ts,
		.to_ts = choice.to_ts,
		.threads = choice.threads,
		.gaps = only_losses,
	};

	if (!self)
		return NULL;
	self->reader = (struct reader_object *)Py_NewRef(reader);
	self->salvage = choice.salvage;
	self->only_losses = only_losses;

	struct tcmd_error *err =
		WITHOUT_GIL(tcmd_cursor_open(self->reader->shared->reader, &opts, &self->cursor));

	return err ? raise_error(err) : take_ptr(object);
}

static void cursor_dealloc(struct cursor_object *self)
{
	tcmd_cursor_close(self->cursor);
	Py_DECREF((PyObject *)self->reader);
	object_free(self);
}

static PyObject *finish(struct cursor_object *self)
{
	struct notices *notices = &self->reader->shared->notices;
	struct tcmd_error *err = tcmd_cursor_error(self->cursor);

	tcmd_cursor_close(take_ptr(self->cursor));
	if (err && self->salvage && tcmd_error_kind(err) == TCMD_ERROR_CORRUPT) {
		notices->observer.notice(notices, TCMD_NOTICE_WARNING, tcmd_error_message(err));
		tcmd_error_destroy(take_ptr(err));
	}
	notices_deliver(notices, err);
	return NULL;
}

static const struct tcmd_record *next_loss(struct cursor_object *self)
{
	/* Taken away meanwhile, so that no other thread can move it. */
	struct tcmd_cursor *cursor = take_ptr(self->cursor);
	PyThreadState *saved = PyEval_SaveThread();
	const struct tcmd_record *record;

	do
		record = tcmd_cursor_next(cursor);
	while (record && record->kind != TCMD_RECORD_LOSS);
	PyEval_RestoreThread(saved);
	self->cursor = cursor;
	return record;
}

static PyObject *cursor_next(struct cursor_object *self)
{
	if (!self->cursor)
		return NULL;

	const struct tcmd_record *record =
		self->only_losses ? next_loss(self) : tcmd_cursor_next(self->cursor);

	return record ? event_create(self->reader, record, 0) : finish(self);
}

PyType_Spec cursor_spec = {
	.name = "tracecmd._native.Cursor",
	.basicsize = sizeof(struct cursor_object),
	.flags = SEALED_TYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, cursor_dealloc },
				  { Py_tp_iter, PyObject_SelfIter },
				  { Py_tp_iternext, cursor_next },
				  {} },
};
