/* What an adapter gives the post workloads: a pool of threads. Each program links one adapter. */
#ifndef BENCH_POOL_H
#define BENCH_POOL_H

#ifdef __cplusplus
extern "C" {
#endif

void pool_start(int workers);

/* Has a worker call job_run(arg). Any thread may call it, a worker included. */
void pool_post(void *arg);

/* Supplied by the workloads. */
void job_run(void *arg);

#ifdef __cplusplus
}
#endif
#endif
