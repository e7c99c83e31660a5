/* One client's connection and its timers. Only the thread of its loop may call these. */
#ifndef CONNECTION_H
#define CONNECTION_H

#include <stdatomic.h>
#include <tickpool.h>

#define REQUEST_DEADLINE TICK_S(1) /* From a request's first byte until its answer is ready. */
#define IDLE_TIMEOUT TICK_S(2)     /* Starts afresh with each request and each answer. */
_Static_assert(IDLE_TIMEOUT > REQUEST_DEADLINE, "a request in progress must not look idle");

struct connection;

/* An epoll thread. */
struct loop {
    tick_service *timers; /* Never changes. */
    int epoll;            /* Never changes. */
    atomic_bool stopping; /* Set by the main thread: each connection's next answer is its last. */
};

/* Takes over a non-blocking socket, and closes it on failure. Its events carry the connection.
 * That has a timer pending until it closes or times out, and ends with the service at the latest.
 */
void connection_open(const struct loop *loop, int fd);

/* Does what can be done without blocking. May free this connection, but never another. */
void connection_run(struct connection *c);

#endif
