/* Hands the generated parser to py-tree-sitter, as fuselens.frontend.pseudocode._grammar. */
#include <Python.h>

const struct TSLanguage *tree_sitter_pseudocode(void);

static PyObject *language(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    return PyCapsule_New((void *)tree_sitter_pseudocode(), "tree_sitter.Language", NULL);
}

static PyMethodDef methods[] = {
    {"language", language, METH_NOARGS, "The grammar, for tree_sitter.Language."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef module = {.m_base = PyModuleDef_HEAD_INIT, .m_name = "_grammar", .m_methods = methods};

PyMODINIT_FUNC PyInit__grammar(void) { return PyModuleDef_Init(&module); }
