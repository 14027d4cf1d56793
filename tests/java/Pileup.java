import java.util.concurrent.CompletableFuture;

/** Ever more tasks wait, each for a reply of its own that never comes. */
class Pileup extends Stall {
    static void callPeer() {
        new CompletableFuture<Void>().join();
    }

    @Override
    void run() {
        platform("acceptor", () -> {
            for (; ; pause(10)) spawn(2, "call", Pileup::callPeer);
        });
    }
}
