import java.util.concurrent.Semaphore;

/**
 * Negative: a task waits for a semaphore permit and unmounts. The idle carrier sleeps, with no
 * task on it.
 */
class NegSemaphoreWait extends Case {
    static final Semaphore POOL = new Semaphore(0);

    static void borrowConnection() {
        POOL.acquireUninterruptibly();
    }

    @Override
    void run() throws Exception {
        Thread task = start("borrower-1", NegSemaphoreWait::borrowConnection);
        while (!POOL.hasQueuedThreads()) pause(1);
        pause(120);
        POOL.release();
        task.join();
    }
}
