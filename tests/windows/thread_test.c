/* Threads on Windows: the service's own, and the ways in which a host's can end. */
#include <pthread.h>
#include <wchar.h>
#include <windows.h>

#include "tests/support/support.h"

WINBASEAPI HRESULT WINAPI GetThreadDescription(HANDLE thread, PWSTR *description);

static void check_thread(void *checked, tick_role role, int index) {
    static const WCHAR *const names[] = {[TICK_ROLE_TICK] = L"tick-timer",
                                         [TICK_ROLE_WORKER] = L"tick-worker",
                                         [TICK_ROLE_WATCHDOG] = L"tick-watchdog"};
    (void)index;
    WCHAR *name = NULL;
    CHECK(SUCCEEDED(GetThreadDescription(GetCurrentThread(), &name)));
    CHECK_EQ(wcscmp(name, names[role]), 0);
    LocalFree(name);
    ULONG_PTR low = 0;
    ULONG_PTR high = 0;
    GetCurrentThreadStackLimits(&low, &high);
    CHECK_BETWEEN(high - low, 8 * MB, 9 * MB);
    ++*(atomic_int *)checked;
}

TEST(thread, each_has_its_name_and_stack_size) {
    atomic_int checked = 0;
    service_close(SERVICE(.workers = 2, .stack_size = 8 * MB,
                          .watchdog = {HOUR, never_reports, NULL},
                          .thread_hook = {check_thread, &checked}));
    CHECK_EQ(checked, 4);
}

TEST(thread, one_that_cannot_be_created_is_an_error) {
    tick_service *service = NULL;
    CHECK_EQ(tick_service_create(&(tick_config){.stack_size = SIZE_MAX / 4}, &service), -EAGAIN);
}

/* Wine's GetProcessHandleCount says 0. A handle is a small multiple of 4. */
static int handles_open(void) {
    int open = 0;
    for (uintptr_t handle = 4; handle <= 4096; handle += 4) {
        DWORD flags = 0;
        open += GetHandleInformation((HANDLE)handle, &flags) != 0;
    }
    return open;
}

static void exit_thread(struct probe *probe) {
    probe->finished++;
    ExitThread(0);
}

static void replace_a_worker(void) {
    tick_service *service = SERVICE(.workers = 2);
    const struct probe *probe = START(service, .arg = SCRIPT(.on_fire = exit_thread));
    AWAIT(probe->released);
    service_close(service);
}

TEST(thread, no_handle_is_left_open) {
    replace_a_worker(); /* The C runtime keeps some from the first time. */
    const int before = handles_open();
    for (int i = 0; i < 5; i++) {
        replace_a_worker();
    }
    CHECK_EQ(handles_open(), before);
}

static void exit_pthread(struct probe *probe) {
    probe->finished++;
    pthread_exit(NULL);
}

static void run_on_pthread(void *(*run)(void *arg), void *arg) {
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, run, arg));
    CHECK_OK(pthread_join(thread, NULL));
}

static void *advance(void *service) {
    tick_advance(service, 0);
    return NULL;
}

SERVICE_TEST(thread, pthread_exit_on_a_worker_replaces_it, .workers = 1) {
    const struct probe *exiting = START(service, .arg = SCRIPT(.on_fire = exit_pthread));
    fire_one(service, 0);
    CHECK_ENDED(exiting, TICK_END_FIRED, 1);
}

/* There it is a longjmp, and the stack is gone by the time that the thread ends. */
MANUAL_TEST(thread, pthread_exit_on_a_pthread_of_the_host_leaves_the_rest_for_the_next_call) {
    const struct probe *exiting = START(service, .arg = SCRIPT(.on_fire = exit_pthread));
    const struct probe *next = START(service, .when = 0);
    run_on_pthread(advance, service);
    CHECK_ENDED(exiting, TICK_END_FIRED, 1);
    CHECK_EQ(tick_advance(service, 0), 1);
    CHECK_ENDED(next, TICK_END_FIRED, 1);
}

static void *arm_and_cancel(void *service) {
    tick_timer timer;
    CHECK_OK(tick_after(service, HOUR, never_fires, NULL, &timer));
    CHECK(tick_cancel(service, timer));
    return NULL;
}

static int stand_by(void *latches) {
    latch_open((struct latch *)latches);
    latch_wait((struct latch *)latches + 1);
    return 0;
}

/* A record is found by the address of a thread-local. Bystanders take over the addresses of the
 * threads that ended, so that no later one comes by a record that was not given up. */
MANUAL_TEST(thread, one_that_ends_passes_its_record_on) {
    struct {
        struct task task;
        struct latch latches[2]; /* It has started; it may end. */
    } bystanders[20] = {0};
    run_on_pthread(arm_and_cancel, service);
    const uint64_t before = service_stats(service).memory_bytes;
    for (size_t i = 0; i < COUNT(bystanders); i++) {
        task_start(&bystanders[i].task, stand_by, bystanders[i].latches);
        latch_wait(&bystanders[i].latches[0]);
        run_on_pthread(arm_and_cancel, service);
    }
    CHECK_EQ(service_stats(service).memory_bytes, before);
    for (size_t i = 0; i < COUNT(bystanders); i++) {
        latch_open(&bystanders[i].latches[1]);
        task_join(&bystanders[i].task);
    }
}

static void *home_fiber;

static void WINAPI arm_on_fiber(void *service) {
    arm_and_cancel(service);
    SwitchToFiber(home_fiber);
}

static void delete_fiber(struct probe *probe) {
    DeleteFiber(probe->script.context);
    CHECK_EQ(probe->released, 0);
}

MANUAL_TEST(thread, deleting_a_fiber_does_not_end_the_callback_that_does_it) {
    home_fiber = ConvertThreadToFiber(NULL);
    void *fiber = CreateFiber(0, arm_on_fiber, service);
    CHECK(home_fiber && fiber);
    SwitchToFiber(fiber);
    const struct probe *probe =
        START(service, .arg = SCRIPT(.on_fire = delete_fiber, .context = fiber));
    CHECK_EQ(tick_advance(service, 0), 1);
    CHECK_ENDED(probe, TICK_END_FIRED, 1);
    CHECK(ConvertFiberToThread());
}
