/* What a child that a callback forks inherits of the host's signal handling. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/linux/proc.h"
#include "tests/support/support.h"

static void block_only(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    CHECK_OK(pthread_sigmask(SIG_SETMASK, &set, NULL));
}

/* Runs in the child, where only async-signal-safe calls are allowed. */
static void check_blocks_only(void *expected) {
    sigset_t blocked;
    CHECK_OK(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
    for (int number = 1; number <= SIGRTMAX; number++) {
        CHECK_EQ(sigismember(&blocked, number) == 1, number == (intptr_t)expected);
    }
}

static void fork_and_check(struct probe *probe) {
    (void)probe;
    child_join(child_start(check_blocks_only, (void *)SIGUSR2));
}

static void fork_from(tick_service *service) {
    const struct probe *probe = START(service, .arg = SCRIPT(.on_fire = fork_and_check));
    AWAIT(probe->released);
}

TEST(children, get_the_mask_of_the_creator_even_from_a_replaced_thread) {
    for (int workers = TICK_NO_WORKERS; workers <= 1; workers += 2) {
        block_only(SIGUSR2);
        tick_service *service = SERVICE(.workers = workers);
        block_only(SIGUSR1);
        fork_from(service);
        const struct probe *exits = START(service, .arg = SCRIPT(.on_fire = probe_exit_thread));
        AWAIT(exits->released);
        fork_from(service);
        child_join(child_start(check_blocks_only, (void *)SIGUSR1)); /* The host's keep theirs. */
        service_close(service);
    }
}

TEST(children, of_the_urgent_thread_get_the_mask_of_the_creator_whoever_started_that_thread) {
    block_only(SIGUSR2);
    tick_service *service = SERVICE(.workers = 1);
    struct probe *busy = START(service, .arg = HELD);
    AWAIT(busy->started);
    block_only(SIGUSR1);
    const struct probe *urgent =
        START(service, .flags = TICK_URGENT, .arg = SCRIPT(.on_fire = fork_and_check));
    AWAIT(urgent->released);
    latch_open(&busy->gate);
    service_close(service);
}

static void create_service(struct probe *probe) {
    *(tick_service **)probe->script.context = SERVICE(.workers = 1);
}

TEST(children, of_a_service_that_a_callback_created_get_the_mask_of_the_first_creator) {
    block_only(SIGUSR2);
    tick_service *outer = SERVICE(.workers = 1);
    tick_service *inner = NULL;
    const struct probe *probe =
        START(outer, .arg = SCRIPT(.on_fire = create_service, .context = &inner));
    AWAIT(probe->released);
    service_close(outer);
    fork_from(inner);
    service_close(inner);
}

static void start_program(struct probe *probe) {
    const pid_t child = fork();
    if (child == 0) {
        execlp("sleep", "sleep", "100", NULL);
        _exit(1);
    }
    *(pid_t *)probe->script.context = child;
}

SERVICE_TEST(children, that_run_a_program_can_be_stopped_with_sigterm, .workers = 1) {
    pid_t child = -1;
    int status = 0;
    const struct probe *probe =
        START(service, .arg = SCRIPT(.on_fire = start_program, .context = &child));
    AWAIT(probe->released);
    CHECK(child > 0);
    CHECK_OK(kill(child, SIGTERM));
    AWAIT(waitpid(child, &status, WNOHANG) == child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}
