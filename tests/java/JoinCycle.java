import static java.lang.Thread.State.WAITING;

import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** A task joins a child that needs its lock. */
class JoinCycle extends Stall {
    static final Lock CACHE = new ReentrantLock();

    static void refresh() throws InterruptedException {
        CACHE.lock();
        await(spawn("loader", CACHE::lock), WAITING).join();
    }

    @Override
    void run() {
        await(spawn("refresher", JoinCycle::refresh), WAITING);
    }
}
