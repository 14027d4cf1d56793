import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Two tasks take two locks in opposite orders, and back off when the second times out. */
class NegTimedCycles extends Stall {
    static void transfer(Lock from, Lock to) throws InterruptedException {
        for (; ; pause(1)) {
            from.lock();
            pause(20);
            if (to.tryLock(1500, MILLISECONDS)) to.unlock();
            from.unlock();
        }
    }

    @Override
    void run() {
        Lock savings = new ReentrantLock(), checking = new ReentrantLock();
        spawn("deposit", () -> transfer(savings, checking));
        spawn("withdrawal", () -> transfer(checking, savings));
    }
}
