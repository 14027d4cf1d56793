/** Tasks wait for a flag by yielding. */
class Yielders extends Stall {
    static volatile boolean ready;

    static void awaitReady() {
        while (!ready) Thread.yield();
    }

    @Override
    void run() {
        spawn(50, "poll", Yielders::awaitReady);
    }
}
