import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;

/** Pinned tasks on both carriers each wait for a task that they have started. */
class PinnedOnFuture extends Stall {
    static final Executor TASKS = work -> Thread.ofVirtual().name("supplier").start(work);

    @Override
    void run() throws InterruptedException {
        var both = new CountDownLatch(2);
        CompletableFuture.supplyAsync(() -> 1, TASKS).join();
        spawn(2, "pinned", pinned(() -> {
            both.countDown();
            both.await();
            CompletableFuture.supplyAsync(() -> 1, TASKS).join();
        }));
        both.await();
        spawn(4, "bystander", () -> {});
    }
}
