/* The usual ways to get due_ms wrong, told apart by its size. */
#include "scheduler/units.h"

#include <inttypes.h>

#include "scheduler/support.h"

#define YEAR_2000_MS INT64_C(946684800000)
#define YEAR_2500_MS INT64_C(16725225600000)

/* The first that matches counts. Left out are the values that people choose for "at once" and for
 * "never": zero, negative ones, 2^53, 2^62, 2^63 - 1, and the end of the year 9999. */
static struct kind {
    const int64_t low, high;
    const char *const looks_like;
    bool has_warned;
} kinds[] = {
    {19700101, 29991231, "a date written as YYYYMMDD", false},
    {YEAR_2000_MS / MS_PER_S, YEAR_2500_MS / MS_PER_S, "Unix seconds", false},
    {197001010000, 299912312359, "a date and time written as YYYYMMDDhhmm", false},
    {1, YEAR_2000_MS - 1, "a delay, or a time in another unit or on another clock", false},
    {19700101000000, 29991231235959, "a date and time written as YYYYMMDDhhmmss", false},
    {YEAR_2000_MS * 1000, YEAR_2000_MS * 9000, "Unix microseconds", false},
    {19700101000000000, 29991231235959999, "a date and time written as YYYYMMDDhhmmssSSS", false},
    {100000000000000000, 700000000000000000, "Windows or .NET ticks", false},
    {YEAR_2000_MS * 1000000, YEAR_2000_MS * 4500000, "Unix nanoseconds", false},
};

enum { KINDS = sizeof kinds / sizeof *kinds };

void units_check(int64_t due_ms) {
    for (struct kind *kind = kinds; kind < kinds + KINDS; kind++) {
        if (due_ms < kind->low || due_ms > kind->high)
            continue;
        if (!kind->has_warned)
            warnx("due_ms %" PRId64 " looks like %s, but is read as Unix milliseconds, so such"
                  " tasks %s",
                  due_ms, kind->looks_like,
                  due_ms < YEAR_2000_MS ? "fire at once" : "will not fire for centuries");
        kind->has_warned = true;
        return;
    }
}

/* Takes one query if there is nothing that far ahead. */
enum outcome units_check_far(struct store *store) {
    int64_t due_ms = YEAR_2500_MS; /* The store has nothing from the last kind's start to here. */
    for (const struct kind *kind = kinds; kind < kinds + KINDS && due_ms; kind++) {
        if (kind->has_warned || kind->high < due_ms)
            continue;
        TRY(store_get(store, (struct query){.statement = SQL_FIRST_DUE, .number = kind->low},
                      &due_ms));
        units_check(due_ms);
    }
    return STORE_OK;
}
