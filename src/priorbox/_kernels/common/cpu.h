/* Which variants of the kernels this CPU runs. It is probed from code that is built for the baseline. */
#if defined(_MSC_VER) && defined(_M_X64)
#include <intrin.h>
static void cpu_leaf(int leaf, unsigned registers[4]) { __cpuidex((int *)registers, leaf, 0); }
static unsigned cpu_saved_state(void) { return (unsigned)_xgetbv(0); }
#define CPU_IS_X86
#elif defined(__x86_64__)
static void cpu_leaf(int leaf, unsigned r[4]) {
    __asm__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(0));
}
static unsigned cpu_saved_state(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#define CPU_IS_X86
#endif

/* The `level` of _variants.py. A wider one needs the CPU's instructions (leaves 1 and 7), and an operating system that saves
 * the wide registers (OSXSAVE and XCR0). */
static int cpu_level(void) {
#ifdef CPU_IS_X86
    const unsigned osxsave_f16c = 1u << 27 | 1u << 29, avx2_bmi_bmi2 = 1u << 5 | 1u << 3 | 1u << 8;
    const unsigned avx512_f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    unsigned registers[4], saved;
    cpu_leaf(1, registers); /* Each leaf costs microseconds in a virtual machine. With XSAVE, there are 13 or more. */
    if ((registers[2] & osxsave_f16c) != osxsave_f16c) return 0;
    saved = cpu_saved_state();
    cpu_leaf(7, registers);
    if ((saved & 0x06) != 0x06 || (registers[1] & avx2_bmi_bmi2) != avx2_bmi_bmi2) return 0;
    return (saved & 0xE0) == 0xE0 && (registers[1] & avx512_f_dq_bw_vl) == avx512_f_dq_bw_vl ? 2 : 1;
#else
    return 0;
#endif
}
