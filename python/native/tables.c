// SPDX-License-Identifier: MIT
/* Scans, batches, and the capsules of Arrow's PyCapsule interface. */
#include "native.h"

struct scan_object {
	PyObject ob_base;
	struct shared_reader *shared;
	struct tcmd_scan *scan; /* NULL after the end */
	bool busy;
};

struct batch_object {
	PyObject ob_base;
	struct shared_reader *shared; /* for the batch's event */
	struct tcmd_batch *batch;
};

/* A consumer that takes a capsule's structure leaves it with no release function. */
#define DEFINE_CAPSULE(name, type)                                                            \
	static void name##_destroy(PyObject *capsule)                                         \
	{                                                                                     \
		struct type *held = PyCapsule_GetPointer(capsule, #name);                     \
                                                                                              \
		if (held->release)                                                            \
			held->release(held);                                                  \
		free(held);                                                                   \
	}                                                                                     \
                                                                                              \
	static PyObject *name##_capsule(struct type **ret)                                    \
	{                                                                                     \
		*ret = calloc(1, sizeof(**ret));                                              \
                                                                                              \
		PyObject *capsule =                                                           \
			*ret ? PyCapsule_New(*ret, #name, name##_destroy) : PyErr_NoMemory(); \
                                                                                              \
		if (!capsule)                                                                 \
			free(take_ptr(*ret));                                                 \
		return capsule;                                                               \
	}

DEFINE_CAPSULE(arrow_schema, ArrowSchema)
DEFINE_CAPSULE(arrow_array, ArrowArray)
DEFINE_CAPSULE(arrow_array_stream, ArrowArrayStream)

/* Consumes both. */
static PyObject *unless_failed(PyObject *object, struct tcmd_error *err)
{
	if (!err)
		return object;
	Py_DECREF(object);
	return raise_error(err);
}

static struct tcmd_scan_opts scan_opts(struct reader_object *reader, const struct choice *choice,
				       unsigned int batch_rows)
{
	return (struct tcmd_scan_opts){
		.size = sizeof(struct tcmd_scan_opts),
		.filter = choice->filter,
		.from_ts = choice->from_ts,
		.to_ts = choice->to_ts,
		.threads = choice->threads,
		.batch_rows = batch_rows,
		.on_damage = choice->salvage ? &reader->shared->notices.observer : NULL,
	};
}

PyObject *reader_schema(PyObject *self, PyObject *args)
{
	struct ArrowSchema *schema;
	Py_ssize_t index;

	if (!PyArg_ParseTuple(args, "n", &index))
		return NULL;

	const struct tcmd_event *event = reader_event((struct reader_object *)self, index);
	PyObject *capsule = event ? arrow_schema_capsule(&schema) : NULL;

	return capsule ? unless_failed(capsule, tcmd_table_schema(event, schema)) : NULL;
}

/* The library's stream, made to keep its reader or result alive. */
struct owning_stream {
	struct ArrowArrayStream inner;
	void *owner;
	void (*release_owner)(void *owner);
};

static struct ArrowArrayStream *inner(struct ArrowArrayStream *stream)
{
	return &((struct owning_stream *)stream->private_data)->inner;
}

static int owning_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
	return inner(stream)->get_schema(inner(stream), out);
}

static const char *owning_get_last_error(struct ArrowArrayStream *stream)
{
	return inner(stream)->get_last_error(inner(stream));
}

static int owning_get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
	return inner(stream)->get_next(inner(stream), out);
}

static void owning_release(struct ArrowArrayStream *stream)
{
	struct owning_stream *owning = stream->private_data;

	owning->inner.release(&owning->inner);
	owning->release_owner(owning->owner);
	free(owning);
	stream->release = NULL;
}

PyObject *owning_stream_capsule(struct ArrowArrayStream stream, void *owner,
				void (*release_owner)(void *owner))
{
	struct owning_stream *owning = malloc(sizeof(*owning));
	struct ArrowArrayStream *outer;
	PyObject *capsule = owning ? arrow_array_stream_capsule(&outer) : PyErr_NoMemory();

	if (!owning || !capsule) {
		stream.release(&stream);
		release_owner(owner);
		free(owning);
		return NULL;
	}
	*owning = (struct owning_stream){ stream, owner, release_owner };
	*outer = (struct ArrowArrayStream){ owning_get_schema, owning_get_next,
					    owning_get_last_error, owning_release, owning };
	return capsule;
}

PyObject *native_stream_schema(PyObject *module, PyObject *capsule)
{
	struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
	struct ArrowSchema *schema;
	cleanup_object PyObject *made = stream ? arrow_schema_capsule(&schema) : NULL;

	if (!made)
		return NULL;
	return stream->get_schema(stream, schema) ? PyErr_NoMemory() : take_ptr(made);
}

static void release_reader(void *shared)
{
	shared_reader_release(shared);
}

PyObject *reader_stream(PyObject *self, PyObject *args)
{
	struct reader_object *reader = (struct reader_object *)self;
	cleanup_choice struct choice choice = {};
	cleanup_free const char **extra_columns = NULL;
	struct ArrowArrayStream stream;
	unsigned int batch_rows;
	Py_ssize_t index;

	if (!PyArg_ParseTuple(args, "nO&IO&", &index, choice_convert, &choice, &batch_rows,
			      strings_convert, &extra_columns))
		return NULL;

	struct tcmd_scan_opts opts = scan_opts(reader, &choice, batch_rows);
	const struct tcmd_event *event = reader_event(reader, index);

	if (!event)
		return NULL;
	opts.extra_columns = extra_columns;

	struct tcmd_error *err =
		WITHOUT_GIL(tcmd_table_stream(reader->shared->reader, event, &opts, &stream));

	if (err)
		return raise_error(err);
	return owning_stream_capsule(stream, shared_reader_hold(reader->shared), release_reader);
}

