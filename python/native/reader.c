// SPDX-License-Identifier: MIT
/* Reader: an open file and its metadata. */
#include "native.h"

#include <tracereel/divide.h>

PyObject *native_open(PyObject *module, PyObject *args)
{
	const char *path;

	if (!PyArg_ParseTuple(args, "y", &path))
		return NULL;

	cleanup_object PyObject *object = object_create(READER);
	struct shared_reader *shared = object ? calloc(1, sizeof(*shared)) : NULL;

	if (!shared)
		return PyErr_NoMemory();
	((struct reader_object *)object)->shared = shared_reader_hold(shared);
	notices_init(&shared->notices);

	const struct tcmd_reader_opts opts = {
		.size = sizeof(opts),
		.observer = &shared->notices.observer,
	};
	struct tcmd_error *err = WITHOUT_GIL(tcmd_reader_open(path, &opts, &shared->reader));

	return notices_deliver(&shared->notices, err) ? take_ptr(object) : NULL;
}

static void reader_dealloc(struct reader_object *self)
{
	for (size_t i = 0; i < NAME_CACHE_SLOTS; i++)
		Py_XDECREF(self->names[i].name);
	tcmd_printer_destroy(self->printer);
	shared_reader_release(self->shared);
	object_free(self);
}

static struct tcmd_reader *reader_of(PyObject *self)
{
	return ((struct reader_object *)self)->shared->reader;
}

static PyObject *reader_metadata(PyObject *self, PyObject *unused)
{
	struct tcmd_reader *reader = reader_of(self);
	cleanup_object PyObject *buffers = PyDict_New();
	const struct tcmd_buffer *buffer;

	for (size_t i = 0; buffers && (buffer = tcmd_reader_buffer(reader, i)); i++) {
		cleanup_object PyObject *name = optional_text(tcmd_buffer_name(buffer));
		cleanup_object PyObject *clock = optional_text(tcmd_buffer_clock(buffer));

		if (!name || !clock || PyDict_SetItem(buffers, name, clock))
			return NULL;
	}
	return Py_BuildValue("{sIsIsNsNsNsNsOsK}", "cpus", tcmd_reader_cpu_count(reader),
			     "long_size", tcmd_reader_long_bytes(reader), "big_endian",
			     PyBool_FromLong(tcmd_reader_is_big_endian(reader)), "ts_is_ns",
			     PyBool_FromLong(tcmd_reader_ts_is_ns(reader)), "uname",
			     optional_text(tcmd_reader_uname(reader)), "recorder_version",
			     optional_text(tcmd_reader_recorder_version(reader)), "buffers",
			     buffers, "dropped", (unsigned long long)tcmd_reader_dropped(reader));
}

static PyObject *reader_stats(PyObject *self, PyObject *unused)
{
	cleanup_object PyObject *parts = PyList_New(0);
	const char *text;

	for (size_t i = 0; parts && (text = tcmd_reader_stats(reader_of(self), i)); i++) {
		if (!list_append(parts, optional_text(text)))
			return NULL;
	}
	return take_ptr(parts);
}

static PyObject *reader_events(PyObject *self, PyObject *unused)
{
	const struct tcmd_catalog *catalog = tcmd_reader_catalog(reader_of(self));
	cleanup_object PyObject *events = PyList_New(0);
	const struct tcmd_event *event;

	for (size_t i = 0; events && (event = tcmd_catalog_event(catalog, i)); i++) {
		if (!list_append(events, Py_BuildValue("INN", tcmd_event_id(event),
						       optional_text(tcmd_event_system(event)),
						       optional_text(tcmd_event_name(event)))))
			return NULL;
	}
	return take_ptr(events);
}

static const struct tcmd_event *event_at(PyObject *self, PyObject *number)
{
	Py_ssize_t index = PyLong_AsSsize_t(number);

	return PyErr_Occurred() ? NULL : reader_event((struct reader_object *)self, index);
}

static PyObject *reader_format_text(PyObject *self, PyObject *index)
{
	const struct tcmd_event *event = event_at(self, index);
	size_t length;

	if (!event)
		return NULL;

	const char *text = tcmd_event_format(event, &length);

	return text_of(text, length);
}

