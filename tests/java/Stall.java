/** A case whose tasks go on for good. {@code Stay}, after one or more of these, keeps the JVM. */
abstract class Stall extends Case {
    interface Work {
        void run() throws Exception;
    }

    static Runnable unchecked(Work work) {
        return () -> {
            try {
                work.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
    }

    static Thread spawn(String name, Work work) {
        return Thread.ofVirtual().name(name).start(unchecked(work));
    }

    static void spawn(int count, String name, Work work) {
        for (int i = 0; i < count; i++) spawn(name + "-" + i, work);
    }

    /** Returns once each has come to rest in that state. */
    static void settle(int count, Thread.State state, String name, Work work) {
        for (int i = 0; i < count; i++) await(spawn(name + "-" + i, work), state);
    }

    static Thread platform(String name, Work work) {
        return Thread.ofPlatform().daemon().name(name).start(unchecked(work));
    }

    static Work pinned(Work work) {
        return () -> JniUpcallParks.forEachRow(unchecked(work));
    }

    static void forever() {
        pause(1_000_000);
    }
}
