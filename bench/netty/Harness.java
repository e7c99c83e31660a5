// The harness of bench/harness, in Java: the same command line, records, crews and counts.

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;

class Harness {
    static final long US = 1_000, MS = 1_000_000, SECOND = 1_000_000_000, PATIENCE = 10 * SECOND;
    static final int BATCH = 1000, SAMPLES = 10, WARM_UP_SAMPLES = 2, LONGS_APART = 16, KB = 1024;

    static String stepName; // Null while the compiler warms up.
    static int threads, timerCount;
    static long phase;

    static long now() {
        return System.nanoTime();
    }

    static void sleepUntil(long deadline) {
        for (long left; (left = deadline - now()) > 0;) {
            LockSupport.parkNanos(left);
        }
    }

    static void record(String field, long... values) {
        if (stepName != null) {
            StringBuilder line = new StringBuilder(stepName).append('.').append(field);
            for (long value : values) {
                line.append(' ').append(value);
            }
            System.out.println(line);
        }
    }

    static long residentBytes() throws IOException {
        String status = Files.readString(Path.of("/proc/self/status"));
        int start = status.indexOf(':', status.indexOf("RssAnon")) + 1;
        return Long.parseLong(status.substring(start, status.indexOf("kB", start)).trim()) * KB;
    }

    /** Counts firings, which all come from the wheel's one thread. */
    static class Group {
        final AtomicLong fired = new AtomicLong();

        void fire() {
            fired.lazySet(fired.get() + 1);
        }

        /** Returns the last time at which it saw fewer than {@code total}. */
        long await(long total, long limit) {
            long unfinished = 0;
            for (long seen = now(); unfinished < limit && fired.get() < total; seen = now()) {
                unfinished = seen;
                sleepUntil(seen + MS);
            }
            return unfinished;
        }

        void check(long expected) {
            await(expected, now() + PATIENCE);
            record("count", expected, fired.getAndSet(0));
        }
    }

    /** Sets itself up, then passes its batch to {@code crew.repeat}. */
    interface Work {
        void run(Crew crew, int index);
    }

    static final class Crew {
        private final Thread[] hands = new Thread[threads];
        private final AtomicLongArray done = new AtomicLongArray(threads * LONGS_APART);
        private final Phaser ready = new Phaser(threads + 1);
        private volatile boolean stopping;

        Crew(Work work) {
            for (int i = 0; i < hands.length; i++) {
                int index = i;
                hands[i] = new Thread(() -> work.run(this, index));
                hands[i].start();
            }
            ready.arriveAndAwaitAdvance();
        }

        void repeat(int index, Runnable batch) {
            ready.arriveAndAwaitAdvance();
            do {
                batch.run();
                done.addAndGet(index * LONGS_APART, BATCH);
            } while (!stopping);
        }

        long done() {
            long total = 0;
            for (int i = 0; i < hands.length; i++) {
                total += done.get(i * LONGS_APART);
            }
            return total;
        }

        long stop() throws InterruptedException {
            stopping = true;
            for (Thread hand : hands) {
                hand.join();
            }
            return done();
        }
    }

    static void measure(Work work) throws IOException, InterruptedException {
        LongStream.Builder resident = LongStream.builder().add(0).add(residentBytes());
        Crew crew = new Crew(work);
        long origin = now(), began = 0, doneBefore = 0;
        for (int sample = -WARM_UP_SAMPLES; sample < SAMPLES; sample++) {
            if (sample == 0) {
                began = now();
                doneBefore = crew.done();
            }
            sleepUntil(now() + phase / SAMPLES);
            resident.add(now() - origin).add(residentBytes());
        }
        long done = crew.done() - doneBefore, elapsed = now() - began;
        crew.stop();
        record("rate", done, elapsed);
        record("resident", resident.build().toArray());
    }

    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        timerCount = Integer.parseInt(args[1]);
        phase = Long.parseLong(args[2]) * MS;
        for (int i = 3; i < args.length; i++) {
            String[] parts = (args[i] + "/1").split("/");
            if (i == 3) {
                Workloads.warmUp(parts[0]);
            }
            stepName = args[i];
            threads = Integer.parseInt(parts[1]);
            Workloads.perform(parts[0]);
        }
        Runtime.getRuntime().halt(0);
    }
}
