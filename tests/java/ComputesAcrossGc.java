/** Two tasks compute while their garbage keeps the collector busy. Only one of them yields. */
class ComputesAcrossGc extends Case {
    static volatile Object garbage;
    static long state;

    static void compute(long millis) {
        long end = CpuHog.carrierCpuNanos() + millis * 1_000_000;
        while (CpuHog.carrierCpuNanos() < end) {
            state = spin(state, 20_000);
            garbage = new byte[20_000];
        }
    }

    @Override
    void run() throws Exception {
        start("polite", () -> {
            for (int i = 0; i < 12; i++) {
                compute(28);
                Thread.yield();
            }
        }).join();
        start("greedy", () -> compute(300)).join();
    }
}
