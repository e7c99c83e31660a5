/* Checking what callers fill in. Each function returns 0 or -EINVAL. */
#ifndef TIMER_CONFIG_H
#define TIMER_CONFIG_H

#include <tickpool.h>

int config_check(const tick_config *config);
int spec_check(const tick_spec *spec);

/* Replaces the zeroes in a checked config whose meaning depends on the driver or the machine. */
void config_fill_defaults(tick_config *config, bool has_thread);

#endif
