/* The service among the host's descriptors: a host that closes them all, or starts with none. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "tests/linux/proc.h"
#include "tests/support/support.h"

TEST(descriptors, the_default_service_has_none) {
    const int before = proc_descriptors();
    tick_service *service = SERVICE(.watchdog = {.after = HOUR, .report = never_reports});
    fire_one(service, TICK_MS(1));
    CHECK_EQ(proc_descriptors(), before);
    service_close(service);
}

/* What has the number after the host has closed ours. */
enum successor { NOTHING, QUIET_SOCKET, READABLE_FILE, HOSTS_TIMERFD, SUCCESSORS };

static void replace(int number, enum successor successor) {
    CHECK_OK(close(number));
    if (successor != NOTHING) {
        CHECK_EQ(successor == QUIET_SOCKET    ? socket(AF_UNIX, SOCK_DGRAM, 0)
                 : successor == READABLE_FILE ? open("/dev/zero", O_RDONLY)
                                              : timerfd_create(CLOCK_MONOTONIC, 0),
                 number);
    }
}

static void check_untouched(int number, enum successor successor) {
    if (successor == HOSTS_TIMERFD) {
        struct itimerspec setting;
        CHECK_OK(timerfd_gettime(number, &setting));
        CHECK(setting.it_value.tv_sec == 0 && setting.it_value.tv_nsec == 0);
        CHECK(!os_await_readable(number, 0));
    }
    CHECK_EQ(close(number), successor == NOTHING ? -1 : 0);
}

/* ThreadSanitizer rightly calls it a race to close what another thread uses. */
#if !SANITIZED
TEST(descriptors, the_timerfd_driver_keeps_time_without_its_own_and_does_not_spin) {
    const tick_ns next_deadlines[] = {TICK_NEVER, HOUR, TICK_MS(15)};
    for (int kind = 0; kind < SUCCESSORS * 3; kind++) {
        test_case("kind %d", kind);
        const int number = proc_next_descriptor();
        tick_service *service = SERVICE(.driver = TICK_DRIVER_TIMERFD, .workers = 1,
                                        .clock = (tick_clock)(kind / SUCCESSORS % 2));
        START(service, .when = next_deadlines[kind / SUCCESSORS]);
        os_sleep(TICK_MS(2));
        replace(number, kind % SUCCESSORS);
        fire_one(service, 0);
        fire_one(service, TICK_MS(5));
        fire_one(service, TICK_MS(30));
        CHECK_BETWEEN(service_stats(service).wakeups, 1, 20);
        service_close(service);
        check_untouched(number, kind % SUCCESSORS);
    }
}
#endif

TEST(descriptors, the_poll_driver_says_that_its_own_is_gone_and_still_runs_timers) {
    for (enum successor successor = 0; successor < SUCCESSORS; successor++) {
        tick_service *service = SERVICE(.driver = TICK_DRIVER_POLL);
        const int number = tick_fd(service);
        replace(number, successor);
        CHECK_EQ(tick_fd(service), -EBADF);
        START(service, .when = HOUR);
        START(service, .when = 0);
        CHECK_EQ(tick_poll(service, 0), 1);
        service_close(service);
        check_untouched(number, successor);
    }
}

TEST(descriptors, a_service_leaves_alone_another_that_has_taken_its_number) {
    tick_service *first = SERVICE(.driver = TICK_DRIVER_POLL);
    const int number = tick_fd(first);
    CHECK_OK(close(number));
    tick_service *second = SERVICE(.driver = TICK_DRIVER_POLL);
    START(first, .when = 0);
    service_close(first);
    CHECK_EQ(tick_fd(second), number);
    CHECK(!os_await_readable(number, 0));
    service_close(second);
}

TEST(descriptors, closed_standard_streams_are_never_taken) {
    enum { STREAMS = 3 };
    for (int driver = 0; driver < DRIVERS; driver++) {
        int saved[STREAMS];
        int taken = 0;
        struct rig rig;
        for (int stream = 0; stream < STREAMS; stream++) {
            saved[stream] = fcntl(stream, F_DUPFD, STREAMS);
            close(stream);
        }
        rig_open(&rig, (tick_config){.driver = driver}, VENUE_ONE_WORKER);
        for (int stream = 0; stream < STREAMS; stream++) {
            taken += fcntl(stream, F_GETFD) >= 0;
            dup2(saved[stream], stream);
            close(saved[stream]);
        }
        CHECK_EQ(taken, 0);
        CHECK(driver != TICK_DRIVER_POLL || fcntl(tick_fd(rig.service), F_GETFD) == FD_CLOEXEC);
        fire_one(rig.service, TICK_MS(1));
        rig_close(&rig);
    }
}
