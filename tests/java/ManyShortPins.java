/**
 * One task pins 200 times for 2 ms, and unmounts between pins. Each pin is below the usual 20
 * ms threshold; together they take 400 ms. Holds the carrier on JDK 21 to 23.
 */
class ManyShortPins extends Case {
    static final int PINS = 200;
    static final Object APPENDER = new Object();

    static void processBatch() {
        for (int i = 0; i < PINS; i++) {
            appendLogLine();
            pause(2);
        }
    }

    static void appendLogLine() {
        synchronized (APPENDER) {
            flushToCollector();
        }
    }

    static void flushToCollector() {
        pause(2);
    }

    @Override
    void run() throws Exception {
        start("batch-1", ManyShortPins::processBatch).join();
    }
}
