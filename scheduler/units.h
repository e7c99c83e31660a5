/* The usual ways to get due_ms wrong, told apart by its size. An insert and an answer refuse them.
 *
 * Left out are the values that people choose for "at once" and for "never": zero, negative ones,
 * 2^53, 2^62, 2^63 - 1, and the end of the year 9999. */
#ifndef SCHEDULER_UNITS_H
#define SCHEDULER_UNITS_H

#include <stdint.h>

/* clang-format off */

/* Applies KIND to the lowest value, the highest and the name of each. The first match counts. */
#define WRONG_UNITS(KIND)                                                                          \
    KIND(19700101, 29991231, "a date written as YYYYMMDD")                                         \
    KIND(946684800, 16725225600, "Unix seconds")                                                   \
    KIND(197001010000, 299912312359, "a date and time written as YYYYMMDDhhmm")                    \
    KIND(1, 946684799999, "a delay, or a time in another unit or on another clock")                \
    KIND(19700101000000, 29991231235959, "a date and time written as YYYYMMDDhhmmss")              \
    KIND(946684800000000, 8520163200000000, "Unix microseconds")                                   \
    KIND(19700101000000000, 29991231235959999, "a date and time written as YYYYMMDDhhmmssSSS")     \
    KIND(100000000000000000, 700000000000000000, "Windows or .NET ticks")                          \
    KIND(946684800000000000, 4260081600000000000, "Unix nanoseconds")

/* SQL for a value that is none of those: "at once", or in the years from 2000 to 2500. */
#define IS_USUAL(due_ms) "(" due_ms " BETWEEN 946684800000 AND 16725225600000 OR " due_ms " <= 0)"

#define UNIT_ADVICE ": give Unix milliseconds, or 0 for at once"

/* clang-format on */

/* Returns what is wrong with an answer's again_ms, or null. */
const char *units_check(int64_t again_ms);

#endif
