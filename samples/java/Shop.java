import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;

/**
 * A shop that takes each order on a virtual thread, and holds its carriers in three ways.
 *
 * <pre>pinsnoop run -- java samples/java/Shop.java [SECONDS]</pre>
 */
public class Shop {
    /** Sleeps inside a monitor, which pins on JDK 21 to 23. A ReentrantLock would not. */
    static class Gateway {
        synchronized void chargeCard(int order) throws InterruptedException {
            if (order % 4 == 0) backOff();
        }

        void backOff() throws InterruptedException {
            Thread.sleep(120);
        }
    }

    /** Waits inside a static initializer, which pins on every JDK, as does waiting for that. */
    static class TaxTable {
        static final int PERCENT = download();

        static int download() {
            try {
                Thread.sleep(200);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            return 19;
        }
    }

    /** Computes for long without yielding, which holds the carrier on every JDK. */
    static class Invoice {
        static volatile long checksum;

        static void render(int total) {
            long hash = total;
            for (long i = 0; i < 250_000_000; i++) hash = hash * 31 + (hash >>> 7);
            checksum = hash;
        }
    }

    static final Gateway GATEWAY = new Gateway();

    static int placeOrder(int order) throws InterruptedException {
        int total = 100 + TaxTable.PERCENT;
        GATEWAY.chargeCard(order);
        if (order % 16 == 0) Invoice.render(total);
        return total;
    }

    public static void main(String[] args) throws InterruptedException {
        int orders = 10 * (args.length > 0 ? Integer.parseInt(args[0]) : 2);
        ThreadFactory threads = Thread.ofVirtual().name("order-", 1).factory();
        try (var executor = Executors.newThreadPerTaskExecutor(threads)) {
            for (int i = 1; i <= orders; i++) {
                int order = i;
                executor.submit(() -> placeOrder(order));
                Thread.sleep(100);
            }
        }
        System.out.println(orders + " orders placed");
    }
}
