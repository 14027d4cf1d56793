import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Two locks of one class, each held across a slow call. The owners change; the queues stay. */
class SlowLocks extends Stall {
    static final Lock RATES = new ReentrantLock(true), TAXES = new ReentrantLock(true);

    static void locked(Lock lock, Runnable work) {
        lock.lock();
        try {
            work.run();
        } finally {
            lock.unlock();
        }
    }

    static void convert() {
        while (true) locked(RATES, () -> pause(100));
    }

    static void addTax() {
        while (true) locked(TAXES, () -> pause(200));
    }

    @Override
    void run() {
        spawn(40, "convert", SlowLocks::convert);
        spawn(20, "tax", SlowLocks::addTax);
    }
}
