/* Many threads that wait, and threads that exit while another forks. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"

enum { WAITERS = 100 };

static atomic_int waiting;

/* Returns how often it went to sleep. The first call is apart, since it allocates. */
static int wait_for_probe(void *arg) {
    const struct probe *probe = arg;
    CHECK_EQ(tick_cancel_wait(probe->service, probe->timer, 0, NULL), -ETIMEDOUT);
    struct rusage before;
    struct rusage after;
    CHECK_OK(getrusage(RUSAGE_THREAD, &before));
    waiting++;
    CHECK_OK(tick_cancel_wait(probe->service, probe->timer, TICK_NEVER, NULL));
    CHECK_OK(getrusage(RUSAGE_THREAD, &after));
    return (int)(after.ru_nvcsw - before.ru_nvcsw);
}

/* If each end woke all who still wait, they would sleep 50 times each. */
SERVICE_TEST(waiters, are_woken_only_by_the_end_of_their_own_timer, .workers = WAITERS) {
    struct probe *probes[WAITERS];
    struct task *tasks = NEW(struct task, WAITERS);
    for (int i = 0; i < WAITERS; i++) {
        probes[i] = START(service, .arg = HELD);
        AWAIT(probes[i]->started);
        task_start(&tasks[i], wait_for_probe, probes[i]);
    }
    AWAIT(waiting == WAITERS);
    int sleeps = 0;
    for (int i = 0; i < WAITERS; i++) {
        latch_open(&probes[i]->gate);
        sleeps += task_join(&tasks[i]);
    }
    CHECK_BETWEEN(sleeps, 1, 5 * WAITERS);
}

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int at_heap_lock;
static struct latch forking, may_exit;

static void heap_enter(void) {
    at_heap_lock++;
    pthread_mutex_lock(&heap_lock);
    at_heap_lock--;
}

static void heap_leave(void) {
    pthread_mutex_unlock(&heap_lock);
}

static void *locked_allocate(void *unused, size_t size, size_t alignment) {
    (void)unused;
    heap_enter();
    void *block = aligned_alloc(alignment, size);
    heap_leave();
    return block;
}

static void locked_free(void *unused, void *block, size_t size) {
    (void)unused;
    (void)size;
    heap_enter();
    free(block);
    heap_leave();
}

/* It runs before any handler of the library's. One thread then waits for the heap inside the
 * service, and another exits. */
static void heap_before_fork(void) {
    heap_enter();
    latch_open(&forking);
    AWAIT(at_heap_lock > 0);
    latch_open(&may_exit);
    os_sleep(A_WHILE);
}

static int arm_and_exit_later(void *service) {
    CHECK_OK(tick_after(service, HOUR, never_fires, NULL, NULL));
    waiting++;
    latch_wait(&may_exit);
    return 0;
}

/* Its first timer with options needs memory, under the slot table's lock. */
static int grow_during_fork(void *service) {
    CHECK_OK(tick_after(service, HOUR, never_fires, NULL, NULL));
    waiting++;
    latch_wait(&forking);
    return tick_every(service, HOUR, never_fires, NULL, NULL);
}

TEST(fork, does_not_wait_for_an_exiting_thread_that_waits_for_the_hosts_allocator) {
    tick_service *service = MANUAL_SERVICE(.allocator = {locked_allocate, locked_free, NULL});
    CHECK_OK(pthread_atfork(heap_before_fork, heap_leave, heap_leave));
    struct task grower;
    struct task leaver;
    task_start(&grower, grow_during_fork, service);
    task_start(&leaver, arm_and_exit_later, service);
    AWAIT(waiting == 2);
    const pid_t child = fork();
    if (child == 0) {
        tick_service *own = NULL;
        const bool works =
            tick_after(service, 1, never_fires, NULL, NULL) == -EOWNERDEAD &&
            tick_service_create(&(tick_config){.driver = TICK_DRIVER_MANUAL}, &own) == 0;
        _exit(!works);
    }
    int status = -1;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
    CHECK_OK(task_join(&grower));
    CHECK_OK(task_join(&leaver));
    service_close(service);
}
