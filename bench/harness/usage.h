/* What all the threads of the process use, except the one that calls these. */
#ifndef BENCH_USAGE_H
#define BENCH_USAGE_H

#include <stdbool.h>
#include <stdint.h>

struct usage {
    int64_t cpu;      /* In user space and in the kernel. */
    int64_t switches; /* Context switches, voluntary or not. */
    int64_t calls;    /* System calls, while they are being counted. */
};

/* The totals so far. */
struct usage usage_now(void);

struct usage usage_since(struct usage before);

/* Counts the system calls of the threads that exist now, which makes each call a little slower.
 * Returns false, with a warning, if the kernel does not let this process count them. */
bool calls_begin(void);
void calls_end(void);

#endif
