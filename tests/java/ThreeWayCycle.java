import static java.lang.Thread.State.WAITING;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Two tasks and a platform thread deadlock, each on another kind of lock. Requests queue behind. */
class ThreeWayCycle extends Stall {
    static final Object LEDGER = new Object();
    static final Lock STOCK = new ReentrantLock(), PRICES = new ReentrantReadWriteLock().writeLock();
    static final CountDownLatch TAKEN = new CountDownLatch(3);

    static void meet() throws InterruptedException {
        TAKEN.countDown();
        TAKEN.await();
    }

    static void book() throws InterruptedException {
        synchronized (LEDGER) {
            meet();
            STOCK.lock();
        }
    }

    static void restock() throws InterruptedException {
        STOCK.lock();
        meet();
        PRICES.lock();
    }

    static void reprice() throws InterruptedException {
        PRICES.lock();
        meet();
        synchronized (LEDGER) {
            result++;
        }
    }

    static void order() {
        STOCK.lock();
    }

    @Override
    void run() throws InterruptedException {
        spawn("booker", ThreeWayCycle::book);
        spawn("restocker", ThreeWayCycle::restock);
        Thread repricer = platform("repricer", ThreeWayCycle::reprice);
        TAKEN.await();
        await(repricer, Thread.State.BLOCKED);
        settle(20, WAITING, "order", ThreeWayCycle::order);
    }
}
