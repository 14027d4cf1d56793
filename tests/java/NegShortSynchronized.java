import java.util.ArrayList;
import java.util.List;

/**
 * Negative: tasks enter a monitor often but never block in it, and sleep only after leaving
 * it. With one carrier the monitor is never contended.
 */
class NegShortSynchronized extends Case {
    static final Object COUNTERS = new Object();
    static long hits;

    static void countHit() {
        synchronized (COUNTERS) {
            hits++;
        }
    }

    static void serveRequests() {
        for (int round = 0; round < 50; round++) {
            for (int i = 0; i < 200; i++) countHit();
            pause(2);
        }
        pause(120);
    }

    @Override
    void run() throws Exception {
        List<Thread> tasks = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            tasks.add(start("worker-" + i, NegShortSynchronized::serveRequests));
        }
        for (Thread task : tasks) task.join();
    }
}