static PyObject *reader_fields(PyObject *self, PyObject *index)
{
	const struct tcmd_event *event = event_at(self, index);
	cleanup_object PyObject *fields = event ? PyList_New(0) : NULL;
	const struct tcmd_field *field;

	for (size_t i = 0; fields && (field = tcmd_event_field(event, i)); i++) {
		if (!list_append(fields,
				 Py_BuildValue("sNN", tcmd_field_name(field),
					       optional_text(tcmd_field_c_type(field)),
					       PyBool_FromLong(tcmd_field_is_common(field)))))
			return NULL;
	}
	return take_ptr(fields);
}

static PyObject *reader_find_event(PyObject *self, PyObject *args)
{
	const struct tcmd_event *event;
	const char *name;

	if (!PyArg_ParseTuple(args, "s", &name))
		return NULL;

	struct tcmd_error *err =
		tcmd_catalog_find_event(tcmd_reader_catalog(reader_of(self)), name, &event);

	return err ? raise_error(err) : PyLong_FromSsize_t(event_index(event));
}

static PyObject *reader_symbol(PyObject *self, PyObject *args)
{
	uint64_t address;
	Py_ssize_t index;
	size_t length;

	if (!PyArg_ParseTuple(args, "O&n", u64_convert, &address, &index))
		return NULL;

	const struct tcmd_buffer *buffer = tcmd_reader_buffer(reader_of(self), (size_t)index);
	const char *name =
		buffer ? tcmd_catalog_symbol(tcmd_buffer_catalog(buffer), address, &length, NULL) :
			 NULL;

	return name ? text_of(name, length) : Py_NewRef(Py_None);
}

static PyObject *reader_time_range(PyObject *self, PyObject *unused)
{
	uint64_t first, last;
	struct tcmd_error *err =
		WITHOUT_GIL(tcmd_reader_time_range(reader_of(self), &first, &last));

	if (err)
		return raise_error(err);
	return Py_BuildValue("KK", (unsigned long long)first, (unsigned long long)last);
}

static PyObject *reader_divide(PyObject *self, PyObject *number)
{
	size_t most = PyLong_AsSize_t(number), count;

	if (PyErr_Occurred())
		return NULL;

	cleanup_free uint64_t *starts = calloc(most + 1, sizeof(*starts));
	cleanup_object PyObject *list = PyList_New(0);

	if (!starts || !list)
		return PyErr_NoMemory();

	struct tcmd_error *err = tcmd_reader_divide(reader_of(self), starts, most, &count);

	if (err)
		return raise_error(err);
	for (size_t i = 0; i < count; i++) {
		if (!list_append(list, PyLong_FromUnsignedLongLong(starts[i])))
			return NULL;
	}
	return take_ptr(list);
}

static PyObject *reader_deliver_warnings(PyObject *self, PyObject *unused)
{
	struct shared_reader *shared = ((struct reader_object *)self)->shared;

	return notices_deliver(&shared->notices, NULL) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *reader_fileno(PyObject *self, PyObject *unused)
{
	return PyLong_FromLong(tcmd_reader_fd(((struct reader_object *)self)->shared->reader));
}

static PyMethodDef reader_methods[] = {
	{ "fileno", reader_fileno, METH_NOARGS },
	{ "metadata", reader_metadata, METH_NOARGS },
	{ "stats", reader_stats, METH_NOARGS },
	{ "events", reader_events, METH_NOARGS },
	{ "format_text", reader_format_text, METH_O },
	{ "fields", reader_fields, METH_O },
	{ "find_event", reader_find_event, METH_VARARGS },
	{ "symbol", reader_symbol, METH_VARARGS },
	{ "time_range", reader_time_range, METH_NOARGS },
	{ "divide", reader_divide, METH_O },
	{ "deliver_warnings", reader_deliver_warnings, METH_NOARGS },
	{ "cursor", reader_cursor, METH_VARARGS },
	{ "schema", reader_schema, METH_VARARGS },
	{ "stream", reader_stream, METH_VARARGS },
	{ "batches_stream", reader_batches_stream, METH_VARARGS },
	{ "scan", reader_scan, METH_VARARGS },
	{ "upstream", reader_upstream, METH_VARARGS },
	{},
};

PyType_Spec reader_spec = {
	.name = "tracecmd._native.Reader",
	.basicsize = sizeof(struct reader_object),
	.flags = SEALED_TYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, reader_dealloc },
				  { Py_tp_methods, reader_methods },
				  {} },
};
