/* An HTTP server on loopback, with a coroutine for each connection and a deadline for each request.
 *
 *   coroutine_server PORT    0 picks a free port. Serves /delay/MILLISECONDS.
 *
 * A coroutine runs on the main thread after it has awaited its socket, and on one of the service's
 * workers after it has slept. On SIGTERM or SIGINT, requests in progress get 503. */
#include <charconv>
#include <csignal>
#include <string>
#include <string_view>
#include <sys/signalfd.h>
#include <tickpool.hpp>
#include <tuple>

#include "io.hpp"

using namespace std::chrono_literals;

namespace {

constexpr auto request_deadline = 1s; /* For the work between a request and its answer. */
constexpr auto client_timeout = 2s;   /* To send a request, and again to take the answer. */
constexpr auto accept_pause = 100ms;
constexpr std::size_t max_request = 8192;
constexpr std::string_view end_of_request = "\r\n\r\n";

struct server {
    event_loop loop;
    tickpool::service timers;
    std::stop_source stopping;
    int coroutines = 0; /* Each starts and ends on the main thread. */
};

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
    Number number{};
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
    return failure == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

/* The delay that a request asks for, unless it is a bad one. */
std::optional<std::uint32_t> parse_delay(std::string_view request) {
    constexpr std::string_view start = "GET /delay/";
    const std::size_t end = request.find(" HTTP/1.1\r\n");
    if (!request.starts_with(start) || end == std::string_view::npos)
        return std::nullopt;
    return parse_number<std::uint32_t>(request.substr(start.size(), end - start.size()));
}

const char *status_of(tickpool::sleep_result result) {
    switch (result) {
    case tickpool::sleep_result::elapsed:
        return "200 OK";
    case tickpool::sleep_result::cancelled:
        return "504 Gateway Timeout";
    default:
        return "503 Service Unavailable";
    }
}

/* Answers requests until a bad one, a timeout or the shutdown. The error codes are for a start
 * that meets the shutdown, or a lack of memory. */
detached serve(server &host, int fd) {
    host.coroutines++;
    const descriptor client(fd);
    const auto hang_up = [fd] { shutdown(fd, SHUT_RDWR); }; /* Ends a wait for the socket. */
    std::error_code failure;
    const tickpool::timer timeout = host.timers.disarmed(hang_up, {}, failure);
    std::string input;

    for (bool open = true; open && timeout.reset(client_timeout);) {
        while (open && input.find(end_of_request) == std::string::npos) {
            const std::stop_callback on_shutdown(host.stopping.get_token(), hang_up);
            co_await host.loop.ready(fd, EPOLLIN);
            char buffer[max_request];
            const ssize_t size = recv(fd, buffer, max_request - input.size(), 0);
            if (size > 0)
                input.append(buffer, size);
            else
                open = size < 0 && errno == EAGAIN;
        }
        if (!open)
            break;
        timeout.disarm();
        const std::optional<std::uint32_t> delay = parse_delay(input);
        input.erase(0, input.find(end_of_request) + end_of_request.size());

        std::string output = "HTTP/1.1 ";
        if (delay) {
            /* The deadline stops the token, and so whatever the request is waiting for. */
            std::stop_source request;
            const auto expire = [&request] { request.request_stop(); };
            const tickpool::timer deadline =
                host.timers.after(request_deadline, expire, {}, failure);
            auto result = tickpool::sleep_result::failed;
            if (!failure) {
                result = co_await host.timers.sleep_for(std::chrono::milliseconds(*delay),
                                                        request.get_token(), 0, failure);
            }
            output += status_of(result);
        } else {
            output += "400 Bad Request";
            open = false;
        }
        output += "\r\nContent-Length: 0\r\n\r\n";

        timeout.reset(client_timeout);
        while (!output.empty()) {
            const ssize_t size = send(fd, output.data(), output.size(), MSG_NOSIGNAL);
            if (size >= 0) {
                output.erase(0, size);
            } else if (errno == EAGAIN) {
                const std::stop_callback on_shutdown(host.stopping.get_token(), hang_up);
                co_await host.loop.ready(fd, EPOLLOUT);
            } else {
                open = false;
                break;
            }
        }
    }
    hang_up();
    co_await host.loop.ready(fd, EPOLLIN); /* At once, but on the main thread. */
    host.coroutines--;
}

detached accept_clients(server &host, int listener) {
    host.coroutines++;
    for (;;) {
        co_await host.loop.ready(listener, EPOLLIN);
        if (host.stopping.stop_requested())
            break;
        const int fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            serve(host, fd);
        else if (errno != EAGAIN) /* Out of descriptors, the listener stays readable. */
            std::ignore = co_await host.timers.sleep_for(accept_pause);
    }
    host.coroutines--;
}

detached stop_on_signal(server &host, int listener) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
    const descriptor signals(check(signalfd(-1, &set, SFD_CLOEXEC), "signalfd"));
    co_await host.loop.ready(signals.fd, EPOLLIN);
    shutdown(listener, SHUT_RDWR);
    host.stopping.request_stop(); /* Wakes the coroutines that await a socket, */
    host.timers.stop();           /* and those that sleep. */
}

} // namespace

int main(int argc, char **argv) try {
    const auto port = parse_number<std::uint16_t>(argc == 2 ? argv[1] : "");
    if (!port)
        error(EXIT_FAILURE, 0, "usage: coroutine_server PORT (0 picks a free one)");
    const descriptor listener(
        check(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket"));
    server host;
    stop_on_signal(host, listener.fd);
    std::printf("listening on http://127.0.0.1:%u\n", listen_on(listener.fd, *port));
    check(std::fflush(stdout), "standard output");
    accept_clients(host, listener.fd);
    while (host.coroutines > 0)
        host.loop.run_once();
    return EXIT_SUCCESS;
} catch (const std::exception &failure) {
    error(0, 0, "%s", failure.what());
    return EXIT_FAILURE;
}
