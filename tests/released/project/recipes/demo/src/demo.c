#include <Python.h>
#include <base.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "demo", NULL, -1};

PyMODINIT_FUNC PyInit_demo(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "answer", BASE + MORE);
    return module;
}
