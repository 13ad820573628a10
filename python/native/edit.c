// SPDX-License-Identifier: MIT
/* The calls that write files. */
#include "native.h"

#include <tracereel/edit.h>
#include <tracereel/file.h>

#define cleanup_notices __attribute__((cleanup(notices_deinit)))

static struct tcmd_output_opts output_opts(struct notices *notices)
{
	notices_init(notices);
	return (struct tcmd_output_opts){ sizeof(struct tcmd_output_opts), &notices->observer };
}

PyObject *native_split(PyObject *module, PyObject *args)
{
	cleanup_notices struct notices notices;
	const struct tcmd_output_opts storage = output_opts(&notices);
	struct tcmd_split_opts opts = { .size = sizeof(opts), .output = &storage };
	cleanup_free const char **buffers = NULL;
	cleanup_choice struct choice rules = {};
	const char *input, *output;
	size_t pieces;

	if (!PyArg_ParseTuple(args, "yyO&zzzO&O&O&", &input, &output, choice_convert, &rules,
			      &opts.from, &opts.to, &opts.cpus, strings_convert, &buffers,
			      u64_convert, &opts.max_ns, u64_convert, &opts.max_events))
		return NULL;
	opts.filter = rules.filter;
	opts.buffers = buffers;
	opts.repeat = opts.max_ns || opts.max_events;
	if (!notices_deliver(&notices, WITHOUT_GIL(tcmd_split(input, output, &opts, &pieces))))
		return NULL;
	return PyLong_FromSize_t(pieces);
}

static size_t count_strings(const char **strings)
{
	size_t count = 0;

	while (strings && strings[count])
		count++;
	return count;
}

PyObject *native_merge(PyObject *module, PyObject *args)
{
	cleanup_notices struct notices notices;
	const struct tcmd_output_opts storage = output_opts(&notices);
	cleanup_free const char **inputs = NULL;
	cleanup_free const char **names = NULL;
	const char *output, *packed_offsets;
	Py_ssize_t offset_bytes;
	int align;

	if (!PyArg_ParseTuple(args, "O&yiz#O&", strings_convert, &inputs, &output, &align,
			      &packed_offsets, &offset_bytes, strings_convert, &names))
		return NULL;

	size_t count = count_strings(inputs);
	cleanup_free int64_t *offsets = calloc(count + 1, sizeof(*offsets));

	if (!offsets)
		return PyErr_NoMemory();
	if ((packed_offsets && (size_t)offset_bytes != count * sizeof(*offsets)) ||
	    (names && count_strings(names) != count))
		return raise_error(tcmd_error_create(
			TCMD_ERROR_INVALID, "names and offsets need one item for each input"));

	const struct tcmd_merge_opts opts = {
		.size = sizeof(opts),
		.output = &storage,
		.align = (enum tcmd_align)align,
		.offsets_ns = packed_offsets ?
				      memcpy(offsets, packed_offsets, (size_t)offset_bytes) :
				      NULL,
		.names = names,
	};

	if (!notices_deliver(&notices, WITHOUT_GIL(tcmd_merge(inputs, count, output, &opts))))
		return NULL;
	Py_RETURN_NONE;
}

PyObject *native_redact(PyObject *module, PyObject *args)
{
	cleanup_notices struct notices notices;
	const struct tcmd_output_opts storage = output_opts(&notices);
	cleanup_free const char **keep = NULL;
	const char *input, *output;

	if (!PyArg_ParseTuple(args, "yyO&", &input, &output, strings_convert, &keep))
		return NULL;

	const struct tcmd_redact_opts opts = { sizeof(opts), &storage, keep };

	if (!notices_deliver(&notices, WITHOUT_GIL(tcmd_redact(input, output, &opts))))
		return NULL;
	Py_RETURN_NONE;
}

PyObject *native_index(PyObject *module, PyObject *args)
{
	cleanup_notices struct notices notices;
	const char *path;

	notices_init(&notices);
	if (!PyArg_ParseTuple(args, "y", &path) ||
	    !notices_deliver(&notices, WITHOUT_GIL(tcmd_index(path, &notices.observer))))
		return NULL;
	Py_RETURN_NONE;
}

static struct tcmd_error *create_empty(const char *path, const struct tcmd_file_opts *opts)
{
	struct tcmd_file *file = NULL;
	struct tcmd_error *err = tcmd_file_create(path, opts, &file) ?: tcmd_file_commit(file);

	tcmd_file_close(file);
	return err;
}

PyObject *native_create_file(PyObject *module, PyObject *args)
{
	cleanup_notices struct notices notices;
	cleanup_free const char **inputs = NULL;
	const char *path;

	notices_init(&notices);
	if (!PyArg_ParseTuple(args, "yO&", &path, strings_convert, &inputs))
		return NULL;

	const struct tcmd_file_opts opts = { sizeof(opts), &notices.observer, inputs,
					     count_strings(inputs) };

	return notices_deliver(&notices, WITHOUT_GIL(create_empty(path, &opts))) ?
		       Py_NewRef(Py_None) :
		       NULL;
}

PyObject *native_create_folder(PyObject *module, PyObject *args)
{
	const char *path;

	if (!PyArg_ParseTuple(args, "y", &path))
		return NULL;

	struct tcmd_error *err = WITHOUT_GIL(tcmd_folder_create(path));

	return err ? raise_error(err) : Py_NewRef(Py_None);
}
