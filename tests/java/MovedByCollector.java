/**
 * A collection moves a task, its frames and its lock while it is unmounted. It then blocks in JNI
 * inside a monitor, with its outer frames still in the heap. Holds the carrier on every JDK.
 */
class MovedByCollector extends Case {
    static class Journal {
        synchronized void append() {
            JniCallBlocks.syncJournal(120);
        }
    }

    static volatile boolean collected;

    static void settleAccounts(Journal journal) {
        visitAccount(30, journal);
    }

    static void visitAccount(int depth, Journal journal) {
        if (depth > 0) {
            visitAccount(depth - 1, journal);
            return;
        }
        while (!collected) pause(20);
        journal.append();
    }

    @Override
    void run() throws Exception {
        Journal journal = new Journal();
        Thread task = start("settle-1", () -> settleAccounts(journal));
        await(task, Thread.State.TIMED_WAITING);
        System.gc();
        collected = true;
        task.join();
    }
}
