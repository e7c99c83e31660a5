/* The steps of a program that measures a timer library. */
#include "bench/workloads/workloads.h"

const struct step steps[] = {
    {"day-1k", step_day_1k},
    {"day-10k", step_day_10k},
    {"day-100k", step_day_100k},
    {"day-live", step_day_live},
    {"day-repeat", step_day_repeat},
    {"day-earliest", step_day_earliest},
    {"memory", step_memory},
    {"churn", step_churn},
    {"churn-at", step_churn_at},
    {"churn-old", step_churn_old},
    {"reset", step_reset},
    {"fire", step_fire},
    {"storm-instant", step_storm_instant},
    {"storm-spread", step_storm_spread},
    {"replay", step_replay},
    {"replay-jitter", step_replay_jitter},
    {"lateness", step_lateness},
    {"busy-churn", step_busy_churn},
    {"busy-cascade", step_busy_cascade},
    {"busy-compact", step_busy_compact},
    {"idle", step_idle},
    {NULL, NULL},
};

void steps_prepare(const char *variant) {
    peer_start(variant);
}
