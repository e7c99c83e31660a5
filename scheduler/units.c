/* Checks the unit of a time that does not pass through an insert. */
#include "scheduler/units.h"

#include <stddef.h>

#define AS_ROW(low, high, name) {low, high, "again_ms looks like " name UNIT_ADVICE},

const char *units_check(int64_t again_ms) {
    static const struct {
        int64_t low, high;
        const char *message;
    } kinds[] = {WRONG_UNITS(AS_ROW)};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (again_ms >= kinds[i].low && again_ms <= kinds[i].high)
            return kinds[i].message;
    return NULL;
}
