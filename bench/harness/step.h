/* A benchmark program runs the steps that its command line names, and prints their raw readings,
 * one record a line: "STEP.FIELD INTEGER...". Times are in nanoseconds and sizes in bytes.
 * The driver turns the records into figures. */
#ifndef BENCH_STEP_H
#define BENCH_STEP_H

#include <stddef.h>
#include <stdint.h>

struct run {
    const char *name; /* As on the command line, such as "churn/8". */
    int threads;      /* The number after the slash, or 1. */
    size_t timers;    /* The size of a standing population or of a storm. */
    int64_t phase;    /* The length of a timed phase. */
    int64_t resident_at_start;
};

struct step {
    const char *name;
    void (*perform)(const struct run *run);
};

/* Each program defines these. The table ends with a null name. */
extern const struct step steps[];
void steps_prepare(const char *variant);

void record_list(const struct run *run, const char *field, const int64_t *values, size_t count);

#define RECORD(run, field, ...)                                                                    \
    record_list(run, field, (const int64_t[]){__VA_ARGS__},                                        \
                sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

/* The process's resident memory, without the pages of mapped files such as its code. */
int64_t resident_bytes(void);

#endif
