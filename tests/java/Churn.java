import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;

/** Brief tasks go from one kind of wait to the next, while the collector keeps moving them. */
class Churn extends Case {
    static final Semaphore IN_FLIGHT = new Semaphore(300), CONNECTIONS = new Semaphore(20);
    static final ReentrantLock INVENTORY = new ReentrantLock(true);
    static volatile byte[] page;

    static void borrowConnection() {
        CONNECTIONS.acquireUninterruptibly();
    }

    static void reserveStock() {
        INVENTORY.lock();
    }

    static void serve() {
        page = new byte[32 * 1024];
        borrowConnection();
        pause(2);
        reserveStock();
        Thread.yield();
        INVENTORY.unlock();
        CONNECTIONS.release();
        IN_FLIGHT.release();
    }

    @Override
    void run() {
        long end = System.nanoTime() + Integer.getInteger("seconds", 2) * 1_000_000_000L;
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            while (System.nanoTime() < end) {
                IN_FLIGHT.acquireUninterruptibly();
                executor.execute(Churn::serve);
            }
        }
    }
}
