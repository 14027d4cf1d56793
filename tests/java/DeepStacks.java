/**
 * Two tasks unmount deep in a recursion and then block in JNI: one 600 frames down, the other
 * past the tracer's limit. Both hold the carrier on every JDK.
 */
class DeepStacks extends Case {
    static int descend(int depth) {
        if (depth > 0) return descend(depth - 1) + 1;
        pause(5);
        JniCallBlocks.syncJournal(120);
        return 0;
    }

    static void parseDocument(int depth) {
        descend(depth);
    }

    @Override
    void run() throws Exception {
        start("deep", () -> parseDocument(600)).join();
        start("too-deep", () -> parseDocument(3000)).join();
    }
}
