/* One client's connection and its timers. Only the thread of its loop may call these. */
#ifndef CONNECTION_H
#define CONNECTION_H

#include <sys/queue.h>
#include <tickpool.h>

#define REQUEST_DEADLINE TICK_S(1) /* From a request's first byte until its answer is ready. */
#define IDLE_TIMEOUT TICK_S(2)     /* Starts afresh with each request and each answer. */
_Static_assert(IDLE_TIMEOUT > REQUEST_DEADLINE, "a request in progress must not look idle");

struct connection;

/* An epoll thread. The first two fields never change; the others are that thread's alone. */
struct loop {
    tick_service *timers;
    int epoll;
    bool stopping;
    LIST_HEAD(, connection) connections;
};

/* Takes over a non-blocking socket, and closes it on failure. Its events carry the connection. */
void connection_open(struct loop *loop, int fd);

/* Does what can be done without blocking. May free this connection, but never another. */
void connection_run(struct connection *c);

/* Has each connection finish the request that it is on, and close. */
void connection_stop_all(struct loop *loop);

#endif
