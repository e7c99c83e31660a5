// The workloads of bench/workloads on Netty's HashedWheelTimer, at its finest tick.

import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

final class Workloads extends Harness {
    static final long STANDING_MIN = 60 * SECOND, STANDING_MAX = 3600 * SECOND;
    static final long CHURN_MIN = SECOND, CHURN_MAX = 30 * SECOND, FIRE_MAX = 10 * MS;
    static final long PROBE_MIN = MS, PROBE_MAX = 50 * MS, SETTLING_TIME = 50 * MS;
    static final int OLD_SHARE = 10, BATCH_GROUPS = 256, TIMERS_PER_PROBE = 1000;
    static final int REHEARSAL_SHARE = 16, PROBES_PER_MS = 10, IDLE_TIMERS = 1000, IDLE_PHASES = 6;
    static final int BUCKETS = 1 << 16; // Each tick walks one, so a million timers need many.

    static final HashedWheelTimer WHEEL = new HashedWheelTimer(1, TimeUnit.MILLISECONDS, BUCKETS);
    static final Task MAIN = new Task(), PROBES = new Task();
    static Timeout[] standing;

    static final class Task extends Group implements TimerTask {
        @Override
        public void run(Timeout timeout) {
            fire();
        }
    }

    static final class Probe implements TimerTask {
        final long deadline;
        final Group group;
        long started;

        Probe(long deadline, Group group) {
            this.deadline = deadline;
            this.group = group;
        }

        @Override
        public void run(Timeout timeout) {
            started = now();
            group.fire();
        }
    }

    /** Has the compiler see the paths that the first step needs. */
    static void warmUp(String step) throws Exception {
        threads = 1;
        if (step.startsWith("storm") || step.equals("fire") || step.equals("idle")
            || step.equals("lateness")) {
            fire();
        } else {
            measure(churn(BATCH));
            MAIN.check(BATCH);
        }
    }

    static void perform(String step) throws Exception {
        switch (step) {
            case "memory" -> memory();
            case "churn" -> measureChurn(BATCH);
            case "churn-old" -> measureChurn(timerCount / OLD_SHARE / BATCH * BATCH);
            case "reset" -> reset();
            case "fire" -> fire();
            case "storm-instant" -> storm(0);
            case "storm-spread" -> storm(MS);
            case "lateness" -> lateness();
            case "busy-churn" -> busyChurn();
            case "busy-compact" -> busyCompact();
            case "idle" -> idle();
            default -> throw new IllegalArgumentException("no step " + step);
        }
    }

    static Timeout after(long delay, TimerTask task) {
        return WHEEL.newTimeout(task, delay, TimeUnit.NANOSECONDS);
    }

    static Timeout[] arm(int count, long low, long high) {
        SplittableRandom random = new SplittableRandom(count);
        Timeout[] timers = new Timeout[count];
        Arrays.setAll(timers, i -> after(random.nextLong(low, high + 1), MAIN));
        return timers;
    }

    static void cancel(Timeout[] timers) {
        for (Timeout timer : timers) {
            timer.cancel();
        }
    }

    static void fireBatch(Timeout[] timers, int first) {
        for (int i = first; i < first + BATCH; i++) {
            if (timers[i].cancel()) {
                after(0, MAIN);
            }
        }
    }

