/* Serves one connection. Each of its timers is the parent of the next, so one cancel ends the rest:
 *
 *   the connection's idle timeout -> the request's deadline -> the delay of the answer
 *
 * They fire on the pool while the loop's thread uses the connection. Three rules make that safe
 * without a lock:
 *   1. A callback only sets an atomic flag and prods the socket. The loop does the rest.
 *   2. The loop calls tick_cancel_wait before it clears a flag. With tick_cancel, a callback that
 *      had already started could time out the next request.
 *   3. The group's release closes the socket and frees the connection, after the last callback. */
#include "connection.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "http.h"

enum { STEPS_PER_TURN = 64, MAX_METRICS = 8192, MAX_DELAY_DIGITS = 9, DECIMAL = 10 };

enum state { IDLE, READING, DELAYING, WRITING, LINGERING };
enum step { CONTINUE, WAIT, CLOSE };

struct connection {
    const struct loop *loop;          /* Never changes. */
    int fd;                           /* Never changes. */
    atomic_bool overdue, delay_ended; /* Set by callbacks. */
    /* The rest belongs to the loop's thread. */
    tick_timer group, request;
    enum state state;
    bool keep_alive;
    char *output;
    size_t sent, received;
    char input[HTTP_MAX_HEAD];
};

static int watch(struct connection *c, int operation) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.ptr = c};
    return epoll_ctl(c->loop->epoll, operation, c->fd, &event);
}

/* From any thread: has epoll report the socket again, as soon as it can be read or written. */
static void wake(struct connection *c) {
    watch(c, EPOLL_CTL_MOD);
}

static void on_idle(void *arg, const tick_event *event) {
    (void)event;
    const struct connection *c = arg;
    shutdown(c->fd, SHUT_RDWR); /* The loop sees the end of the stream, and closes. */
}

static void on_deadline(void *arg, const tick_event *event) {
    (void)event;
    struct connection *c = arg;
    c->overdue = true;
    wake(c);
}

static void on_delay(void *arg, const tick_event *event) {
    (void)event;
    struct connection *c = arg;
    c->delay_ended = true;
    wake(c);
}

static void connection_free(void *arg, tick_end why) {
    (void)why;
    struct connection *c = arg;
    close(c->fd);
    free(c->output);
    free(c);
}

static enum step respond(struct connection *c, const char *status, const char *body) {
    tick_cancel_wait(c->loop->timers, c->request, TICK_NEVER, NULL);
    c->overdue = false;
    c->delay_ended = false;
    tick_reset(c->loop->timers, c->group, IDLE_TIMEOUT);
    c->keep_alive = c->keep_alive && !c->loop->stopping;
    c->output = http_format(status, body, c->keep_alive);
    c->sent = 0;
    c->state = WRITING;
    return c->output ? CONTINUE : CLOSE;
}

static enum step route_metrics(struct connection *c) {
    tick_stats stats;
    char text[MAX_METRICS];
    tick_get_stats(c->loop->timers, &stats);
    const int length = tick_format_prometheus(text, sizeof text, &stats, NULL, 1);
    if (length < 0 || length >= MAX_METRICS)
        return respond(c, "500 Internal Server Error", "");
    return respond(c, "200 OK", text);
}

static enum step route_delay(struct connection *c, const char *milliseconds) {
    const size_t digits = strspn(milliseconds, "0123456789");
    if (digits == 0 || digits > MAX_DELAY_DIGITS || milliseconds[digits] != '\0')
        return respond(c, "400 Bad Request", "");
    const tick_spec delay = {.callback = on_delay,
                             .arg = c,
                             .when = TICK_MS(strtol(milliseconds, NULL, DECIMAL)),
                             .parent = c->request};
    if (tick_schedule(c->loop->timers, &delay, NULL) < 0 && !c->overdue)
        return respond(c, "503 Service Unavailable", "");
    c->state = DELAYING;
    return CONTINUE;
}

