"""An extension that is built with a later Python's headers runs on an earlier Python."""

import sys
from pathlib import Path

from harness.clients import compile_c, pkg_config
from harness.paths import ROOT
from harness.process import run

# What the headers of 3.12 and 3.13 change, over those that are installed.
LATER_HEADER = """
#undef PY_SSIZE_T_CLEAN
#include_next <Python.h>
#undef Py_RETURN_NONE
#define Py_RETURN_NONE return Py_None
"""
EXTENSION = """
#include "native.h"

static PyObject *take(PyObject *module, PyObject *args)
{
    const char *text;
    Py_ssize_t length;

    if (!PyArg_ParseTuple(args, "z#", &text, &length))
        return NULL;
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = { { "take", take, METH_VARARGS }, {} };
static PyModuleDef module = { PyModuleDef_HEAD_INIT, "later", .m_methods = methods };

PyMODINIT_FUNC PyInit_later(void)
{
    return PyModule_Create(&module);
}
"""


def test_none_keeps_its_references_and_lengths_are_parsed(tmp_path):
    Path("Python.h").write_text(LATER_HEADER)
    Path("later.c").write_text(EXTENSION)
    folders = tmp_path, ROOT / "python/native", ROOT / "lib/tracecmd", ROOT / "lib/tracecmd/include"
    flags = [f"-I{folder}" for folder in folders] + pkg_config("python3")
    compile_c("later.c", "later.abi3.so", "-shared", "-fPIC", *flags)
    run(sys.executable, "-c", "import later\nfor _ in range(10**6): later.take('text')")
