import static java.lang.Thread.State.TIMED_WAITING;
import static java.lang.Thread.State.WAITING;

import java.util.concurrent.Semaphore;

/**
 * Exports hold every permit of one limit. Two kinds of bystander are in the same function: some hold
 * a permit of another limit, and some have given theirs back.
 */
class TakenPermits extends Stall {
    static class Limit {
        final Semaphore permits;

        Limit(int count) {
            permits = new Semaphore(count);
        }

        void run(Runnable work, Runnable afterwards) throws InterruptedException {
            permits.acquire();
            try {
                work.run();
            } finally {
                permits.release();
            }
            afterwards.run();
        }
    }

    static final Limit DATABASE = new Limit(3), MAIL = new Limit(100);

    static void export() throws InterruptedException {
        DATABASE.run(Stall::forever, () -> {});
    }

    static void sendMail() throws InterruptedException {
        MAIL.run(Stall::forever, () -> {});
    }

    static void reply() throws InterruptedException {
        DATABASE.run(() -> {}, Stall::forever);
    }

    static void lookUp() throws InterruptedException {
        DATABASE.run(() -> {}, () -> {});
    }

    @Override
    void run() {
        settle(6, TIMED_WAITING, "reply", TakenPermits::reply);
        settle(5, TIMED_WAITING, "mail", TakenPermits::sendMail);
        settle(3, TIMED_WAITING, "export", TakenPermits::export);
        settle(25, WAITING, "lookup", TakenPermits::lookUp);
    }
}
