/** Negative: one task keeps its carrier busy for long, but yields every few microseconds. */
class NegYieldLoop extends Case {
    static volatile boolean done;

    static void pollPolitely() {
        while (!done) {
            result = spin(result, 10_000);
            Thread.yield();
        }
    }

    @Override
    void run() throws Exception {
        Thread task = start("poller-1", NegYieldLoop::pollPolitely);
        pause(500);
        done = true;
        task.join();
    }
}
