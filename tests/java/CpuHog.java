/**
 * A task computes for 300 ms without blocking or yielding. The carrier never sleeps, yet no other
 * task can use it. Holds the carrier on every JDK.
 */
class CpuHog extends Case {
    static native long carrierCpuNanos();

    static void rankSearchResults() {
        long end = carrierCpuNanos() + 300_000_000L;
        while (carrierCpuNanos() < end) result += spin(result, 200_000);
    }

    @Override
    void run() throws Exception {
        start("search-1", CpuHog::rankSearchResults).join();
    }
}
