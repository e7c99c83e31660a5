/* The processor's cycle counter, which is cheaper to read than a clock. Any thread may call. */
#ifndef PLATFORM_CYCLES_H
#define PLATFORM_CYCLES_H

#include <stdbool.h>
#include <stdint.h>

/* The most nanoseconds that one cycle lasts. A steady counter runs at about the processor's base
 * rate, and no such processor is as slow as 250 MHz. */
enum { CYCLE_NS_MOST = 4 };

/* Whether the system vouches that there is a counter with one rate, and one value on every core. */
bool cycles_are_steady(void);

/* Returns 0 on a processor whose counter the library does not use. */
static inline uint64_t cycles_read(void) {
#if defined(__x86_64__) || defined(__i386__)
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

#endif
