/** A task is the first user of a class whose static initializer computes. It cannot yield there. */
class StaticInitComputes extends Case {
    static class Index {
        static final long SIZE = build();
    }

    static long build() {
        CpuHog.rankSearchResults();
        return result;
    }

    @Override
    void run() throws Exception {
        start("indexer-1", () -> result += Index.SIZE).join();
    }
}
