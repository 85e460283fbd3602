// priorbox.h for C++17, with the classes of priorbox/priorbox.hpp.
#ifndef PRIORBOX_HPP
#define PRIORBOX_HPP

#include "priorbox.h"
#include "priorbox/priorbox.hpp"

namespace priorbox {

// A Python exception is set, for the caller to print or pass on.
struct PythonError : std::runtime_error {
    PythonError() : std::runtime_error("priorbox: a Python exception is set") {}
};

// The handle of a PriorBox or a Postprocessor. Only this needs the GIL. Make workspaces for it as Workspace(handle).
inline Handle acquire(PyObject *model) {
    const priorbox_api *api = priorbox_import();
    priorbox_handle *handle = api ? api->acquire(model) : nullptr;
    if (!handle) throw PythonError();
    return Handle(handle, api->call);
}

}  // namespace priorbox
#endif
