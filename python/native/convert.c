// SPDX-License-Identifier: MIT
/* Making objects, and passing errors, warnings and strings between C and Python. */
#include "native.h"

#define MAX_NOTICES 1000

PyTypeObject *native_types[NATIVE_TYPES];

void *object_create(enum native_type type)
{
	return PyType_GenericAlloc(native_types[type], 0);
}

void object_free(void *object)
{
	PyTypeObject *type = Py_TYPE((PyObject *)object);

	PyObject_Free(object);
	Py_DECREF((PyObject *)type);
}

PyObject *text_of(const char *text, size_t length)
{
	return PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, "replace");
}

PyObject *optional_text(const char *text)
{
	return text ? text_of(text, strlen(text)) : Py_NewRef(Py_None);
}

bool list_append(PyObject *list, PyObject *item)
{
	bool ok = item && !PyList_Append(list, item);

	Py_XDECREF(item);
	return ok;
}

static PyObject *errors_member(const char *name)
{
	cleanup_object PyObject *errors = PyImport_ImportModule("tracecmd.errors");

	return errors ? PyObject_GetAttrString(errors, name) : NULL;
}

static const char *class_name(enum tcmd_error_kind kind)
{
	switch (kind) {
	case TCMD_ERROR_INVALID:
		return "UsageError";
	case TCMD_ERROR_NOT_FOUND:
		return "NotFoundError";
	case TCMD_ERROR_FOREIGN:
		return "FileFormatError";
	case TCMD_ERROR_CORRUPT:
		return "DamagedFileError";
	default:
		return "Error";
	}
}

static PyObject *exception_of(const struct tcmd_error *err)
{
	const char *text = tcmd_error_message(err);
	enum tcmd_error_kind kind = tcmd_error_kind(err);
	int errnum = tcmd_error_errno(err) ?: kind == TCMD_ERROR_PERMISSION ? EACCES : 0;
	cleanup_object PyObject *message = text_of(text, strlen(text));

	if (!message)
		return NULL;
	if (kind == TCMD_ERROR_NOMEM)
		return PyErr_NoMemory();
	if (errnum)
		return PyObject_CallFunction(PyExc_OSError, "iO", errnum, message);

	cleanup_object PyObject *class = errors_member(class_name(kind));

	return class ? PyObject_CallFunctionObjArgs(class, message, NULL) : NULL;
}

PyObject *raise_error(struct tcmd_error *err)
{
	cleanup_object PyObject *exception = exception_of(err);

	tcmd_error_destroy(err);
	if (exception)
		PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
	return NULL;
}

PyObject *raise_field_error(const char *message, const char *name)
{
	cleanup_object PyObject *class = errors_member("FieldError");

	return class ? PyErr_Format(class, "field '%s' %s", name, message) : NULL;
}

int strings_convert(PyObject *tuple, void *ret)
{
	if (tuple == Py_None)
		return 1;

	Py_ssize_t count = PyTuple_Size(tuple);
	const char **strings = count < 0 ? NULL : calloc((size_t)count + 1, sizeof(*strings));

	*(const char ***)ret = strings;
	if (!strings && count >= 0)
		PyErr_NoMemory();
	for (Py_ssize_t i = 0; strings && i < count; i++) {
		if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), (char **)&strings[i], NULL))
			return 0;
	}
	return strings != NULL;
}

int u64_convert(PyObject *number, void *ret)
{
	*(uint64_t *)ret = PyLong_AsUnsignedLongLong(number);
	return !PyErr_Occurred();
}

static void note(void *context, enum tcmd_notice_level level, const char *message)
{
	struct notices *notices = context;
	char *copy = level == TCMD_NOTICE_WARNING ? strdup(message) : NULL;

	if (!copy)
		return;
	pthread_mutex_lock(&notices->lock);
	if (notices->messages.count == MAX_NOTICES || !vec_push(&notices->messages, copy))
		free(copy);
	pthread_mutex_unlock(&notices->lock);
}

void notices_init(struct notices *notices)
{
	*notices = (struct notices){
		.observer = { .notice = note, .context = notices },
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
}

void notices_deinit(struct notices *notices)
{
	vec_for_each(message, &notices->messages)
		free(*message);
	vec_deinit(&notices->messages);
}

static bool warn(const char *message)
{
	cleanup_object PyObject *function = errors_member("warn");
	cleanup_object PyObject *result =
		function ? PyObject_CallFunction(function, "N", text_of(message, strlen(message))) :
			   NULL;

	return result;
}

bool notices_deliver(struct notices *notices, struct tcmd_error *err)
{
	struct notices taken = {};
	bool ok = true;

	pthread_mutex_lock(&notices->lock);
	taken.messages = notices->messages;
	memset(&notices->messages, 0, sizeof(notices->messages));
	pthread_mutex_unlock(&notices->lock);

	vec_for_each(message, &taken.messages) {
		if (!err || !strstr(tcmd_error_message(err), *message))
			ok = ok && warn(*message);
	}
	notices_deinit(&taken);
	if (!err)
		return ok;
	PyErr_Clear();
	return raise_error(err);
}
