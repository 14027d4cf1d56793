/**
 * A task computes for 300 ms without blocking or yielding. The carrier never sleeps, yet no other
 * task can use it. Holds the carrier on every JDK.
 */
class CpuHog extends Case {
    static long score;

    static native long carrierCpuNanos();

    static void rankSearchResults() {
        long end = carrierCpuNanos() + 300_000_000L;
        while (carrierCpuNanos() < end) score += spin(score, 200_000);
    }

    @Override
    void run() throws Exception {
        start("search-1", CpuHog::rankSearchResults).join();
    }
}
