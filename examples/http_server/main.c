/* An HTTP server on loopback whose epoll threads share one timer service.
 *
 *   http_server PORT    0 picks a free port. Serves /, /delay/MILLISECONDS and /metrics.
 *
 * It prints a heartbeat twice a second, for a supervisor. On SIGTERM or SIGINT it refuses new
 * connections, and exits once the others have had their last answer or timed out.
 * connection.c serves them. */
#include <arpa/inet.h>
#include <error.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "connection.h"

#define ACCEPT_PAUSE TICK_MS(100)
#define HEARTBEAT TICK_MS(500)
#define GRACE TICK_S(10) /* For shutting down. */
_Static_assert(GRACE > IDLE_TIMEOUT + REQUEST_DEADLINE + IDLE_TIMEOUT, "the slowest last request");

enum { LOOPS = 4, MAX_EVENTS = 64, DECIMAL = 10 };

/* Every loop watches both. An event names one by its address. */
static int listener, quit;

static int check(int result, const char *what) {
    if (result < 0)
        error(EXIT_FAILURE, errno, "%s", what);
    return result;
}

/* For calls that return the error's number, or its negative. */
static void require(int result, const char *what) {
    if (result != 0)
        error(EXIT_FAILURE, abs(result), "%s", what);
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
    for (;;) {
        struct epoll_event events[MAX_EVENTS];
        const int count = check(
            (int)TEMP_FAILURE_RETRY(epoll_wait(loop->epoll, events, MAX_EVENTS, -1)), "epoll_wait");
        for (int i = 0; i < count; i++) {
            void *source = events[i].data.ptr;
            if (source == &quit) /* Left unread, so that every loop sees it. */
                return NULL;
            if (source != &listener)
                connection_run(source);
            else if (!loop->stopping)
                accept_one(loop);
        }
    }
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

static void beat(void *arg, const tick_event *event) {
    (void)arg;
    const tick_ns late = tick_now(event->service) - event->deadline;
    dprintf(STDOUT_FILENO, "heartbeat %" PRId64 " us late\n", late / TICK_US(1));
}

int main(int argc, char **argv) {
    char *end = NULL;
    const long wanted = argc == 2 ? strtol(argv[1], &end, DECIMAL) : -1;
    if (wanted < 0 || wanted > UINT16_MAX || end == argv[1] || *end != '\0')
        error(EXIT_FAILURE, 0, "usage: http_server PORT (0 picks a free one)");
    const uint16_t port = open_listener((uint16_t)wanted);
    quit = check(eventfd(0, EFD_CLOEXEC), "eventfd");

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    tick_service *timers;
    require(tick_service_create(NULL, &timers), "tick_service_create");

    struct loop loops[LOOPS];
    pthread_t threads[LOOPS];
    for (int i = 0; i < LOOPS; i++) {
        loops[i] = (struct loop){.timers = timers,
                                 .epoll = check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
        watch_once(&loops[i], EPOLL_CTL_ADD, &listener);
        watch_once(&loops[i], EPOLL_CTL_ADD, &quit);
        require(pthread_create(&threads[i], NULL, run_loop, &loops[i]), "pthread_create");
    }
    check(dprintf(STDOUT_FILENO, "listening on http://127.0.0.1:%u\n", port), "standard output");
    /* Urgent, so that a flood of timeouts does not make the server look dead. */
    const tick_spec heartbeat = {.callback = beat, .period = HEARTBEAT, .flags = TICK_URGENT};
    require(tick_schedule(timers, &heartbeat, NULL), "tick_schedule");

    int received;
    require(sigwait(&signals, &received), "sigwait");
    for (int i = 0; i < LOOPS; i++)
        loops[i].stopping = true;
    shutdown(listener, SHUT_RDWR);
    /* Waits for every connection's timers, but not for the heartbeat, which repeats. */
    require(tick_service_drain(timers, TICK_NEVER, GRACE), "tick_service_drain");

    check(eventfd_write(quit, 1), "eventfd_write");
    for (int i = 0; i < LOOPS; i++)
        pthread_join(threads[i], NULL);
    tick_service_destroy(timers); /* Frees the connections that are left. */
    return EXIT_SUCCESS;
}
