/* The one header that a test includes. */
#ifndef TESTS_SUPPORT_SUPPORT_H
#define TESTS_SUPPORT_SUPPORT_H

#include <tickpool.h>

#include "tests/support/host.h"
#include "tests/support/probe.h"
#include "tests/support/random.h"
#include "tests/support/rig.h"
#include "tests/support/sync.h"
#include "tests/support/test.h"

#define HOUR TICK_S(3600)
#define CENTURY (HOUR * 24 * 36525)
#define KB INT64_C(1024)
#define MB (1024 * KB)

/* Enough timers for the service to use its wheels. */
enum { CROWD = 4000 };

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED 1
#endif
#endif
#ifndef SANITIZED
#define SANITIZED 0
#endif

/* Sanitizers and emulators are slow, so they get a share of the counts that run to millions. */
#ifndef IS_SLOW
#define IS_SLOW SANITIZED
#endif
#define SCALED(count) ((count) / (IS_SLOW ? 20 : 1))

#endif
