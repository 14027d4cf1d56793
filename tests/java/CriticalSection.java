import jdk.internal.vm.Continuation;

/** A task parks inside an explicit pin, which outranks its monitor. Pins on every JDK. */
class CriticalSection extends Case {
    static void whilePinned(Runnable work) {
        Continuation.pin();
        try {
            work.run();
        } finally {
            Continuation.unpin();
        }
    }

    synchronized void flipBuffers() {
        whilePinned(() -> pause(120));
    }

    @Override
    void run() throws Exception {
        start("buffers-1", this::flipBuffers).join();
    }
}
