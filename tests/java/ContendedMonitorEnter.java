/**
 * A task waits to enter a monitor that a platform thread owns. The task itself holds no
 * monitor. Holds the carrier on JDK 21 to 23.
 */
class ContendedMonitorEnter extends Case {
    static final Object LEDGER = new Object();
    static int entries;

    static void postEntry() {
        synchronized (LEDGER) {
            entries++;
        }
    }

    static void closeBooks(Thread poster) {
        synchronized (LEDGER) {
            poster.start();
            await(poster, Thread.State.BLOCKED);
            pause(120);
        }
    }

    @Override
    void run() throws Exception {
        Thread task = unstarted("poster-1", ContendedMonitorEnter::postEntry);
        closeBooks(task);
        task.join();
    }
}
