/* The entry points of one variant of the kernels. Every handle and workspace starts with those that made it, so the
 * library needs no global to remember its choice, and serves handles that a Python process made too. */
#ifndef PRIORBOX_FUNCTIONS_H
#define PRIORBOX_FUNCTIONS_H

#include "priorbox/priorbox.h"

typedef struct priorbox_functions {
    int lanes;
    priorbox_status (*create)(const struct priorbox_functions *, const priorbox_description *, size_t, size_t,
                              priorbox_handle **);
    void (*release)(priorbox_handle *);
    priorbox_status (*describe)(const priorbox_handle *, priorbox_info *);
    priorbox_status (*get_settings)(const priorbox_handle *, priorbox_detect_settings *, priorbox_match_settings *);
    priorbox_status (*generate)(const priorbox_handle *, float *, size_t);
    priorbox_status (*create_workspace)(const struct priorbox_functions *, priorbox_workspace **);
    void (*release_workspace)(priorbox_workspace *);
    priorbox_status (*detect)(const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *,
                              const priorbox_detect_settings *, priorbox_results *);
    priorbox_status (*decode)(const priorbox_handle *, priorbox_workspace *, const priorbox_outputs *, float *, float *,
                              size_t, size_t);
    priorbox_status (*nms)(priorbox_workspace *, const float *, const float *, const int64_t *, size_t,
                           const priorbox_detect_settings *, priorbox_results *);
    priorbox_status (*encode)(const priorbox_handle *, const priorbox_truth *, const priorbox_match_settings *,
                              priorbox_rows *);
} priorbox_functions;

#endif
