// SPDX-License-Identifier: MIT
/* Result: the tables of an analysis. */
#include "native.h"

/* Counted apart from Python, as a shared_reader is. */
struct shared_result {
	unsigned int references;
	struct tcmd_result *result;
};

struct result_object {
	PyObject ob_base;
	struct shared_result *shared;
};

static void shared_result_release(void *owner)
{
	struct shared_result *shared = owner;

	if (!shared || __atomic_sub_fetch(&shared->references, 1, __ATOMIC_ACQ_REL))
		return;
	tcmd_result_destroy(shared->result);
	free(shared);
}

PyObject *native_analyses(PyObject *module, PyObject *unused)
{
	cleanup_object PyObject *names = PyList_New(0);
	const char *name;

	for (size_t i = 0; names && (name = tcmd_analysis_name(i)); i++) {
		if (!list_append(names, PyUnicode_FromString(name)))
			return NULL;
	}
	return take_ptr(names);
}

static struct shared_reader *shared_at(PyObject *readers, size_t index)
{
	return ((struct reader_object *)PyTuple_GetItem(readers, (Py_ssize_t)index))->shared;
}

/* The readers of a tuple of Readers, in an array to free; or NULL, with an exception. */
static struct tcmd_reader **readers_of(PyObject *tuple, size_t *ret_count)
{
	size_t count = *ret_count = (size_t)PyTuple_Size(tuple);
	cleanup_free struct tcmd_reader **readers = calloc(count + 1, sizeof(struct tcmd_reader *));

	if (!readers) {
		PyErr_NoMemory();
		return NULL;
	}
	for (size_t i = 0; i < MAX(count, 1); i++) {
		if (!count ||
		    Py_TYPE(PyTuple_GetItem(tuple, (Py_ssize_t)i)) != native_types[READER]) {
			PyErr_SetString(PyExc_TypeError, "one or more readers are needed");
			return NULL;
		}
		readers[i] = shared_at(tuple, i)->reader;
	}
	return take_ptr(readers);
}

PyObject *native_parse_time(PyObject *module, PyObject *args)
{
	const char *text;
	PyObject *tuple;
	size_t count;
	uint64_t ts;

	if (!PyArg_ParseTuple(args, "O!s", &PyTuple_Type, &tuple, &text))
		return NULL;

	cleanup_free struct tcmd_reader **readers = readers_of(tuple, &count);

	if (!readers)
		return NULL;

	struct tcmd_error *err = WITHOUT_GIL(tcmd_parse_time(readers, count, text, &ts));

	return err ? raise_error(err) : PyLong_FromUnsignedLongLong(ts);
}

PyObject *native_check_window(PyObject *module, PyObject *args)
{
	uint64_t from_ts, to_ts;
	PyObject *tuple;
	size_t count;

	if (!PyArg_ParseTuple(args, "O!O&O&", &PyTuple_Type, &tuple, u64_convert, &from_ts,
			      u64_convert, &to_ts))
		return NULL;

	cleanup_free struct tcmd_reader **readers = readers_of(tuple, &count);

	if (!readers)
		return NULL;

	struct tcmd_error *err = WITHOUT_GIL(tcmd_check_window(readers, count, from_ts, to_ts));

	return err ? raise_error(err) : Py_NewRef(Py_None);
}

static struct tcmd_error *analyze(struct tcmd_reader **readers, size_t count,
				  const struct tcmd_cursor_opts *opts, const char *name,
				  const char *const *options, struct tcmd_result **ret)
{
	struct tcmd_cursor *cursor = NULL;
	struct tcmd_error *err = tcmd_cursor_open_many(readers, count, opts, &cursor);

	err = err ?: tcmd_analyze(cursor, name, options, ret);
	err = err ?: tcmd_cursor_error(cursor);
	tcmd_cursor_close(cursor);
	return err;
}

static struct tcmd_cursor_opts opts_of(const struct choice *choice, const char *cpus)
{
	return (struct tcmd_cursor_opts){
		.size = sizeof(struct tcmd_cursor_opts),
		.filter = choice->filter,
		.cpus = cpus,
		.from_ts = choice->from_ts,
		.to_ts = choice->to_ts,
		.threads = choice->threads,
	};
}

