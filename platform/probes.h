/* USDT probes of the provider `tickpool`, where the system has <sys/sdt.h>. A probe is one no-op
 * instruction until a tracer attaches. docs/debugging.md lists them. */
#ifndef PLATFORM_PROBES_H
#define PLATFORM_PROBES_H

#include "platform/compiler.h"

#if defined(__ELF__) && __has_include(<sys/sdt.h>) && __has_attribute(retain)
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier) */
#define SDT_USE_VARIADIC
#include <sys/sdt.h>
#if defined(__clang__) /* That header's macros are not pedantic C. */
#pragma clang diagnostic ignored "-Wgnu-zero-variadic-macro-arguments"
#endif

/* The gold linker fails if --gc-sections drops anything that a probe's note points to. So a section
 * that is never dropped points there too: to the code, the base and the semaphore. */
#define PROBE(name, ...)                                                                           \
    do {                                                                                           \
        STAP_PROBEV(tickpool, name, __VA_ARGS__);                                                  \
        __asm__ volatile("1: .pushsection .rodata.probes, \"aR\"\n.balign 4\n"                     \
                         ".long 1b - ., _.stapsdt.base - ., tickpool_" #name "_semaphore - .\n"    \
                         ".popsection");                                                           \
    } while (0)

/* A tracer raises a probe's semaphore while it is attached. The probe's assembly names it, and
 * link-time optimisation may rename or move what is static. */
#define PROBE_IS_ON(name) UNLIKELY(tickpool_##name##_semaphore != 0)
#define SEMAPHORE __attribute__((visibility("hidden"), weak, used, section(".probes")))
SEMAPHORE volatile uint16_t tickpool_arm_semaphore;
SEMAPHORE volatile uint16_t tickpool_cancel_semaphore;
SEMAPHORE volatile uint16_t tickpool_fire_semaphore;
SEMAPHORE volatile uint16_t tickpool_done_semaphore;
#else
#define PROBE(name, ...) (void)sizeof((uint64_t[]){__VA_ARGS__})
#define PROBE_IS_ON(name) 0
#endif

#endif
