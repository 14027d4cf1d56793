import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;

/** Tasks that have taken every permit each ask for a second one. */
class NestedPermits extends Stall {
    static final Semaphore CONNECTIONS = new Semaphore(2);

    static void transact(Work work) throws Exception {
        CONNECTIONS.acquire();
        try {
            work.run();
        } finally {
            CONNECTIONS.release();
        }
    }

    @Override
    void run() {
        Phaser allTaken = new Phaser(3);
        spawn(2, "transfer", () -> transact(() -> {
            allTaken.arriveAndAwaitAdvance();
            transact(() -> {});
        }));
        allTaken.arriveAndAwaitAdvance();
        settle(6, Thread.State.WAITING, "query", () -> transact(() -> {}));
    }
}
