import java.util.concurrent.locks.ReentrantLock;

/**
 * Both carriers are held by tasks that wait for a lock inside synchronized. The lock is free, but
 * next in line is an unmounted task that can never get a carrier. Hangs on JDK 21 to 23, given
 * two carriers.
 */
class AllCarriersDeadlock extends Case {
    static final ReentrantLock REPORTER = new ReentrantLock(true);

    static void reportSpan() {
        REPORTER.lock();
        REPORTER.unlock();
    }

    static void finishSpan(Object span) {
        synchronized (span) {
            reportSpan();
        }
    }

    static void enqueue(String name, Runnable work) {
        Thread task = start(name, work);
        while (!REPORTER.hasQueuedThread(task) || task.getState() != Thread.State.WAITING) pause(1);
    }

    @Override
    void run() {
        REPORTER.lock();
        enqueue("next-in-line", AllCarriersDeadlock::reportSpan);
        enqueue("request-1", () -> finishSpan(new Object()));
        enqueue("request-2", () -> finishSpan(new Object()));
        REPORTER.unlock();
        gate("STUCK");
    }
}
