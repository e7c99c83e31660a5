/* Fetches from replicas with libcurl, within a deadline. A slow attempt is hedged with a second
 * one, and a failed attempt is retried after a jittered backoff.
 *
 *   curl_client DEADLINE_MS URL...    Attempts take the URLs in turn, without a proxy.
 *
 * The timers' descriptor joins libcurl's own wait, so there is one thread and no lock. */
#include <curl/curl.h>
#include <error.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <tickpool.h>

enum { MAX_ATTEMPTS = 5, MAX_IN_FLIGHT = 2, DECIMAL = 10 };
#define HEDGE_AFTER TICK_MS(100)
#define FIRST_BACKOFF TICK_MS(20)

struct fetch {
    tick_service *timers;
    tick_timer next_attempt;
    CURLM *multi;
    CURL *attempts[MAX_ATTEMPTS];
    char **urls;
    int url_count, started, failed;
    bool done, succeeded;
};

static void require(bool condition, const char *what) {
    if (!condition)
        error(EXIT_FAILURE, 0, "%s failed", what);
}

/* A real client would keep each attempt's body, and use the winner's. */
static size_t discard(char *data, size_t size, size_t count, void *context) {
    (void)data, (void)context;
    return size * count;
}

static void start_attempt(void *arg, const tick_event *event);

/* Replaces any earlier plan. */
static void plan_attempt(struct fetch *fetch, tick_ns delay, tick_ns jitter) {
    tick_cancel(fetch->timers, fetch->next_attempt);
    if (fetch->started == MAX_ATTEMPTS || fetch->started - fetch->failed == MAX_IN_FLIGHT)
        return;
    const tick_spec spec = {
        .callback = start_attempt, .arg = fetch, .when = delay, .jitter = jitter};
    require(tick_schedule(fetch->timers, &spec, &fetch->next_attempt) == 0, "tick_schedule");
}

static void start_attempt(void *arg, const tick_event *event) {
    (void)event;
    struct fetch *fetch = arg;
    const char *url = fetch->urls[fetch->started % fetch->url_count];
    printf("%s %s\n", fetch->started > fetch->failed ? "hedging with" : "trying", url);

    CURL *attempt = fetch->attempts[fetch->started++] = curl_easy_init();
    require(attempt != NULL, "curl_easy_init");
    curl_easy_setopt(attempt, CURLOPT_URL, url);
    curl_easy_setopt(attempt, CURLOPT_PRIVATE, url);
    curl_easy_setopt(attempt, CURLOPT_PROXY, "");
    curl_easy_setopt(attempt, CURLOPT_FAILONERROR, 1L);
    /* Or abandoning an attempt would wait for its name lookup, however long past the deadline. */
    curl_easy_setopt(attempt, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(attempt, CURLOPT_WRITEFUNCTION, discard);
    require(curl_multi_add_handle(fetch->multi, attempt) == CURLM_OK, "curl_multi_add_handle");
    plan_attempt(fetch, HEDGE_AFTER, 0);
}

static void finish_attempt(struct fetch *fetch, const CURLMsg *message) {
    char *url;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &url);
    if (message->data.result == CURLE_OK) {
        printf("answered by %s\n", url);
        fetch->done = fetch->succeeded = true;
        return;
    }
    printf("failed %s: %s\n", url, curl_easy_strerror(message->data.result));
    /* Half of the backoff is random, so that clients that failed together retry apart. */
    const tick_ns backoff = FIRST_BACKOFF << fetch->failed++;
    plan_attempt(fetch, backoff / 2, backoff / 2);
    fetch->done = fetch->failed == MAX_ATTEMPTS;
}

static void give_up(void *arg, const tick_event *event) {
    (void)event;
    struct fetch *fetch = arg;
    puts("deadline exceeded");
    fetch->done = true;
}

static void run(struct fetch *fetch) {
    struct curl_waitfd timers = {.fd = tick_fd(fetch->timers), .events = CURL_WAIT_POLLIN};
    while (!fetch->done) {
        int count;
        require(curl_multi_poll(fetch->multi, &timers, 1, INT_MAX, NULL) == CURLM_OK &&
                    tick_poll(fetch->timers, 0) >= 0 &&
                    curl_multi_perform(fetch->multi, &count) == CURLM_OK,
                "polling");
        const CURLMsg *message;
        while (!fetch->done && (message = curl_multi_info_read(fetch->multi, &count)))
            finish_attempt(fetch, message);
    }
}

int main(int argc, char **argv) {
    char *end = NULL;
    const long deadline_ms = argc > 2 ? strtol(argv[1], &end, DECIMAL) : 0;
    if (deadline_ms <= 0 || deadline_ms > INT_MAX || *end != '\0')
        error(EXIT_FAILURE, 0, "usage: curl_client DEADLINE_MS URL...");

    require(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK, "curl_global_init");
    struct fetch fetch = {.multi = curl_multi_init(), .urls = argv + 2, .url_count = argc - 2};
    require(fetch.multi != NULL, "curl_multi_init");
    const tick_config config = {.driver = TICK_DRIVER_POLL};
    require(tick_service_create(&config, &fetch.timers) == 0, "tick_service_create");

    require(tick_after(fetch.timers, TICK_MS(deadline_ms), give_up, &fetch, NULL) == 0,
            "tick_after");
    plan_attempt(&fetch, 0, 0);
    run(&fetch);

    tick_service_destroy(fetch.timers);
    for (int i = 0; i < fetch.started; i++) { /* Also abandons the attempt that lost. */
        curl_multi_remove_handle(fetch.multi, fetch.attempts[i]);
        curl_easy_cleanup(fetch.attempts[i]);
    }
    curl_multi_cleanup(fetch.multi);
    curl_global_cleanup();
    return fetch.succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
