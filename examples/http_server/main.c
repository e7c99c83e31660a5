/* An HTTP server on loopback whose epoll threads share one timer service.
 *
 *   http_server PORT    0 picks a free port. Serves /, /delay/MILLISECONDS and /metrics.
 *
 * This file accepts connections and shuts down on SIGTERM or SIGINT; connection.c has the rest. */
#include <arpa/inet.h>
#include <error.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "connection.h"

#define ACCEPT_PAUSE TICK_MS(100)
enum { LOOPS = 4, MAX_EVENTS = 64, DECIMAL = 10 };

/* Every loop watches both. An event names one by its address. */
static int listener, signals;

static int check(int result, const char *what) {
    if (result < 0)
        error(EXIT_FAILURE, errno, "%s", what);
    return result;
}

static void watch_once(const struct loop *loop, int operation, int *fd) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT};
    event.data.ptr = fd;
    check(epoll_ctl(loop->epoll, operation, *fd, &event), "epoll_ctl");
}

static void resume_accepting(void *loop, const tick_event *event) {
    (void)event;
    watch_once(loop, EPOLL_CTL_MOD, &listener);
}

static void accept_one(struct loop *loop) {
    const int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    /* Out of descriptors, the listener stays readable: pause, or the loop would spin. */
    const bool pause = fd < 0 && errno != EAGAIN && errno != ECONNABORTED;
    if (fd >= 0)
        connection_open(loop, fd);
    if (!pause || tick_after(loop->timers, ACCEPT_PAUSE, resume_accepting, loop, NULL) < 0)
        watch_once(loop, EPOLL_CTL_MOD, &listener);
}

static void *run_loop(void *arg) {
    struct loop *loop = arg;
    while (!loop->stopping || !LIST_EMPTY(&loop->connections)) {
        struct epoll_event events[MAX_EVENTS];
        const int count = check(
            (int)TEMP_FAILURE_RETRY(epoll_wait(loop->epoll, events, MAX_EVENTS, -1)), "epoll_wait");
        for (int i = 0; i < count; i++) {
            void *source = events[i].data.ptr;
            if (source == &signals) { /* Left unread, so that every loop sees it. */
                shutdown(listener, SHUT_RDWR);
                connection_stop_all(loop);
            } else if (source != &listener) {
                connection_run(source);
            } else if (!loop->stopping) {
                accept_one(loop);
            }
        }
    }
    return NULL;
}

/* Returns the port that it got. */
static uint16_t open_listener(uint16_t port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int on = 1;
    listener = check(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket");
    check(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "SO_REUSEADDR");
    check(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
    check(bind(listener, (struct sockaddr *)&address, size), "bind");
    check(listen(listener, SOMAXCONN), "listen");
    check(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
    return ntohs(address.sin_port);
}

static void open_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    signals = check(signalfd(-1, &set, SFD_CLOEXEC), "signalfd");
}

int main(int argc, char **argv) {
    char *end = NULL;
    const long wanted = argc == 2 ? strtol(argv[1], &end, DECIMAL) : -1;
    if (wanted < 0 || wanted > UINT16_MAX || end == argv[1] || *end != '\0')
        error(EXIT_FAILURE, 0, "usage: http_server PORT (0 picks a free one)");
    const uint16_t port = open_listener((uint16_t)wanted);
    open_signals();

    tick_service *timers;
    int result = tick_service_create(NULL, &timers);
    if (result < 0)
        error(EXIT_FAILURE, -result, "tick_service_create");

    struct loop loops[LOOPS];
    pthread_t threads[LOOPS];
    for (int i = 0; i < LOOPS; i++) {
        loops[i] = (struct loop){.timers = timers,
                                 .epoll = check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
        watch_once(&loops[i], EPOLL_CTL_ADD, &listener);
        watch_once(&loops[i], EPOLL_CTL_ADD, &signals);
        result = pthread_create(&threads[i], NULL, run_loop, &loops[i]);
        if (result != 0)
            error(EXIT_FAILURE, result, "pthread_create");
    }
    printf("listening on http://127.0.0.1:%u\n", port);
    check(fflush(stdout), "standard output");

    for (int i = 0; i < LOOPS; i++)
        pthread_join(threads[i], NULL);
    tick_service_destroy(timers); /* While the loops exist: resume_accepting may be running. */
    return EXIT_SUCCESS;
}
