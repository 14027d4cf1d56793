import java.util.concurrent.locks.ReentrantLock;

/**
 * Negative: two tasks take turns to sleep while they hold a ReentrantLock. Owner and waiter
 * both unmount.
 */
class NegReentrantLockSleep extends Case {
    static final ReentrantLock GATEWAY = new ReentrantLock();

    static void chargeCard() {
        GATEWAY.lock();
        try {
            pause(120);
        } finally {
            GATEWAY.unlock();
        }
    }

    @Override
    void run() throws Exception {
        Thread first = start("payment-1", NegReentrantLockSleep::chargeCard);
        Thread second = start("payment-2", NegReentrantLockSleep::chargeCard);
        first.join();
        second.join();
    }
}
