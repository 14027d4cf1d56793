import static java.lang.Thread.State.WAITING;

import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.StampedLock;

/**
 * A permit and a stamped lock are free, but it is the turn of two unmounted tasks, and both
 * carriers are pinned behind them. Hangs on every JDK, given two carriers.
 */
class FreeButNoCarrier extends Case {
    @Override
    void run() {
        Semaphore permits = new Semaphore(0, true);
        StampedLock lock = new StampedLock();
        long stamp = lock.writeLock();
        startUntil(WAITING, "permit-next", permits::acquireUninterruptibly);
        startUntil(WAITING, "stamp-next", lock::writeLock);
        startUntil(WAITING, "permit-waiter", Tangle.pinned(permits::acquireUninterruptibly));
        startUntil(WAITING, "stamp-waiter", Tangle.pinned(lock::writeLock));
        permits.release();
        lock.unlock(stamp);
        gate("STUCK");
    }
}
