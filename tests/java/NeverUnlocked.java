import java.util.concurrent.locks.ReentrantLock;

/** The owner of a lock has ended. */
class NeverUnlocked extends Stall {
    static final ReentrantLock CART = new ReentrantLock();

    @Override
    void run() {
        await(spawn("quitter", CART::lock), Thread.State.TERMINATED);
        settle(5, Thread.State.WAITING, "shopper", CART::lock);
    }
}
