/* bridge.c: a C extension for any CPython from 3.9, which calls back and spins without the GIL. */
#define Py_LIMITED_API 0x03090000
#include <Python.h>

#include "../spin.h"

FRAME static PyObject *bridge_call(PyObject *module, PyObject *function)
{
    (void)module;
    PyObject *result = PyObject_CallNoArgs(function);
    STAY();
    return result;
}

FRAME static PyObject *bridge_spin(PyObject *module, PyObject *unused)
{
    (void)unused;
    PyThreadState *state = PyEval_SaveThread();
    spin(20000000);
    PyEval_RestoreThread(state);
    Py_IncRef(module);
    return module;
}

static PyMethodDef methods[] = {
    {"call", bridge_call, METH_O, NULL},
    {"spin", bridge_spin, METH_NOARGS, NULL},
    {0},
};

PyMODINIT_FUNC PyInit_bridge(void)
{
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "bridge", .m_methods = methods};
    return PyModule_Create(&module);
}
