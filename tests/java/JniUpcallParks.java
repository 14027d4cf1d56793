/**
 * Native code calls back into Java and the callback parks. The expected frame lies below the
 * native frames, so a stack walk has to cross them. Holds the carrier on every JDK.
 */
class JniUpcallParks extends Case {
    static native void forEachRow(Runnable callback);

    static void exportTable() {
        forEachRow(JniUpcallParks::publishRow);
    }

    static void publishRow() {
        pause(120);
    }

    @Override
    void run() throws Exception {
        start("export-1", JniUpcallParks::exportTable).join();
    }
}