    /** Settles, collects garbage, and returns the live heap. */
    static long settle() {
        sleepUntil(now() + SETTLING_TIME);
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    static void stand() {
        if (standing == null) {
            standing = arm(timerCount, STANDING_MIN, STANDING_MAX);
            settle();
        }
    }

    static void memory() {
        long before = settle();
        standing = arm(timerCount, STANDING_MIN, STANDING_MAX);
        record("bytes", settle() - before, timerCount);
    }

    static void idle() {
        arm(IDLE_TIMERS, STANDING_MIN, STANDING_MAX);
        settle();
        record("watch", IDLE_PHASES * phase);
        sleepUntil(now() + IDLE_PHASES * phase);
    }

    static Work churn(int inFlight) {
        return (crew, index) -> {
            Timeout[] ring = arm(inFlight, CHURN_MIN, CHURN_MAX);
            SplittableRandom random = new SplittableRandom(index);
            int[] youngest = {inFlight - BATCH};
            crew.repeat(index, () -> {
                int first = youngest[0] = (youngest[0] + BATCH) % inFlight;
                for (int i = first; i < first + BATCH; i++) {
                    ring[i].cancel();
                    ring[i] = after(scaled(random, CHURN_MAX - CHURN_MIN) + CHURN_MIN, MAIN);
                }
            });
            fireBatch(ring, youngest[0]);
            cancel(ring);
        };
    }

    /** A number below {@code bound}, without a division. */
    static long scaled(SplittableRandom random, long bound) {
        return Math.multiplyHigh(random.nextLong() >>> 1, bound << 1);
    }

    static void measureChurn(int inFlight) throws Exception {
        stand();
        long began = now(), expected = (long) threads * BATCH;
        measure(churn(inFlight));
        if (inFlight > BATCH && now() - began >= CHURN_MIN) { // Old timers may have come due.
            MAIN.await(expected, now() + PATIENCE);
            sleepUntil(now() + SETTLING_TIME);
            MAIN.fired.accumulateAndGet(expected, Math::min);
        }
        MAIN.check(expected);
    }

    static void reset() throws Exception {
        Timeout[] timers = arm(timerCount, CHURN_MAX, CHURN_MAX);
        settle();
        SplittableRandom random = new SplittableRandom(0);
        measure((crew, index) -> crew.repeat(index, () -> {
            for (int i = 0; i < BATCH; i++) {
                int chosen = (int) scaled(random, timers.length);
                timers[chosen].cancel();
                timers[chosen] = after(CHURN_MAX, MAIN);
            }
        }));
        fireBatch(timers, 0);
        MAIN.check(BATCH);
    }

    static void awaitBatch(Group group, long armed) {
        long limit = now() + PATIENCE;
        if (group.await(armed, limit) >= limit) {
            throw new IllegalStateException("firing every timer failed");
        }
    }

    static void fire() throws InterruptedException {
        Task[] groups = new Task[BATCH_GROUPS];
        Arrays.setAll(groups, i -> new Task());
        long[] armed = new long[BATCH_GROUPS];
        int share = BATCH_GROUPS / threads;
        long began = now();
        Crew hands = new Crew((crew, index) -> {
            SplittableRandom random = new SplittableRandom(index);
            int[] turn = {0};
            crew.repeat(index, () -> {
                int batch = index * share + turn[0]++ % share;
                awaitBatch(groups[batch], armed[batch]);
                for (int i = 0; i < BATCH; i++) {
                    after(scaled(random, FIRE_MAX), groups[batch]);
                }
                armed[batch] += BATCH;
            });
        });
        sleepUntil(now() + phase);
        long done = hands.stop(), fired = 0;
        for (int batch = 0; batch < BATCH_GROUPS; batch++) {
            awaitBatch(groups[batch], armed[batch]);
            fired += groups[batch].fired.get();
        }
        record("rate", done, now() - began);
        record("count", done, fired);
    }

    static void recordProbes(String field, Probe[] probes, long origin) {
        record(field, Arrays.stream(probes).filter(probe -> probe.started != 0)
            .flatMapToLong(probe -> LongStream.of(probe.deadline - origin, probe.started - origin))
            .toArray());
    }

    static void storm(long spread) {
        long began = now(), quiet = timerCount * US;
        cancel(arm(timerCount / REHEARSAL_SHARE, STANDING_MIN, STANDING_MIN));
        long instant = now() + (now() - began) * REHEARSAL_SHARE + quiet;
        Probe[] probes = new Probe[(timerCount - 1) / TIMERS_PER_PROBE + 1];
        SplittableRandom random = new SplittableRandom(0);
        for (int i = 0; i < timerCount; i++) {
            long deadline = instant + scaled(random, spread);
            TimerTask task = MAIN;
            if (i % TIMERS_PER_PROBE == 0) {
                task = probes[i / TIMERS_PER_PROBE] = new Probe(deadline, MAIN);
            }
            after(deadline - now(), task);
        }
        record("quiet", instant - now());
        sleepUntil(instant);
        long limit = instant + spread + quiet, unfinished = MAIN.await(timerCount, limit);
        record(unfinished < limit ? "unfinished" : "capped", unfinished - instant);
        if (unfinished < limit) {
            MAIN.check(timerCount);
        }
        recordProbes("storm", probes, instant);
    }

    static void lateness() {
        Probe[] probes = new Probe[(int) (2 * phase / MS) * PROBES_PER_MS];
        SplittableRandom random = new SplittableRandom(0);
        long began = now();
        for (int i = 0; i < probes.length; i++) {
            sleepUntil(began + i / PROBES_PER_MS * MS);
            probes[i] = new Probe(now() + random.nextLong(PROBE_MIN, PROBE_MAX), PROBES);
            after(probes[i].deadline - now(), probes[i]);
        }
        PROBES.check(probes.length);
        recordProbes("probes", probes, began);
    }

    static void busyChurn() throws InterruptedException {
        stand();
        Crew crew = new Crew(churn(BATCH));
        lateness();
        crew.stop();
        MAIN.check((long) threads * BATCH);
    }

    static void busyCompact() throws InterruptedException {
        stand();
        Thread canceller = new Thread(() -> {
            sleepUntil(now() + PROBE_MAX);
            cancel(standing);
        });
        canceller.start();
        lateness();
        canceller.join();
    }
}
