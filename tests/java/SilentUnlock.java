import static java.lang.Thread.State.WAITING;

import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.ReentrantLock;

/** A lock is freed without a wake-up. Needs java.util.concurrent.locks opened. */
class SilentUnlock extends Stall {
    static final ReentrantLock OUTBOX = new ReentrantLock();

    static void flush() {
        OUTBOX.lock();
    }

    @Override
    void run() throws ReflectiveOperationException {
        var sync = ReentrantLock.class.getDeclaredField("sync");
        var state = AbstractQueuedSynchronizer.class.getDeclaredField("state");
        sync.setAccessible(true);
        state.setAccessible(true);
        OUTBOX.lock();
        await(spawn("flusher", SilentUnlock::flush), WAITING);
        state.setInt(sync.get(OUTBOX), 0);
    }
}
