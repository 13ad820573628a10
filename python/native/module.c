// SPDX-License-Identifier: MIT
/* The module itself: its functions and types. */
#include "native.h"

static PyMethodDef functions[] = {
	{ "open", native_open, METH_VARARGS },
	{ "parse_time", native_parse_time, METH_VARARGS },
	{ "check_window", native_check_window, METH_VARARGS },
	{ "analyses", native_analyses, METH_NOARGS },
	{ "analyze", native_analyze, METH_VARARGS },
	{ "diff", native_diff, METH_VARARGS },
	{ "stream_schema", native_stream_schema, METH_O },
	{ "record", native_record, METH_VARARGS },
	{ "split", native_split, METH_VARARGS },
	{ "merge", native_merge, METH_VARARGS },
	{ "redact", native_redact, METH_VARARGS },
	{ "index", native_index, METH_VARARGS },
	{ "create_file", native_create_file, METH_VARARGS },
	{ "create_folder", native_create_folder, METH_VARARGS },
	{},
};

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "tracecmd._native",
	.m_size = -1,
	.m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	static PyType_Spec *const specs[NATIVE_TYPES] = {
		[READER] = &reader_spec,     [EVENT] = &event_spec,   [CURSOR] = &cursor_spec,
		[SCAN] = &scan_spec,	     [BATCH] = &batch_spec,   [UPSTREAM] = &upstream_spec,
		[RECORDER] = &recorder_spec, [RESULT] = &result_spec,
	};
	cleanup_object PyObject *module = PyModule_Create(&definition);

	if (!module || PyModule_AddStringConstant(module, "version", tcmd_version()))
		return NULL;
	for (int i = 0; i < NATIVE_TYPES; i++) {
		native_types[i] = (PyTypeObject *)PyType_FromSpec(specs[i]);
		if (!native_types[i] || PyModule_AddType(module, native_types[i]))
			return NULL;
	}
	return take_ptr(module);
}
