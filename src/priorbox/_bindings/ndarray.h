/* The first fields of a NumPy array, which every compiled extension reads in place and so cannot move. Asking for a
 * buffer would take longer than some whole kernels. arrays.pxi checks them against NumPy on import. */
typedef struct {
    PyObject base;
    char *data;
    int axes;
    Py_ssize_t *shape, *strides;
    PyObject *owner, *dtype;
    int flags;
} ArrayFields;

enum { C_ORDER = 0x1, ALIGNED = 0x100, WRITABLE = 0x400 };
