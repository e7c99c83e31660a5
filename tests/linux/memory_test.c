/* Resident memory, once millions of timers have come and gone. */
#include <sys/mman.h>

#include "tests/linux/proc.h"
#include "tests/support/support.h"

static atomic_bool pages_are_locked;
static atomic_int discards_refused;

int real_madvise(void *start, size_t size, int advice) __asm__("__real_madvise");
int fake_madvise(void *start, size_t size, int advice) __asm__("__wrap_madvise");

/* Answers as the kernel does after mlockall, which a test may not have the right to call. */
int fake_madvise(void *start, size_t size, int advice) {
    if (pages_are_locked && advice == MADV_DONTNEED) {
        discards_refused++;
        errno = EINVAL;
        return -1;
    }
    return real_madvise(start, size, advice);
}

TEST(memory, that_is_locked_does_not_count_as_given_back) {
    enum { TIMERS = 500000, SLOT_BYTES = 32 };
    for (int locked = 0; locked < 2; locked++) {
        pages_are_locked = locked;
        tick_service *service = MANUAL_SERVICE();
        const tick_timer *timers =
            start_many(service, TIMERS, (tick_spec){.callback = never_fires, .when = HOUR}, 0);
        for (int i = 0; i < TIMERS; i++) {
            CHECK(tick_cancel(service, timers[i]));
        }
        for (int i = 0; i < 100; i++) {
            CHECK_OK(tick_advance(service, TICK_S(1)));
        }
        CHECK_EQ(discards_refused > 0, locked);
        CHECK_EQ(service_stats(service).memory_bytes >= (uint64_t)TIMERS * SLOT_BYTES, locked);
        service_close(service);
    }
}

/* A sanitizer's shadow memory and quarantine would swamp these figures. */
#if !SANITIZED

static void check_memory_returns(tick_service *service, int timers, int64_t before, int64_t peak) {
    CHECK(peak - before > INT64_C(24) * timers);
    AWAIT(proc_resident_bytes() - before < (peak - before) / 10);
    AWAIT_STEADY(proc_resident_bytes() / MB, TICK_MS(300));
    test_log("resident: %d MB with the timers, %d MB after; %d MB held from the allocator",
             (int)((peak - before) / MB), (int)((proc_resident_bytes() - before) / MB),
             (int)(service_stats(service).memory_bytes / MB));
    fire_one(service, 0);
}

SERVICE_TEST(memory, is_given_back_after_10_million_timers_are_cancelled, .workers = 1) {
    enum { TIMERS = 10000000 };
    const int64_t before = proc_resident_bytes();
    const size_t size = TIMERS * sizeof(tick_timer);
    tick_timer *timers =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(timers != MAP_FAILED);
    for (int i = 0; i < TIMERS; i++) {
        CHECK_OK(tick_after(service, HOUR, never_fires, NULL, &timers[i]));
    }
    const int64_t peak = proc_resident_bytes() - (int64_t)size;
    for (int i = 0; i < TIMERS; i++) {
        CHECK(tick_cancel(service, timers[i]));
    }
    const tick_timer stale = timers[TIMERS / 2];
    CHECK_OK(munmap(timers, size));
    check_memory_returns(service, TIMERS, before, peak);

    /* Pages that were given back must not forget which ids they have had. */
    for (int i = 0; i < TIMERS / 10; i++) {
        CHECK_OK(tick_after(service, HOUR, never_fires, NULL, NULL));
    }
    CHECK(!tick_cancel(service, stale));
    CHECK_EQ(tick_pending_count(service), TIMERS / 10);
}

SERVICE_TEST(memory, is_given_back_after_2_million_timers_have_fired, .workers = 1) {
    enum { TIMERS = 2000000 };
    const int64_t before = proc_resident_bytes();
    struct probe *blocker = START(service, .arg = HELD);
    AWAIT(blocker->started);
    for (int i = 0; i < TIMERS; i++) {
        CHECK_OK(tick_after(service, TICK_MS(100), do_nothing, NULL, NULL));
    }
    const int64_t peak = proc_resident_bytes();
    latch_open(&blocker->gate);
    AWAIT(service_stats(service).fired == TIMERS + 1);
    check_memory_returns(service, TIMERS, before, peak);
}

#endif
