/* What a coroutine library would supply: a task type, and awaiting a socket through epoll. */
#ifndef EXAMPLES_COROUTINE_SERVER_IO_HPP
#define EXAMPLES_COROUTINE_SERVER_IO_HPP

#include <arpa/inet.h>
#include <cerrno>
#include <coroutine>
#include <cstdint>
#include <cstdlib>
#include <error.h>
#include <exception>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

inline int check(int result, const char *what) {
    if (result < 0)
        error(EXIT_FAILURE, errno, "%s", what);
    return result;
}

/* A coroutine that starts at once and frees itself. */
struct detached {
    struct promise_type {
        detached get_return_object() {
            return {};
        }
        std::suspend_never initial_suspend() {
            return {};
        }
        std::suspend_never final_suspend() noexcept {
            return {};
        }
        void return_void() {
        }
        void unhandled_exception() {
            std::terminate();
        }
    };
};

/* Closes its descriptor. */
struct descriptor {
    const int fd;

    explicit descriptor(int opened) : fd(opened) {
    }
    descriptor(const descriptor &) = delete;
    ~descriptor() {
        close(fd);
    }
};

class event_loop {
public:
    struct readiness {
        int epoll, fd;
        std::uint32_t events;

        bool await_ready() const {
            return false;
        }
        void await_suspend(std::coroutine_handle<> coroutine) const {
            epoll_event event{events, {coroutine.address()}};
            check(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
        }
        void await_resume() const {
            check(epoll_ctl(epoll, EPOLL_CTL_DEL, fd, nullptr), "epoll_ctl");
        }
    };

    /* To be awaited, on any thread. The coroutine goes on inside run_once. */
    readiness ready(int fd, std::uint32_t events) const {
        return {epoll_.fd, fd, events};
    }

    void run_once() const {
        constexpr int batch = 64;
        epoll_event events[batch];
        const auto count = TEMP_FAILURE_RETRY(epoll_wait(epoll_.fd, events, batch, -1));
        check(static_cast<int>(count), "epoll_wait");
        for (int i = 0; i < count; i++)
            std::coroutine_handle<>::from_address(events[i].data.ptr).resume();
    }

private:
    descriptor epoll_{check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
};

/* Listens on loopback, and returns the port that it got. */
inline std::uint16_t listen_on(int fd, std::uint16_t port) {
    sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    auto *generic = reinterpret_cast<sockaddr *>(&address);
    socklen_t size = sizeof address;
    const int on = 1;
    check(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "SO_REUSEADDR");
    check(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
    check(bind(fd, generic, size), "bind");
    check(listen(fd, SOMAXCONN), "listen");
    check(getsockname(fd, generic, &size), "getsockname");
    return ntohs(address.sin_port);
}

#endif
