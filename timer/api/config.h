/* Checks the configs and the specs that the host fills in. */
#ifndef TIMER_API_CONFIG_H
#define TIMER_API_CONFIG_H

#include <tickpool.h>

bool config_is_valid(const tick_config *config);
bool spec_is_valid(const tick_spec *spec);

/* Returns whether the spec is valid, and has no more than a callback, an argument, a release, a
 * time and a parent. */
static inline bool spec_is_simple(const tick_spec *spec) {
    const uint64_t others = (uint64_t)(spec->period | spec->jitter | spec->leeway) | spec->lane |
                            (spec->flags & ~(uint64_t)TICK_ABSOLUTE) | spec->reserved[0] |
                            spec->reserved[1] | spec->reserved[2];
    return others == 0 && spec->callback != NULL && spec->when >= 0;
}

/* Fills in the fields of a valid config whose defaults depend on the driver or the machine. */
void config_fill_defaults(tick_config *config, bool has_tick_thread);

#endif
