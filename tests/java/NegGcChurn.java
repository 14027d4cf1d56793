import java.util.ArrayList;
import java.util.List;

/**
 * Negative: tasks allocate heavily and unmount often, while a large live set makes collections
 * slow. A collection stops the carrier with a task mounted, which is not the fault of that
 * task.
 */
class NegGcChurn extends Case {
    record Account(Account previous, long id) {}

    static final Account[] ACCOUNTS = new Account[1000];
    static volatile byte[] lastPage;
    static volatile boolean done;

    static void renderPages() {
        while (!done) {
            for (int i = 0; i < 200; i++) lastPage = new byte[4096];
            pause(1);
        }
    }

    @Override
    void run() throws Exception {
        for (int i = 0; i < 1_500_000; i++) ACCOUNTS[i % 1000] = new Account(ACCOUNTS[i % 1000], i);
        List<Thread> tasks = new ArrayList<>();
        for (int i = 0; i < 16; i++) tasks.add(start("worker-" + i, NegGcChurn::renderPages));
        for (int i = 0; i < 2; i++) {
            pause(120);
            System.gc();
        }
        done = true;
        for (Thread task : tasks) task.join();
    }
}
