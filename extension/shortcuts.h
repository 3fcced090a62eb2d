/* Faster forms of what Cython's C code does most: reading and writing an attribute,
 * calling a method, and asking for a length or a truth value. setup.py puts them in
 * place of Cython's own.
 *
 * Each one handles a common case as CPython's specializing interpreter does, and leaves
 * every other case, errors included, to CPython's general function. So the classes stay
 * ordinary Python classes, and compiled code means what its source means.
 */

#include <structmember.h>

/* What one place in the code found when it last looked a name up in a class.
 *
 * CPython gives each class a version tag, which it never uses twice, and which it clears
 * when the class or one of its bases changes. While the tag is the same, so is the answer.
 */
typedef struct {
    uint64_t key;       /* The tag plus one, so that a fresh site matches no class. */
    uint64_t refused;   /* The same, for the last class in which nothing could be noted. */
    Py_ssize_t offset;  /* Where a member of `__slots__` lies in an instance. */
    PyObject *method;   /* Borrowed from the class. */
} Site;

#define KEY_OF(type) ((uint64_t)(type)->tp_version_tag + 1)
#define KNOWS(site, object) likely((site)->key == KEY_OF(Py_TYPE(object)))
#define SLOT(site, object) (*(PyObject **)((char *)(object) + (site)->offset))

#if defined(__GNUC__)
#define OUT_OF_LINE static __attribute__((noinline, unused))
#define IN_LINE static inline __attribute__((always_inline))
#else
#define OUT_OF_LINE static
#define IN_LINE static inline
#endif

/* What `name` is in a class that has a tag and the usual `__getattribute__`, or NULL. */
OUT_OF_LINE PyObject *find_in_class(PyTypeObject *type, PyObject *name) {
    PyObject *found;
    if (type->tp_getattro != PyObject_GenericGetAttr) return NULL;
    found = _PyType_Lookup(type, name);
#if PY_VERSION_HEX < 0x030D0000
    if (!PyType_HasFeature(type, Py_TPFLAGS_VALID_VERSION_TAG)) return NULL;
#endif
    return type->tp_version_tag ? found : NULL;
}

/* Note where `name` lies in the instances of `type`, if it is one of their `__slots__`. */
static inline void learn_slot(Site *site, PyTypeObject *type, PyObject *name) {
    PyObject *found;
    PyMemberDef *member;
    if (type->tp_version_tag && site->refused == KEY_OF(type)) return;
    found = find_in_class(type, name);
    site->refused = KEY_OF(type);
    if (!found || !Py_IS_TYPE(found, &PyMemberDescr_Type)) return;
    member = ((PyMemberDescrObject *)found)->d_member;
    if (member->type != T_OBJECT_EX || member->flags) return;
    if (!PyType_IsSubtype(type, PyDescr_TYPE(found))) return;
    site->key = KEY_OF(type);
    site->refused = 0;
    site->offset = member->offset;
}

OUT_OF_LINE PyObject *get_slowly(Site *site, PyObject *object, PyObject *name) {
    learn_slot(site, Py_TYPE(object), name);
    return PyObject_GetAttr(object, name);
}

IN_LINE PyObject *get_attribute(Site *site, PyObject *object, PyObject *name) {
    if (KNOWS(site, object) && likely(SLOT(site, object)))
        return Py_NewRef(SLOT(site, object));
    return get_slowly(site, object, name);
}

OUT_OF_LINE int set_slowly(Site *site, PyObject *object, PyObject *name, PyObject *value) {
    if (Py_TYPE(object)->tp_setattro == PyObject_GenericSetAttr)
        learn_slot(site, Py_TYPE(object), name);
    return PyObject_SetAttr(object, name, value);
}

IN_LINE int set_attribute(Site *site, PyObject *object, PyObject *name, PyObject *value) {
    if (KNOWS(site, object)) {
        PyObject *old = SLOT(site, object);
        SLOT(site, object) = Py_NewRef(value);
        Py_XDECREF(old);
        return 0;
    }
    return set_slowly(site, object, name, value);
}

/* The interpreter handles signals and lets other threads run as it goes, and compiled code
 * does not. So after every so many calls an empty Python function is called, which lets
 * Ctrl-C end a long loop. */
