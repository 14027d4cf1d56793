import java.time.Duration;
import java.util.ArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * {@code java SpareCarriers TASKS WAITS}. Up to JDK 23 each Object.wait holds its carrier and makes
 * the scheduler add another. The first wait of each task lasts until all of them have a carrier.
 * Many of the others end during a collection, and so at a safepoint.
 */
class SpareCarriers {
    static final AtomicInteger waiting = new AtomicInteger();

    static void waitOften(Object own, int times) {
        synchronized (own) {
            waiting.incrementAndGet();
            try {
                for (int i = 0; i < times; i++) own.wait(i == 0 ? 0 : 100);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        int count = Integer.parseInt(arguments[0]), times = Integer.parseInt(arguments[1]);
        var monitors = new ArrayList<Object>();
        var tasks = new ArrayList<Thread>();
        for (int i = 0; i < count; i++) {
            Object own = new Object();
            monitors.add(own);
            tasks.add(Thread.startVirtualThread(() -> waitOften(own, times)));
        }
        while (waiting.get() < count) Thread.sleep(10);
        Thread.sleep(200);
        for (Object own : monitors) {
            synchronized (own) {
                own.notify();
            }
        }
        for (Thread task : tasks) {
            while (!task.join(Duration.ofMillis(10))) System.gc();
        }
    }
}
