/* libpriorbox's public functions. Each passes the call on to the variant of the kernels that this CPU runs. */
#if defined(__GNUC__) && !defined(_WIN32)
#define PRIORBOX_API __attribute__((visibility("default")))
#endif

#include "common/cpu.h"
#include "library/functions.h"

typedef void filler(priorbox_variant *, void *);
filler priorbox_fill_0, priorbox_fill_1, priorbox_fill_2;

/* The variant that made a handle or a workspace. For NULL, the one for this CPU. */
static priorbox_variant of(const void *made) {
    priorbox_variant variant;
    if (made) return *(const priorbox_variant *)made;
#if defined(CPU_IS_X86) && !defined(PRIORBOX_BASELINE_ONLY)
    filler *const by_level[] = {priorbox_fill_0, priorbox_fill_1, priorbox_fill_2};
    by_level[cpu_level()](&variant, NULL);
#else
    priorbox_fill_0(&variant, NULL);
#endif
    return variant;
}

#include "forwarders.h"
