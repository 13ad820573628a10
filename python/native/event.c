// SPDX-License-Identifier: MIT
/* Event: a copy of one record. Nothing is decoded until it is asked for. */
#include "native.h"

#include <structmember.h>

#include "base/controls.h"

struct event_object {
	PyObject ob_base;
	struct reader_object *reader;
	const struct tcmd_event *event; /* NULL if the file lacks its format */
	const struct tcmd_buffer *buffer;
	unsigned long long ts;
	uint64_t raw_ts;
	uint64_t offset;
	int64_t lost;
	unsigned int size;
	unsigned int cpu;
	int pid;
	unsigned int type;
	char data[]; /* the payload, then the task's name */
};

PyObject *event_create(struct reader_object *reader, const struct tcmd_record *record,
		       uint64_t offset)
{
	const char *comm = record->comm ?: "";
	size_t comm_bytes = strlen(comm) + 1;
	struct event_object *self = PyObject_Malloc(sizeof(*self) + record->size + comm_bytes);

	if (!self)
		return PyErr_NoMemory();
	*self = (struct event_object){
		.reader = (struct reader_object *)Py_NewRef((PyObject *)reader),
		.event = record->event,
		.buffer = record->buffer,
		.ts = record->ts,
		.raw_ts = record->raw_ts,
		.offset = offset,
		.lost = record->lost,
		.size = record->size,
		.cpu = record->cpu,
		.pid = record->pid,
		.type = record->event_id,
	};
	if (record->size)
		memcpy(self->data, record->data, record->size);
	memcpy(self->data + record->size, comm, comm_bytes);
	return PyObject_Init((PyObject *)self, native_types[EVENT]);
}

static void event_dealloc(struct event_object *self)
{
	Py_DECREF((PyObject *)self->reader);
	object_free(self);
}

static PyObject *scalar_of(const struct tcmd_value *value)
{
	switch (value->type) {
	case TCMD_TYPE_SIGNED:
		return PyLong_FromLongLong(value->i);
	case TCMD_TYPE_UNSIGNED:
		return PyLong_FromUnsignedLongLong(value->u);
	case TCMD_TYPE_STRING:
		return text_of(value->data, value->length);
	default:
		return PyBytes_FromStringAndSize(value->data, (Py_ssize_t)value->length);
	}
}

static PyObject *value_of(struct event_object *self, const struct tcmd_field *field)
{
	struct tcmd_value value, element;

	if (!tcmd_field_read(field, self->data, self->size, &value))
		return Py_NewRef(Py_None);
	if (value.type <= TCMD_TYPE_BYTES)
		return scalar_of(&value);

	cleanup_object PyObject *list = PyList_New((Py_ssize_t)value.length);

	for (size_t i = 0; list && i < value.length; i++) {
		tcmd_field_read_element(field, self->data, self->size, i, &element);

		PyObject *item = scalar_of(&element);

		if (!item || PyList_SetItem(list, (Py_ssize_t)i, item))
			return NULL;
	}
	return take_ptr(list);
}

/* A dict, or None if the record has no arguments that can be named. */
static PyObject *get_arguments(PyObject *object, void *unused)
{
	struct event_object *self = (struct event_object *)object;
	struct tcmd_argument arguments[TCMD_MAX_ARGUMENTS];
	int count = self->event ?
			    tcmd_event_arguments(self->event, self->data, self->size, arguments) :
			    -1;

	if (count < 0)
		return Py_NewRef(Py_None);

	cleanup_object PyObject *named = PyDict_New();

	for (int i = 0; named && i < count; i++) {
		cleanup_object PyObject *name =
			text_of(arguments[i].name, strlen(arguments[i].name));
		cleanup_object PyObject *value = scalar_of(&arguments[i].value);

		if (!name || !value || PyDict_SetItem(named, name, value))
			return NULL;
	}
	return take_ptr(named);
}

