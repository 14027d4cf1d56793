import java.util.concurrent.locks.ReentrantLock;

/**
 * The only carrier is pinned, waiting for a lock. The owner's sleep is over, and it needs that
 * carrier to go on. Hangs on every JDK.
 */
class Starved extends Case {
    static final ReentrantLock CACHE = new ReentrantLock();

    static void refreshCache() {
        CACHE.lock();
        while (true) pause(50);
    }

    @Override
    void run() {
        startUntil(Thread.State.TIMED_WAITING, "refresher", Starved::refreshCache);
        startUntil(Thread.State.WAITING, "reader", () -> JniUpcallParks.forEachRow(CACHE::lock));
        for (int i = 0; i < 5; i++) start("bystander-" + i, () -> {});
        pause(200);
        gate("STUCK");
    }
}
