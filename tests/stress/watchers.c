/* The calls that only look at timers, checked against their records. */
#include "tests/stress/record.h"

static void check_describes(const tick_info *info, const struct record *record) {
    const uint64_t lasting = TICK_DIRECT | TICK_URGENT | TICK_GROUP | TICK_WALL_CLOCK;
    const tick_spec *spec = &record->spec;
    CHECK(info->spec.arg == record && info->spec.callback == spec->callback);
    CHECK(info->spec.release == spec->release && info->spec.parent.id == spec->parent.id);
    CHECK(info->spec.lane == spec->lane && info->spec.jitter == spec->jitter);
    CHECK_EQ(info->spec.flags & (lasting | TICK_POSTED), spec->flags & lasting);
    CHECK(info->pending ? info->deadline >= info->spec.when : info->deadline == TICK_NEVER);
}

/* Returns whether the timer is live. */
static bool call_inspect(const struct record *record) {
    const bool had_ended = record->settled && !is_plain(record);
    tick_info info;
    const int result = tick_inspect(record->stress->service, record->timer, &info);
    CHECK_EQ(result, result == 0 && !had_ended ? 0 : -ENOENT);
    if (result == 0) {
        check_describes(&info, record);
    }
    return result == 0;
}

struct search {
    const struct record *record;
    int found;
};

static bool look_for_the_record(void *context, const tick_info *info) {
    struct search *search = context;
    if (info->timer.id == search->record->timer.id) {
        check_describes(info, search->record);
        search->found++;
    }
    return true;
}

static void call_for_each(const struct record *record) {
    struct search search = {record, 0};
    CHECK_OK(tick_for_each(record->stress->service, look_for_the_record, &search));
    CHECK_BETWEEN(search.found, call_inspect(record), 1);
}

void call_watchers(const struct record *record, uint64_t *random) {
    tick_service *service = record->stress->service;
    tick_ns deadline = TICK_NEVER;
    tick_is_pending(service, record->timer, &deadline);
    CHECK(deadline >= record->not_before);
    call_inspect(record);
    if (random_one_in(random, record->stress->plan.timers / 4 + 1)) {
        call_for_each(record);
    }
    if (random_one_in(random, 64)) {
        tick_next_deadline(service);
        CHECK(service_stats(service).live < INT64_MAX && tick_pending_count(service) < INT64_MAX);
    }
}