#define CALLS_BETWEEN_PAUSES 1024
#define PAUSE_FAILS() (unlikely(--calls_left < 0) && pause_fails())
static int calls_left = CALLS_BETWEEN_PAUSES;

OUT_OF_LINE int pause_fails(void) {
    static PyObject *nothing;
    PyObject *result;
    calls_left = CALLS_BETWEEN_PAUSES;
    if (!nothing) {
        PyObject *names = Py_BuildValue("{ss}", "__name__", "regraft.runtime.pause");
        if (!names) return 1;
        nothing = PyRun_String("lambda: None", Py_eval_input, names, names);
        Py_DECREF(names);
        if (!nothing) return 1;
    }
    result = PyObject_CallNoArgs(nothing);
    Py_XDECREF(result);
    return !result;
}

static inline int has_dict(PyTypeObject *type) {
    return type->tp_dictoffset || PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT);
}

/* Note the method `name` of `type`, and say whether that could be done. An instance with a
 * `__dict__` could hide its class's method, so such a class will not do. */
OUT_OF_LINE int learn_method(Site *site, PyTypeObject *type, PyObject *name) {
    PyObject *method = has_dict(type) ? NULL : find_in_class(type, name);
    if (!method || !PyType_HasFeature(Py_TYPE(method), Py_TPFLAGS_METHOD_DESCRIPTOR)) return 0;
    if (!PyVectorcall_Function(method)) return 0;
    site->key = KEY_OF(type);
    site->method = method;
    return 1;
}

IN_LINE PyObject *call_known(Site *site, PyObject *const *args, size_t count, PyObject *keywords) {
    PyObject *method = Py_NewRef(site->method), *result;
    char *function = (char *)method + Py_TYPE(method)->tp_vectorcall_offset;
    result = (*(vectorcallfunc *)function)(method, args, count, keywords);
    Py_DECREF(method);
    return result;
}

/* Call the method `name` of `args[0]`. */
OUT_OF_LINE PyObject *call_method(
    Site *site, PyObject *name, PyObject *const *args, size_t count, PyObject *keywords
) {
    if (PAUSE_FAILS()) return NULL;
    if (KNOWS(site, args[0]) || learn_method(site, Py_TYPE(args[0]), name))
        return call_known(site, args, PyVectorcall_NARGS(count), keywords);
    return PyObject_VectorcallMethod(name, args, count, keywords);
}

#define call_method_plainly(site, name, args, count) call_method(site, name, args, count, NULL)

/* Whether `object` is a class for which `object.__new__` does no more than allocate. */
static inline int is_plain_class(PyObject *object) {
    PyTypeObject *type = (PyTypeObject *)object;
    return PyType_CheckExact(object) && type->tp_new == PyBaseObject_Type.tp_new
        && !has_dict(type) && !PyType_HasFeature(type, Py_TPFLAGS_IS_ABSTRACT);
}

/* Call `function`. If that is `object.__new__`, no tuples are made for its argument. */
OUT_OF_LINE PyObject *call_function(PyObject *function, PyObject *const *args, size_t count) {
    if (PAUSE_FAILS()) return NULL;
    if (PyCFunction_CheckExact(function)
        && ((PyCFunctionObject *)function)->m_self == (PyObject *)&PyBaseObject_Type
        && PyVectorcall_NARGS(count) == 1 && is_plain_class(args[0])
        && !strcmp(((PyCFunctionObject *)function)->m_ml->ml_name, "__new__"))
        return ((PyTypeObject *)args[0])->tp_alloc((PyTypeObject *)args[0], 0);
    return __Pyx_PyObject_FastCall(function, args, count);
}

IN_LINE Py_ssize_t length_of(PyObject *object) {
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) return Py_SIZE(object);
    if (PyDict_CheckExact(object)) return PyDict_GET_SIZE(object);
    return PyObject_Length(object);
}

OUT_OF_LINE int is_object_true(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyTuple_Type || type == &PyList_Type) return Py_SIZE(object) != 0;
    if (type == &PyDict_Type) return PyDict_GET_SIZE(object) != 0;
    return object == Py_None ? 0 : PyObject_IsTrue(object);
}

IN_LINE int is_true(PyObject *object) {
    return object == Py_False ? 0 : object == Py_True ? 1 : is_object_true(object);
}
