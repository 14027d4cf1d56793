/** A task waits three times in one place, under a second monitor that the waits do not release. */
class RepeatedWaits extends Case {
    static final StringBuilder OUTER = new StringBuilder();
    static final int[] INNER = new int[0];

    static void poll() {
        synchronized (OUTER) {
            synchronized (INNER) {
                try {
                    for (int i = 0; i < 3; i++) INNER.wait(100);
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            }
        }
    }

    @Override
    void run() throws Exception {
        start("poller-1", () -> JniUpcallParks.forEachRow(RepeatedWaits::poll)).join();
    }
}
