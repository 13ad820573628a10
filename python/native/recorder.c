// SPDX-License-Identifier: MIT
/* Recorder: a running recording. The Python side keeps its calls from overlapping. */
#include "native.h"

#include <tracereel/plan.h>
#include <tracereel/record.h>

struct recorder_object {
	PyObject ob_base;
	PyObject *arguments; /* the options point into these */
	const char **command;
	struct notices notices;
	struct tcmd_plan *plan;
	struct tcmd_recorder *recorder; /* NULL once finished */
};

static struct tcmd_error *add_setting(struct tcmd_plan *plan, const char *name, const char *value)
{
	static const struct {
		const char *name;
		enum tcmd_plan_key key;
	} keys[] = {
		{ "buffer", TCMD_PLAN_BUFFER },
		{ "buffer_size", TCMD_PLAN_BUFFER_SIZE },
		{ "cgroup", TCMD_PLAN_CGROUP },
		{ "children", TCMD_PLAN_CHILDREN },
		{ "clock", TCMD_PLAN_CLOCK },
		{ "event", TCMD_PLAN_EVENT },
		{ "filter", TCMD_PLAN_FILTER },
		{ "function", TCMD_PLAN_FUNCTION },
		{ "graph_function", TCMD_PLAN_GRAPH_FUNCTION },
		{ "only_command", TCMD_PLAN_ONLY_COMMAND },
		{ "option", TCMD_PLAN_OPTION },
		{ "pid", TCMD_PLAN_PID },
		{ "probe", TCMD_PLAN_PROBE },
		{ "process", TCMD_PLAN_PROCESS },
		{ "purpose", TCMD_PLAN_PURPOSE },
		{ "stacks", TCMD_PLAN_STACKS },
		{ "tracer", TCMD_PLAN_TRACER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (str_equal(keys[i].name, name))
			return tcmd_plan_add(plan, keys[i].key, value);
	}
	return tcmd_error_create(TCMD_ERROR_INVALID, "there is no setting '%s'", name);
}

static bool build_plan(struct recorder_object *self, PyObject *settings)
{
	struct tcmd_error *err = tcmd_plan_create(&self->plan);

	for (Py_ssize_t i = 0; !err && i < PyTuple_Size(settings); i++) {
		const char *name, *value;

		if (!PyArg_ParseTuple(PyTuple_GetItem(settings, i), "sz", &name, &value))
			return false;
		err = add_setting(self->plan, name, value);
	}
	return !err || raise_error(err);
}

static struct tcmd_error *start(struct recorder_object *self, const char *path, const char *cpus)
{
	const struct tcmd_recorder_opts opts = {
		.size = sizeof(opts),
		.observer = &self->notices.observer,
		.output = path,
		.command = self->command,
		.recorder_cpus = cpus,
	};

	return tcmd_recorder_create(self->plan, &opts, &self->recorder) ?:
		       tcmd_recorder_start(self->recorder);
}

PyObject *native_record(PyObject *module, PyObject *args)
{
	cleanup_object PyObject *object = object_create(RECORDER);
	struct recorder_object *self = (struct recorder_object *)object;
	PyObject *settings;
	const char *path, *cpus;

	if (!self)
		return NULL;
	self->arguments = Py_NewRef(args);
	notices_init(&self->notices);
	if (!PyArg_ParseTuple(args, "yO!O&z", &path, &PyTuple_Type, &settings, strings_convert,
			      &self->command, &cpus) ||
	    !build_plan(self, settings))
		return NULL;
	return notices_deliver(&self->notices, WITHOUT_GIL(start(self, path, cpus))) ?
		       take_ptr(object) :
		       NULL;
}

static void recorder_dealloc(struct recorder_object *self)
{
	tcmd_recorder_destroy(self->recorder);
	tcmd_plan_destroy(self->plan);
	notices_deinit(&self->notices);
	free(self->command);
	Py_DECREF(self->arguments);
	object_free(self);
}

static PyObject *recorder_stop(PyObject *object, PyObject *unused)
{
	struct recorder_object *self = (struct recorder_object *)object;

	if (self->recorder)
		tcmd_recorder_request_stop(self->recorder);
	Py_RETURN_NONE;
}

static PyObject *recorder_wait(PyObject *object, PyObject *unused)
{
	struct tcmd_recorder *recorder = ((struct recorder_object *)object)->recorder;
	PyThreadState *saved = PyEval_SaveThread();

	if (recorder)
		tcmd_recorder_wait(recorder);
	PyEval_RestoreThread(saved);
	Py_RETURN_NONE;
}

static PyObject *recorder_finish(PyObject *object, PyObject *unused)
{
	struct recorder_object *self = (struct recorder_object *)object;
	struct tcmd_recorder *recorder = take_ptr(self->recorder);

	if (!recorder)
		return PyErr_Format(PyExc_RuntimeError, "the recording is already finished");

	struct tcmd_error *err = WITHOUT_GIL(tcmd_recorder_finish(recorder));
	const struct tcmd_record_totals totals = *tcmd_recorder_totals(recorder);

	tcmd_recorder_destroy(recorder);
	if (!notices_deliver(&self->notices, err))
		return NULL;
	return Py_BuildValue(
		"KKN", (unsigned long long)totals.events, (unsigned long long)totals.lost,
		totals.command_ended ? PyLong_FromLong(totals.wait_status) : Py_NewRef(Py_None));
}

static PyMethodDef recorder_methods[] = {
	{ "stop", recorder_stop, METH_NOARGS },
	{ "wait", recorder_wait, METH_NOARGS },
	{ "finish", recorder_finish, METH_NOARGS },
	{},
};

PyType_Spec recorder_spec = {
	.name = "tracecmd._native.Recorder",
	.basicsize = sizeof(struct recorder_object),
	.flags = SEALED_TYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, recorder_dealloc },
				  { Py_tp_methods, recorder_methods },
				  {} },
};
