/* A program that knows nothing of tickpool. It prints whose thread ran its notification. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static sem_t notified;
static char thread_name[16];

static void notify(union sigval unused) {
    (void)unused;
    pthread_getname_np(pthread_self(), thread_name, sizeof thread_name);
    sem_post(&notified);
}

int main(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notify};
    const struct itimerspec soon = {.it_value.tv_nsec = 1000000};
    timer_t timer;
    if (sem_init(&notified, 0, 0) != 0 || timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
        timer_settime(timer, 0, &soon, NULL) != 0 || sem_wait(&notified) != 0) {
        perror("posix_timer");
        return 1;
    }
    puts(strcmp(thread_name, "posix-notify") == 0 ? "tickpool" : "glibc");
    return 0;
}
