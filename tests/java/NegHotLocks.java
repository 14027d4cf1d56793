import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** The same tasks are in the same queues at every look, but none waits for long. */
class NegHotLocks extends Stall {
    static final Lock LOCK = new ReentrantLock(true);
    static final Semaphore PERMITS = new Semaphore(2, true);
    static final int CLIENTS = Integer.getInteger("clients", 8);

    static synchronized void underMonitor() {
        pause(1);
    }

    static void underLock() {
        LOCK.lock();
        try {
            pause(1);
        } finally {
            LOCK.unlock();
        }
    }

    static void withPermit() throws InterruptedException {
        PERMITS.acquire();
        try {
            pause(1);
        } finally {
            PERMITS.release();
        }
    }

    static void repeat(String name, Work work) {
        spawn(CLIENTS, name, () -> {
            for (; ; pause(1)) work.run();
        });
    }

    @Override
    void run() {
        if (Runtime.version().feature() >= 24) repeat("monitor", NegHotLocks::underMonitor);
        repeat("lock", NegHotLocks::underLock);
        repeat("permit", NegHotLocks::withPermit);
    }
}
