/** From JDK 24 on, a queue for a monitor with no pin. */
class SlowMonitor extends Stall {
    static final SlowMonitor JOURNAL = new SlowMonitor();

    synchronized void append() {
        pause(100);
    }

    @Override
    void run() {
        spawn(30, "writer", () -> {
            while (true) {
                JOURNAL.append();
                pause(20);
            }
        });
    }
}
