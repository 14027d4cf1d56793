/** A slow call under one monitor, which pins up to JDK 23. -Dfixed=true makes it outside. */
class Payments extends Stall {
    static final Object LEDGER = new Object();
    static final boolean FIXED = Boolean.getBoolean("fixed");

    static void pay() {
        synchronized (LEDGER) {
            result++;
            if (!FIXED) pause(50);
        }
        if (FIXED) pause(50);
    }

    @Override
    void run() {
        spawn(12, "payer", () -> {
            while (true) {
                pay();
                pause(1);
            }
        });
    }
}
