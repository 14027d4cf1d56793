import java.io.File;

/** Goes in and out of native code without blocking, so that a sampler's signal finds it there. */
class NegSampled extends Case {
    void run() throws Exception {
        start("poller", () -> {
            File root = new File("/");
            for (long end = System.nanoTime() + 1_000_000_000; System.nanoTime() < end; ) {
                result = spin(root.exists() ? result : 0, 500);
                Thread.yield();
            }
        }).join();
    }
}