static const struct tcmd_field *field_named(struct event_object *self, const char *name)
{
	return self->event ? tcmd_event_find_field(self->event, name) : NULL;
}

/* NULL for an absent field, and with an exception for a key that is not a str. */
static const struct tcmd_field *field_of(struct event_object *self, PyObject *key)
{
	const char *name = PyUnicode_AsUTF8AndSize(key, NULL);

	if (!name && PyErr_ExceptionMatches(PyExc_TypeError)) {
		PyErr_Clear();
		PyErr_Format(PyExc_TypeError, "a field is named by a str, not %R", key);
	}
	return name ? field_named(self, name) : NULL;
}

static PyObject *none_unless_raised(void)
{
	return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *event_subscript(struct event_object *self, PyObject *key)
{
	const struct tcmd_field *field = field_of(self, key);

	if (field)
		return value_of(self, field);
	if (!PyErr_Occurred())
		PyErr_SetObject(PyExc_KeyError, key);
	return NULL;
}

static int event_contains(struct event_object *self, PyObject *key)
{
	return field_of(self, key) ? 1 : PyErr_Occurred() ? -1 : 0;
}

static PyObject *event_get(PyObject *object, PyObject *args)
{
	struct event_object *self = (struct event_object *)object;
	PyObject *fallback = Py_None;
	const char *name;

	if (!PyArg_ParseTuple(args, "s|O", &name, &fallback))
		return NULL;

	const struct tcmd_field *field = field_named(self, name);

	return field ? value_of(self, field) : Py_NewRef(fallback);
}

static PyObject *event_num_field(PyObject *object, PyObject *key)
{
	struct event_object *self = (struct event_object *)object;
	const struct tcmd_field *field = field_of(self, key);

	if (!field)
		return none_unless_raised();
	if (tcmd_field_type(field) > TCMD_TYPE_UNSIGNED)
		return raise_field_error("is not a number", tcmd_field_name(field));
	return value_of(self, field);
}

static PyObject *event_str_field(PyObject *object, PyObject *key)
{
	struct event_object *self = (struct event_object *)object;
	const struct tcmd_field *field = field_of(self, key);
	struct tcmd_value value;

	if (!field)
		return none_unless_raised();
	tcmd_field_read(field, self->data, self->size, &value);
	if (value.type == TCMD_TYPE_STRING || value.type == TCMD_TYPE_BYTES)
		return text_of(value.data, strnlen(value.data, value.length));

	cleanup_object PyObject *other = value_of(self, field);

	return other ? PyObject_Str(other) : NULL;
}

static PyObject *event_stack_field(PyObject *object, PyObject *args)
{
	struct event_object *self = (struct event_object *)object;
	const struct tcmd_field *field;
	int long_size;

	/* Upstream's callers pass the word size, which the format tells us. */
	if (!PyArg_ParseTuple(args, "|i", &long_size))
		return NULL;
	for (size_t i = 0; self->event && (field = tcmd_event_field(self->event, i)); i++) {
		if (tcmd_field_type(field) == TCMD_TYPE_STACK)
			return value_of(self, field);
	}
	return raise_field_error("is absent: this event holds no stack", "caller");
}

static PyObject *get_fields(PyObject *object, void *unused)
{
	struct event_object *self = (struct event_object *)object;
	cleanup_object PyObject *fields = PyDict_New();
	const struct tcmd_field *field;

	for (size_t i = 0; fields && self->event && (field = tcmd_event_field(self->event, i));
	     i++) {
		if (tcmd_field_is_common(field))
			continue;

		cleanup_object PyObject *value = value_of(self, field);

		if (!value || PyDict_SetItemString(fields, tcmd_field_name(field), value))
			return NULL;
	}
	return take_ptr(fields);
}

static PyObject *get_keys(PyObject *object, void *common)
{
	struct event_object *self = (struct event_object *)object;
	cleanup_object PyObject *keys = PyList_New(0);
	const struct tcmd_field *field;

	for (size_t i = 0; keys && self->event && (field = tcmd_event_field(self->event, i)); i++) {
		if (tcmd_field_is_common(field) != (common != NULL))
			continue;

		cleanup_object PyObject *key = PyUnicode_FromString(tcmd_field_name(field));

		if (!key || PyList_Append(keys, key))
			return NULL;
	}
	return take_ptr(keys);
}

static PyObject *string_of(const char *text)
{
	return text_of(text, strlen(text));
}

/* Nearly every loop compares this, so the strings are kept. */
static PyObject *get_name(PyObject *object, void *unused)
{
	struct event_object *self = (struct event_object *)object;
	__typeof__(self->reader->names[0]) *slot =
		&self->reader->names[self->type % NAME_CACHE_SLOTS];

	if (!self->event)
		return PyUnicode_FromFormat("unknown_%u", self->type);
	if (slot->event != self->event) {
		PyObject *name = string_of(tcmd_event_name(self->event));

		if (!name)
			return NULL;
		PyUnicode_InternInPlace(&name);
		Py_XDECREF(slot->name);
		slot->event = self->event;
		slot->name = name;
	}
	return Py_NewRef(slot->name);
}

static PyObject *get_system(PyObject *object, void *unused)
{
	struct event_object *self = (struct event_object *)object;

	return string_of(self->event ? tcmd_event_system(self->event) : "");
}

static PyObject *get_comm(PyObject *object, void *unused)
{
	struct event_object *self = (struct event_object *)object;

	return string_of(self->data + self->size);
}

static PyObject *get_buffer(PyObject *object, void *unused)
{
	return string_of(tcmd_buffer_name(((struct event_object *)object)->buffer));
}

static PyObject *get_lost(PyObject *object, void *unused)
{
	int64_t lost = ((struct event_object *)object)->lost;

	return lost == TCMD_LOST_UNKNOWN ? Py_NewRef(Py_None) : PyLong_FromLongLong(lost);
}

static PyObject *get_offset(PyObject *object, void *unused)
{
	uint64_t offset = ((struct event_object *)object)->offset;

	return offset ? PyLong_FromUnsignedLongLong(offset) : Py_NewRef(Py_None);
}

static struct tcmd_identity identity_of(PyObject *object)
{
	struct event_object *self = (struct event_object *)object;
	struct tcmd_identity identity;

	tcmd_buffer_identity(self->buffer, self->pid, self->raw_ts, &identity);
	return identity;
}

static PyObject *pid_or_none(int32_t pid)
{
	return pid ? PyLong_FromLong(pid) : Py_NewRef(Py_None);
}

static PyObject *get_tgid(PyObject *object, void *unused)
{
	return pid_or_none(identity_of(object).tgid);
}

static PyObject *get_ppid(PyObject *object, void *unused)
{
	return pid_or_none(identity_of(object).ppid);
}

static PyObject *get_ns_pid(PyObject *object, void *unused)
{
	return pid_or_none(identity_of(object).ns_pid);
}

static PyObject *get_cgroup(PyObject *object, void *unused)
{
	const char *path = identity_of(object).cgroup;

	return path ? string_of(path) : Py_NewRef(Py_None);
}

static PyObject *get_data(PyObject *object, void *unused)
{
	struct event_object *self = (struct event_object *)object;

	return PyBytes_FromStringAndSize(self->data, self->size);
}

static PyObject *get_printed(PyObject *object, void *only_message)
{
	struct event_object *self = (struct event_object *)object;
	struct tcmd_printer **printer = &self->reader->printer;
	const struct tcmd_record record = { .ts = self->ts,
					    .data = self->data,
					    .event = self->event,
					    .size = self->size,
					    .cpu = self->cpu };
	struct tcmd_error *err = *printer ? NULL : tcmd_printer_create(printer);
	const char *text = NULL;

	if (!err)
		err = only_message ? tcmd_printer_message(*printer, &record, &text) :
				     tcmd_printer_body(*printer, &record, &text);
	if (err)
		return raise_error(err);
	return text ? string_of(text) : Py_NewRef(Py_None);
}

static PyObject *event_repr(PyObject *object)
{
	struct event_object *self = (struct event_object *)object;
	cleanup_object PyObject *name = get_name(object, NULL);
	cleanup_object PyObject *fields = name ? get_fields(object, NULL) : NULL;

	if (!fields)
		return NULL;

	cleanup_object PyObject *shown =
		PyUnicode_FromFormat("<%U ts=%llu cpu=%u %s-%d %R>", name, self->ts, self->cpu,
				     self->data + self->size, self->pid, fields);
	const char *text = shown ? PyUnicode_AsUTF8AndSize(shown, NULL) : NULL;
	cleanup_free char *escaped = controls_dup(text, false);

	if (!text)
		return NULL;
	return escaped ? PyUnicode_FromString(escaped) : PyErr_NoMemory();
}

static PyMemberDef event_members[] = {
	{ "ts", T_ULONGLONG, offsetof(struct event_object, ts), READONLY, "The time, in ns." },
	{ "cpu", T_UINT, offsetof(struct event_object, cpu), READONLY },
	{ "pid", T_INT, offsetof(struct event_object, pid), READONLY },
	{ "type", T_UINT, offsetof(struct event_object, type), READONLY, "The event's id." },
	{},
};

static PyGetSetDef event_properties[] = {
	{ "name", get_name },
	{ "system", get_system },
	{ "comm", get_comm, NULL, "The name of the running task." },
	{ "tgid", get_tgid, NULL, "The task's process; None if unknown, as are the next three." },
	{ "ppid", get_ppid, NULL, "That process's parent." },
	{ "ns_pid", get_ns_pid, NULL, "The task's pid in its own pid namespace." },
	{ "cgroup", get_cgroup, NULL, "The path of the task's cgroup." },
	{ "buffer", get_buffer, NULL, "The instance's name; empty for the top buffer." },
	{ "lost", get_lost, NULL, "Events lost on this CPU just before; None if not counted." },
	{ "offset", get_offset, NULL,
	  "The key for read_event_at(), if a read_*() call gave this." },
	{ "text", get_printed, NULL, "What a report prints after the event's name." },
	{ "message", get_printed, NULL, "The text of a marker or trace_printk; else None.",
	  "only" },
	{ "arguments", get_arguments, NULL,
	  "A dict of a kernel function's arguments, if recorded; else None." },
	{ "data", get_data, NULL, "The raw payload." },
	{ "fields", get_fields, NULL, "A dict of the event's own fields." },
	{ "keys", get_keys, NULL, "The names of the event's own fields." },
	{ "common_keys", get_keys, NULL, "The names of the fields that all events have.",
	  "common" },
	{},
};

static PyMethodDef event_methods[] = {
	{ "get", event_get, METH_VARARGS,
	  "A field's value, or the default if there is no such field." },
	{ "num_field", event_num_field, METH_O, "A field as an int, or None if it is absent." },
	{ "str_field", event_str_field, METH_O, "A field as a str, or None if it is absent." },
	{ "stack_field", event_stack_field, METH_VARARGS, "The addresses of a stack event." },
	{},
};

PyType_Spec event_spec = {
	.name = "tracecmd.Event",
	.basicsize = sizeof(struct event_object),
	.flags = SEALED_TYPE,
	.slots = (PyType_Slot[]){ { Py_tp_doc, "One record. event[NAME] is a field's value." },
				  { Py_tp_dealloc, event_dealloc },
				  { Py_tp_repr, event_repr },
				  { Py_tp_members, event_members },
				  { Py_tp_getset, event_properties },
				  { Py_tp_methods, event_methods },
				  { Py_mp_subscript, event_subscript },
				  { Py_sq_contains, event_contains },
				  {} },
};
