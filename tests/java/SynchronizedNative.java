/** A task blocks in synchronized native methods, whose wrappers are compiled by then. */
class SynchronizedNative extends Case {
    /** It has more arguments than C has registers for, which moves the lock in the frame. */
    synchronized native void step(int millis, long a, double b, Object c, int[] d, int e, long f);

    static synchronized native void vacuum(int millis);

    void query(int millis) {
        step(millis, 1, 2, this, null, 3, 4);
        vacuum(millis);
    }

    @Override
    void run() throws Exception {
        for (int i = 0; i < 30_000; i++) query(0);
        start("query-1", () -> query(100)).join();
    }
}
