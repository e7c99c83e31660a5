/* What every host program checks, however it was linked. Each function says why it failed. */
#ifndef CHECKS_H
#define CHECKS_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

bool timer_fires(void);
bool allocators_are_the_hosts(void);

#ifdef __cplusplus
}
#endif
#endif