/* Takes both. Gives the result and, if damage was passed over, what was said of it. */
static PyObject *result_and_damage(struct tcmd_result *result, struct tcmd_error *err)
{
	if (err && (!result || tcmd_error_kind(err) != TCMD_ERROR_CORRUPT)) {
		tcmd_result_destroy(result);
		return raise_error(err);
	}

	cleanup_object PyObject *damage = optional_text(err ? tcmd_error_message(err) : NULL);
	cleanup_object PyObject *object = damage ? object_create(RESULT) : NULL;
	struct shared_result *shared = object ? malloc(sizeof(*shared)) : NULL;

	tcmd_error_destroy(err);
	if (!shared) {
		tcmd_result_destroy(result);
		return object ? PyErr_NoMemory() : NULL;
	}
	*shared = (struct shared_result){ 1, result };
	((struct result_object *)object)->shared = shared;
	return Py_BuildValue("OO", object, damage);
}

PyObject *native_analyze(PyObject *module, PyObject *args)
{
	cleanup_choice struct choice choice = {};
	cleanup_free const char **options = NULL;
	const char *name, *cpus;
	PyObject *tuple;
	size_t count;

	if (!PyArg_ParseTuple(args, "O!O&zsO&", &PyTuple_Type, &tuple, choice_convert, &choice,
			      &cpus, &name, strings_convert, &options))
		return NULL;

	cleanup_free struct tcmd_reader **readers = readers_of(tuple, &count);
	const struct tcmd_cursor_opts opts = opts_of(&choice, cpus);
	struct tcmd_result *result = NULL;

	if (!readers)
		return NULL;

	struct tcmd_error *err =
		WITHOUT_GIL(analyze(readers, count, &opts, name, options, &result));

	return result_and_damage(result, err);
}

struct diff_side {
	struct tcmd_reader **readers;
	size_t count;
	struct tcmd_cursor_opts opts;
};

static struct tcmd_error *diff(const struct diff_side sides[2], const char *const *options,
			       struct tcmd_result **ret)
{
	struct tcmd_cursor *cursors[2] = {};
	struct tcmd_error *err = NULL;

	for (int i = 0; !err && i < 2; i++)
		err = tcmd_cursor_open_many(sides[i].readers, sides[i].count, &sides[i].opts,
					    &cursors[i]);
	err = err ?: tcmd_diff(cursors[0], cursors[1], options, ret);
	for (int i = 0; i < 2; i++) {
		err = err ?: tcmd_cursor_error(cursors[i]);
		tcmd_cursor_close(cursors[i]);
	}
	return err;
}

PyObject *native_diff(PyObject *module, PyObject *args)
{
	cleanup_choice struct choice first = {}, second = {};
	cleanup_free const char **options = NULL;
	struct tcmd_result *result = NULL;
	PyObject *tuples[2];
	size_t counts[2];
	const char *cpus;

	if (!PyArg_ParseTuple(args, "O!O&O!O&zO&", &PyTuple_Type, &tuples[0], choice_convert,
			      &first, &PyTuple_Type, &tuples[1], choice_convert, &second, &cpus,
			      strings_convert, &options))
		return NULL;

	cleanup_free struct tcmd_reader **before = readers_of(tuples[0], &counts[0]);
	cleanup_free struct tcmd_reader **after = before ? readers_of(tuples[1], &counts[1]) : NULL;

	if (!after)
		return NULL;

	const struct diff_side sides[] = { { before, counts[0], opts_of(&first, cpus) },
					   { after, counts[1], opts_of(&second, cpus) } };
	struct tcmd_error *err = WITHOUT_GIL(diff(sides, options, &result));

	return result_and_damage(result, err);
}

static void result_dealloc(struct result_object *self)
{
	shared_result_release(self->shared);
	object_free(self);
}

static const struct tcmd_result *result_of(PyObject *self)
{
	return ((struct result_object *)self)->shared->result;
}

