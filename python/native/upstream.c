// SPDX-License-Identifier: MIT
/* Upstream: per-CPU and random reads, for the calls that upstream's Python module has. */
#include "native.h"

#include <fcntl.h>

#include <trace-cmd/trace-cmd.h>

struct upstream_object {
	PyObject ob_base;
	struct reader_object *reader;
	struct tracecmd_input *input;
	struct tcmd_cursor *names; /* never moved: it knows the saved task names */
};

PyObject *reader_upstream(PyObject *reader, PyObject *args)
{
	int fd;

	if (!PyArg_ParseTuple(args, "i", &fd))
		return NULL;

	const struct tcmd_cursor_opts opts = { .size = sizeof(opts), .threads = 1 };
	cleanup_object PyObject *object = object_create(UPSTREAM);
	struct upstream_object *self = (struct upstream_object *)object;

	if (!self)
		return NULL;
	self->reader = (struct reader_object *)Py_NewRef(reader);

	struct tcmd_reader *file = self->reader->shared->reader;
	struct tcmd_error *err = tcmd_cursor_open(file, &opts, &self->names);

	if (err)
		return raise_error(err);

	cleanup_close int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	self->input = copy < 0 ? NULL : tracecmd_open_fd(copy, TRACECMD_FL_LOAD_NO_PLUGINS);
	if (!self->input)
		return PyErr_SetFromErrnoWithFilename(PyExc_OSError, tcmd_reader_path(file));
	copy = -1; /* the handle closes it */
	return take_ptr(object);
}

static void upstream_dealloc(struct upstream_object *self)
{
	tracecmd_close(self->input);
	tcmd_cursor_close(self->names);
	Py_DECREF((PyObject *)self->reader);
	object_free(self);
}

static int32_t pid_of(const struct tcmd_record *record)
{
	const struct tcmd_field *field =
		record->event ? tcmd_event_find_field(record->event, "common_pid") : NULL;
	struct tcmd_value value;

	return field && tcmd_field_read(field, record->data, record->size, &value) ?
		       (int32_t)value.i :
		       -1;
}

/* Consumes @from. */
static PyObject *event_of(struct upstream_object *self, struct tep_record *from)
{
	if (!from)
		return Py_NewRef(Py_None);

	struct tcmd_reader *reader = self->reader->shared->reader;
	struct tcmd_record record = {
		.ts = from->ts,
		.raw_ts =
			UINT64_MAX, /* upstream does not give it, so who the task is stays unknown */
		.lost = from->missed_events,
		.data = from->data,
		.size = (uint32_t)from->size,
		.cpu = (uint32_t)from->cpu,
		.buffer = tcmd_reader_buffer(reader, 0),
		.event = tcmd_catalog_record_event(
			tcmd_buffer_catalog(tcmd_reader_buffer(reader, 0)), from->data,
			(size_t)from->size),
	};

	record.event_id = record.event ? (uint16_t)tcmd_event_id(record.event) : 0;
	record.pid = pid_of(&record);
	record.comm = tcmd_cursor_comm(self->names, record.buffer, record.pid);

	PyObject *event = event_create(self->reader, &record, from->offset);

	tracecmd_free_record(from);
	return event;
}

static PyObject *upstream_read(PyObject *object, PyObject *args)
{
	struct upstream_object *self = (struct upstream_object *)object;
	int cpu;

	if (!PyArg_ParseTuple(args, "i", &cpu))
		return NULL;
	return event_of(self, tracecmd_read_data(self->input, cpu));
}

static PyObject *upstream_read_at(PyObject *object, PyObject *number)
{
	struct upstream_object *self = (struct upstream_object *)object;
	uint64_t offset;

	if (!u64_convert(number, &offset))
		return NULL;
	return event_of(self, tracecmd_read_at(self->input, offset, NULL));
}

static int ignore(struct tracecmd_input *input, struct tep_record *record, int cpu, void *data)
{
	return 0;
}

/* The reading calls cannot tell of damage that they passed, but an iteration over no CPUs does. */
static PyObject *upstream_met_damage(PyObject *object, PyObject *unused)
{
	struct upstream_object *self = (struct upstream_object *)object;
	cpu_set_t none;

	CPU_ZERO(&none);
	return PyBool_FromLong(
		tracecmd_iterate_events(self->input, &none, sizeof(none), ignore, NULL));
}

static PyMethodDef upstream_methods[] = {
	{ "met_damage", upstream_met_damage, METH_NOARGS },
	{ "read", upstream_read, METH_VARARGS },
	{ "read_at", upstream_read_at, METH_O },
	{},
};

PyType_Spec upstream_spec = {
	.name = "tracecmd._native.Upstream",
	.basicsize = sizeof(struct upstream_object),
	.flags = SEALED_TYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, upstream_dealloc },
				  { Py_tp_methods, upstream_methods },
				  {} },
};
