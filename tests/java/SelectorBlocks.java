import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Selector;

/** A task waits in a selector. JDK 21 to 23 block the carrier; later ones unmount the task. */
class SelectorBlocks extends Case {
    static void awaitEvents(Selector selector) {
        try {
            selector.select(120);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    void run() throws Exception {
        try (Selector selector = Selector.open()) {
            start("acceptor-1", () -> awaitEvents(selector)).join();
        }
    }
}
