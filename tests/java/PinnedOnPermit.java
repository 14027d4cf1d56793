import static java.lang.Thread.State.WAITING;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;

/** Pinned tasks on both carriers wait for the one permit, whose holder is queued behind them. */
class PinnedOnPermit extends Stall {
    static final Semaphore CONNECTION = new Semaphore(1);

    static void query(Work work) throws Exception {
        CONNECTION.acquire();
        try {
            work.run();
        } finally {
            CONNECTION.release();
        }
    }

    @Override
    void run() {
        var reply = new CountDownLatch(1);
        await(spawn("holder", () -> query(reply::await)), WAITING);
        settle(2, WAITING, "pinned", pinned(() -> query(() -> {})));
        reply.countDown();
        spawn(4, "bystander", () -> {});
    }
}
