import java.util.concurrent.ForkJoinPool;

/** Negative: a platform thread and a fork-join worker do what would pin a virtual thread. */
class NegPlatformThreads extends Case {
    static synchronized void misbehave() {
        pause(60);
        JniCallBlocks.syncJournal(60);
        CpuHog.rankSearchResults();
    }

    @Override
    void run() throws Exception {
        Thread thread = Thread.ofPlatform().start(NegPlatformThreads::misbehave);
        try (var pool = new ForkJoinPool(1)) {
            pool.execute(NegPlatformThreads::misbehave);
        }
        thread.join();
    }
}
