/* Lets Criterion start under ThreadSanitizer.
 *
 * Criterion's sandbox maps its arena at 0x200000000000 + (rand_r() << 24), which is mostly outside
 * the addresses that ThreadSanitizer leaves to the program. This rand_r keeps it inside them, so
 * tests must take their random numbers from elsewhere. */
#include <stdlib.h>

enum {
    FIRST_USABLE_SLOT = 0x350000,
    USABLE_SLOTS = 0x4000,
};

__attribute__((visibility("default"))) int rand_r(unsigned *seed) {
    *seed += 1;
    return (int)(FIRST_USABLE_SLOT + *seed % USABLE_SLOTS);
}
