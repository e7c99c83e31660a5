/* The steps of the features program, and its two variants. */
#include <string.h>

#include "bench/features/features.h"

const struct step steps[] = {
    {"heartbeat-burst", step_heartbeat_burst},
    {"heartbeat-lanes", step_heartbeat_lanes},
    {"heartbeat-blocked", step_heartbeat_blocked},
    {"group", step_group},
    {"group-end", step_group_end},
    {"listing", step_listing},
    {"parent-each", step_parent_each},
    {"parent-shared", step_parent_shared},
    {"one-timer", step_one_timer},
    {"light-lanes", step_light_lanes},
    {"closed-loop", step_closed_loop},
    {"drain", step_drain},
    {NULL, NULL},
};

tick_service *service;
uint64_t heartbeat_urgency;

void steps_prepare(const char *variant) {
    heartbeat_urgency = strcmp(variant, "default") == 0 ? TICK_URGENT : 0;
    must(heartbeat_urgency || strcmp(variant, "ordinary") == 0, "finding that variant");
    service = service_create((tick_config){0});
}
