import java.util.concurrent.Semaphore;

/**
 * A store whose orders stall with no pin: slow reports take every connection to its database. With
 * {@code fixed}, reports get a limit of their own.
 *
 * <pre>java samples/java/Store.java [fixed]</pre>
 */
public class Store {
    static final Semaphore CONNECTIONS = new Semaphore(4, true);
    static final Semaphore REPORT_SLOT = new Semaphore(1);

    interface Request {
        void handle() throws InterruptedException;
    }

    static void query(long millis) throws InterruptedException {
        CONNECTIONS.acquire();
        try {
            Thread.sleep(millis);
        } finally {
            CONNECTIONS.release();
        }
    }

    static void placeOrder() throws InterruptedException {
        query(2);
    }

    static void exportReport() throws InterruptedException {
        query(30_000);
    }

    /** A report that finds the slot taken is turned away, and its client tries again later. */
    static void exportOneReport() throws InterruptedException {
        if (!REPORT_SLOT.tryAcquire()) return;
        try {
            exportReport();
        } finally {
            REPORT_SLOT.release();
        }
    }

    static void startClients(int count, String name, Request request) {
        Thread.Builder threads = Thread.ofVirtual().name(name, 1);
        for (int i = 0; i < count; i++) {
            threads.start(() -> {
                try {
                    for (; ; Thread.sleep(200)) request.handle();
                } catch (InterruptedException e) {
                    Thread.currentThread().interrupt();
                }
            });
        }
    }

    public static void main(String[] args) throws InterruptedException {
        startClients(8, "report-", args.length > 0 ? Store::exportOneReport : Store::exportReport);
        startClients(50, "order-", Store::placeOrder);
        System.out.println("The store is open.");
        Thread.currentThread().join();
    }
}
