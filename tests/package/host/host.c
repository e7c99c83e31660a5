/* A C program that uses an installed tickpool. */
#include "checks.h"

int main(void) {
    return timer_fires() && allocators_are_the_hosts() ? 0 : 1;
}