/* The table that @args names, or the main one for None; or NULL, with an exception. */
static const struct tcmd_rows *find_table(PyObject *self, PyObject *args)
{
	const struct tcmd_rows *rows;
	const char *name;

	if (!PyArg_ParseTuple(args, "z", &name))
		return NULL;

	struct tcmd_error *err = tcmd_result_find_table(result_of(self), name, &rows);

	if (!err)
		return rows;
	raise_error(err);
	return NULL;
}

static PyObject *result_names(PyObject *self, PyObject *unused)
{
	cleanup_object PyObject *names = PyList_New(0);
	const struct tcmd_rows *rows;

	for (size_t i = 0; names && (rows = tcmd_result_table(result_of(self), i)); i++) {
		if (!list_append(names, PyUnicode_FromString(tcmd_rows_name(rows))))
			return NULL;
	}
	return take_ptr(names);
}

static PyObject *result_find(PyObject *self, PyObject *args)
{
	const struct tcmd_rows *rows = find_table(self, args);

	return rows ? Py_BuildValue("sn", tcmd_rows_name(rows), (Py_ssize_t)tcmd_rows_count(rows)) :
		      NULL;
}

static PyObject *cell_value(const struct tcmd_rows *rows, size_t row, size_t column,
			    enum tcmd_column_type type)
{
	union tcmd_cell cell;

	if (!tcmd_rows_cell(rows, row, column, &cell))
		return Py_NewRef(Py_None);
	switch (type) {
	case TCMD_COLUMN_TEXT:
		return optional_text(cell.text);
	case TCMD_COLUMN_INTEGER:
		return PyLong_FromLongLong(cell.integer);
	case TCMD_COLUMN_BOOL:
		return PyBool_FromLong(cell.number != 0);
	case TCMD_COLUMN_REAL:
		return PyFloat_FromDouble(cell.real);
	default:
		return PyLong_FromUnsignedLongLong(cell.number);
	}
}

static PyObject *row_dict(const struct tcmd_rows *rows, size_t row)
{
	cleanup_object PyObject *dict = PyDict_New();
	enum tcmd_column_type type;
	const char *name;

	for (size_t i = 0; dict && (name = tcmd_rows_column(rows, i, &type)); i++) {
		cleanup_object PyObject *value = cell_value(rows, row, i, type);

		if (!value || PyDict_SetItemString(dict, name, value))
			return NULL;
	}
	return take_ptr(dict);
}

static PyObject *result_rows(PyObject *self, PyObject *args)
{
	const struct tcmd_rows *rows = find_table(self, args);
	cleanup_object PyObject *list = rows ? PyList_New(0) : NULL;

	for (size_t row = 0; list && row < tcmd_rows_count(rows); row++) {
		if (!list_append(list, row_dict(rows, row)))
			return NULL;
	}
	return take_ptr(list);
}

static PyObject *result_stream(PyObject *self, PyObject *args)
{
	struct shared_result *shared = ((struct result_object *)self)->shared;
	const struct tcmd_rows *rows = find_table(self, args);
	struct ArrowArrayStream stream;

	if (!rows)
		return NULL;

	struct tcmd_error *err = tcmd_rows_stream(rows, &stream);

	if (err)
		return raise_error(err);
	__atomic_add_fetch(&shared->references, 1, __ATOMIC_RELAXED);
	return owning_stream_capsule(stream, shared, shared_result_release);
}

static PyObject *result_ts_is_ns(PyObject *self, PyObject *unused)
{
	return PyBool_FromLong(tcmd_result_ts_is_ns(result_of(self)));
}

static PyMethodDef result_methods[] = {
	{ "names", result_names, METH_NOARGS },	      { "find", result_find, METH_VARARGS },
	{ "rows", result_rows, METH_VARARGS },	      { "stream", result_stream, METH_VARARGS },
	{ "ts_is_ns", result_ts_is_ns, METH_NOARGS }, {},
};

PyType_Spec result_spec = {
	.name = "tracecmd._native.Result",
	.basicsize = sizeof(struct result_object),
	.flags = SEALED_TYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, result_dealloc },
				  { Py_tp_methods, result_methods },
				  {} },
};