static enum step route(struct connection *c, const struct http_request *request) {
    static const char delay[] = "/delay/";
    c->keep_alive = request->keep_alive;
    if (request->refusal)
        return respond(c, request->refusal, "");
    if (strcmp(request->path, "/") == 0)
        return respond(c, "200 OK", "hello\n");
    if (strcmp(request->path, "/metrics") == 0)
        return route_metrics(c);
    if (strncmp(request->path, delay, strlen(delay)) == 0)
        return route_delay(c, request->path + strlen(delay));
    return respond(c, "404 Not Found", "");
}

static enum step receive(struct connection *c) {
    const ssize_t count = recv(c->fd, c->input + c->received, sizeof c->input - c->received, 0);
    if (count <= 0)
        return count < 0 && errno == EAGAIN ? WAIT : CLOSE;
    c->received += (size_t)count;
    return CONTINUE;
}

static enum step await_request(struct connection *c) {
    if (c->received == 0)
        return receive(c);
    c->state = READING;
    c->keep_alive = false;
    tick_reset(c->loop->timers, c->group, IDLE_TIMEOUT);
    const tick_spec deadline = {.callback = on_deadline,
                                .arg = c,
                                .when = REQUEST_DEADLINE,
                                .flags = TICK_GROUP,
                                .parent = c->group};
    if (tick_schedule(c->loop->timers, &deadline, &c->request) < 0)
        return respond(c, "503 Service Unavailable", "");
    return CONTINUE;
}

static enum step read_request(struct connection *c) {
    struct http_request request;
    const size_t length = http_parse(c->input, c->received, &request);
    if (length == 0)
        return c->overdue ? respond(c, "408 Request Timeout", "") : receive(c);
    const enum step step = route(c, &request);
    c->received -= length;
    memmove(c->input, c->input + length, c->received); /* Keeps pipelined requests. */
    return step;
}

static enum step await_delay(struct connection *c) {
    if (c->delay_ended)
        return respond(c, "200 OK", "waited\n");
    return c->overdue ? respond(c, "504 Gateway Timeout", "") : WAIT;
}

static enum step write_response(struct connection *c) {
    const char *rest = c->output + c->sent;
    const ssize_t count = send(c->fd, rest, strlen(rest), MSG_NOSIGNAL);
    if (count < 0)
        return errno == EAGAIN ? WAIT : CLOSE;
    c->sent += (size_t)count;
    if (c->output[c->sent] != '\0')
        return CONTINUE;
    free(c->output);
    c->output = NULL;
    c->state = c->keep_alive ? IDLE : LINGERING;
    if (!c->keep_alive)
        shutdown(c->fd, SHUT_WR);
    return CONTINUE;
}

/* Closing a socket with unread input resets it, and the client may lose the last response. So
 * discard input until the client closes, or the idle timeout does. */
static enum step linger(struct connection *c) {
    c->received = 0;
    return receive(c);
}

static void connection_close(struct connection *c) {
    watch(c, EPOLL_CTL_DEL);
    tick_cancel(c->loop->timers, c->group);
}

void connection_open(const struct loop *loop, int fd) {
    struct connection *c = calloc(1, sizeof *c);
    if (!c) {
        close(fd);
        return;
    }
    c->loop = loop;
    c->fd = fd;
    /* Reusable, so that firing does not free the connection under the loop. */
    const tick_spec idle = {.callback = on_idle,
                            .arg = c,
                            .release = connection_free,
                            .when = IDLE_TIMEOUT,
                            .flags = TICK_GROUP | TICK_REUSABLE};
    if (tick_schedule(loop->timers, &idle, &c->group) < 0)
        connection_free(c, TICK_END_CANCELLED);
    else if (watch(c, EPOLL_CTL_ADD) < 0)
        connection_close(c);
}

void connection_run(struct connection *c) {
    static enum step (*const steps[])(struct connection *) = {
        [IDLE] = await_request,     [READING] = read_request, [DELAYING] = await_delay,
        [WRITING] = write_response, [LINGERING] = linger,
    };
    enum step step = CONTINUE;
    for (int i = 0; i < STEPS_PER_TURN && step == CONTINUE; i++)
        step = steps[c->state](c);
    if (step == CONTINUE)
        wake(c); /* There is more to do, after the other connections have had a turn. */
    if (step == CLOSE)
        connection_close(c);
}
