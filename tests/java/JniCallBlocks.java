/**
 * A task blocks inside a JNI function, as with an embedded database or a name resolver. Holds
 * the carrier on every JDK.
 */
class JniCallBlocks extends Case {
    static native void syncJournal(int millis);

    static void commitTransaction() {
        syncJournal(120);
    }

    @Override
    void run() throws Exception {
        start("store-1", JniCallBlocks::commitTransaction).join();
    }
}
