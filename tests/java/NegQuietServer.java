import static java.lang.Thread.State.TIMED_WAITING;
import static java.lang.Thread.State.WAITING;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Many tasks wait for long, and all is well. */
class NegQuietServer extends Stall {
    static final Semaphore JOBS = new Semaphore(0);
    static final Lock BUFFER = new ReentrantLock(), LEADER = new ReentrantLock();

    static void consume() throws InterruptedException {
        while (true) {
            JOBS.acquire();
            BUFFER.lock();
            try {
                result++;
            } finally {
                BUFFER.unlock();
            }
        }
    }

    @Override
    void run() {
        var queue = new LinkedBlockingQueue<Object>();
        var news = new CompletableFuture<Object>();
        var shutdown = new CountDownLatch(1);
        settle(20, WAITING, "consumer", NegQuietServer::consume);
        settle(20, WAITING, "taker", queue::take);
        settle(20, WAITING, "long-poll", news::get);
        settle(20, WAITING, "service", shutdown::await);
        settle(20, TIMED_WAITING, "timer", Stall::forever);
        for (int i = 0; i < 4; i++) await(platform("worker", NegQuietServer::consume), WAITING);
        LEADER.lock();
        settle(1, WAITING, "standby", LEADER::lock);
    }
}