PyObject *reader_batches_stream(PyObject *self, PyObject *args)
{
	struct ArrowArrayStream *stream;
	Py_ssize_t index;
	PyObject *tuple;

	if (!PyArg_ParseTuple(args, "nO!", &index, &PyTuple_Type, &tuple))
		return NULL;

	size_t count = (size_t)PyTuple_Size(tuple);
	cleanup_free struct tcmd_batch **batches = calloc(count + 1, sizeof(struct tcmd_batch *));

	if (!batches)
		return PyErr_NoMemory();
	for (size_t i = 0; i < count; i++) {
		PyObject *item = PyTuple_GetItem(tuple, (Py_ssize_t)i);

		if (Py_TYPE(item) != native_types[BATCH])
			return PyErr_Format(PyExc_TypeError, "%R is not a batch", item);
		batches[i] = ((struct batch_object *)item)->batch;
	}

	const struct tcmd_event *event = reader_event((struct reader_object *)self, index);
	PyObject *capsule = event ? arrow_array_stream_capsule(&stream) : NULL;

	if (!capsule)
		return NULL;
	return unless_failed(capsule, tcmd_batches_stream(event, batches, count, stream));
}

static bool find_events(struct reader_object *reader, PyObject *indexes,
			const struct tcmd_event **events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		Py_ssize_t index = PyLong_AsSsize_t(PyTuple_GetItem(indexes, (Py_ssize_t)i));

		events[i] = PyErr_Occurred() ? NULL : reader_event(reader, index);
		if (!events[i])
			return false;
	}
	return true;
}

PyObject *reader_scan(PyObject *object, PyObject *args)
{
	struct reader_object *reader = (struct reader_object *)object;
	cleanup_choice struct choice choice = {};
	unsigned int batch_rows;
	PyObject *indexes;

	if (!PyArg_ParseTuple(args, "O!O&I", &PyTuple_Type, &indexes, choice_convert, &choice,
			      &batch_rows))
		return NULL;

	const struct tcmd_scan_opts opts = scan_opts(reader, &choice, batch_rows);
	size_t count = (size_t)PyTuple_Size(indexes);
	cleanup_free const struct tcmd_event **events =
		calloc(count + 1, sizeof(struct tcmd_event *));

	if (!events)
		return PyErr_NoMemory();

	struct scan_object *self =
		find_events(reader, indexes, events, count) ? object_create(SCAN) : NULL;

	if (!self)
		return NULL;
	self->shared = shared_reader_hold(reader->shared);
	return unless_failed((PyObject *)self,
			     WITHOUT_GIL(tcmd_scan_open(self->shared->reader, events, count, &opts,
							&self->scan)));
}

static void scan_dealloc(struct scan_object *self)
{
	tcmd_scan_close(self->scan);
	shared_reader_release(self->shared);
	object_free(self);
}

static PyObject *scan_next(struct scan_object *self)
{
	struct tcmd_batch *batch;

	if (self->busy)
		return PyErr_Format(PyExc_RuntimeError, "another thread is reading these batches");
	if (!self->scan)
		return NULL;
	self->busy = true;

	struct tcmd_error *err = WITHOUT_GIL(tcmd_scan_next(self->scan, &batch));

	self->busy = false;
	if (!batch) {
		tcmd_scan_close(take_ptr(self->scan));
		notices_deliver(&self->shared->notices, err);
		return NULL;
	}

	struct batch_object *object = object_create(BATCH);

	if (!object) {
		tcmd_batch_destroy(batch);
		return NULL;
	}
	object->shared = shared_reader_hold(self->shared);
	object->batch = batch;
	return Py_BuildValue("nN", event_index(tcmd_batch_event(batch)), object);
}

PyType_Spec scan_spec = {
	.name = "tracecmd._native.Scan",
	.basicsize = sizeof(struct scan_object),
	.flags = SEALED_TYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, scan_dealloc },
				  { Py_tp_iter, PyObject_SelfIter },
				  { Py_tp_iternext, scan_next },
				  {} },
};

static void batch_dealloc(struct batch_object *self)
{
	tcmd_batch_destroy(self->batch);
	shared_reader_release(self->shared);
	object_free(self);
}

static Py_ssize_t batch_length(struct batch_object *self)
{
	return (Py_ssize_t)tcmd_batch_rows(self->batch);
}

static PyObject *batch_array(PyObject *self, PyObject *unused)
{
	struct ArrowArray *array;
	PyObject *capsule = arrow_array_capsule(&array);

	if (!capsule)
		return NULL;
	return unless_failed(capsule,
			     tcmd_batch_export(((struct batch_object *)self)->batch, array));
}

static PyMethodDef batch_methods[] = { { "array", batch_array, METH_NOARGS }, {} };

PyType_Spec batch_spec = {
	.name = "tracecmd._native.Batch",
	.basicsize = sizeof(struct batch_object),
	.flags = SEALED_TYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, batch_dealloc },
				  { Py_sq_length, batch_length },
				  { Py_tp_methods, batch_methods },
				  {} },
};
