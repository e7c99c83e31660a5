/* USDT probes of the provider `tickpool`, on Linux with SystemTap's <sys/sdt.h>. The BSDs' header
 * of that name is another. A probe is one no-op instruction until a tracer attaches.
 * docs/debugging.md lists the probes. */
#ifndef PLATFORM_PROBES_H
#define PLATFORM_PROBES_H

#include "platform/compiler.h"

#if defined(__linux__) && __has_include(<sys/sdt.h>) && __has_attribute(retain)
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier) */
#define SDT_USE_VARIADIC
#include <sys/sdt.h>
#if defined(__clang__) /* That header's macros are not pedantic C. */
#pragma clang diagnostic ignored "-Wgnu-zero-variadic-macro-arguments"
#endif

/* Each probe has an ELF note, which points to its code, to the symbol _.stapsdt.base and to its
 * semaphore. The gold linker fails if --gc-sections drops any of the three. So the assembly below
 * also points to them from a section that is never dropped. */
#define PROBE(name, ...)                                                                           \
    do {                                                                                           \
        STAP_PROBEV(tickpool, name, __VA_ARGS__);                                                  \
        __asm__ volatile("1: .pushsection .rodata.probes, \"aR\"\n.balign 4\n"                     \
                         ".long 1b - ., _.stapsdt.base - ., tickpool_" #name "_semaphore - .\n"    \
                         ".popsection");                                                           \
    } while (0)

/* A probe's semaphore is a counter that a tracer raises while it is attached. The semaphores are
 * not static, since the assembly refers to them by name and link-time optimisation may rename a
 * static variable. */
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
