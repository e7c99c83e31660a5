/* asio's thread_pool. Outside the pool `defer` is `post`; inside, it spares a lock and a wake-up.
 */
#include <asio/defer.hpp>
#include <asio/thread_pool.hpp>

#include "bench/post/pool.h"

static asio::thread_pool *pool;

void pool_start(int workers) {
    pool = new asio::thread_pool(static_cast<std::size_t>(workers));
}

void pool_post(void *arg) {
    asio::defer(*pool, [arg] { job_run(arg); });
}
