/* Values that are compiled into callers but belong to no named type, so abidiff cannot see them. */
#include <tickpool.h>

_Static_assert(TICK_NO_WORKERS + 1 == 0, "a changed value breaks compiled callers");
_Static_assert(TICK_NEVER == 0x7fffffffffffffff, "a changed value breaks compiled callers");

#define FLAG_IS_BIT(flag, bit) _Static_assert((flag) == 1 << (bit), #flag " has moved")

FLAG_IS_BIT(TICK_ABSOLUTE, 0);
FLAG_IS_BIT(TICK_REUSABLE, 1);
FLAG_IS_BIT(TICK_DISARMED, 2);
FLAG_IS_BIT(TICK_FIXED_DELAY, 3);
FLAG_IS_BIT(TICK_CATCH_UP, 4);
FLAG_IS_BIT(TICK_DIRECT, 5);
FLAG_IS_BIT(TICK_IF_PENDING, 8);
FLAG_IS_BIT(TICK_IF_EARLIER, 9);
FLAG_IS_BIT(TICK_IF_LATER, 10);
FLAG_IS_BIT(TICK_URGENT, 11);
FLAG_IS_BIT(TICK_GROUP, 12);
FLAG_IS_BIT(TICK_POSTED, 13);
FLAG_IS_BIT(TICK_WALL_CLOCK, 14);
