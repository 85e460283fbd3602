/* The entry points of one variant of the kernels. Every handle and workspace starts with those that made it, so the
 * library needs no global to remember its choice, and serves handles that a Python process made too. */
#ifndef PRIORBOX_FUNCTIONS_H
#define PRIORBOX_FUNCTIONS_H

#include "priorbox/priorbox.h"

typedef struct {
    priorbox_functions call;
    priorbox_status (*create)(const priorbox_description *, size_t, size_t, priorbox_handle **);
    int lanes;
} priorbox_variant;

#endif
