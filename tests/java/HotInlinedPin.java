/**
 * A hot path pins only after warm-up, when the method that holds the monitor has been inlined
 * into its compiled caller. Warm-up uses three rate sources so that the call stays virtual and
 * the slow source does not deoptimize the caller. Holds the carrier on JDK 21 to 23.
 */
class HotInlinedPin extends Case {
    interface RateSource {
        int rate();
    }

    static final Object RATES = new Object();
    static long revenue;

    static int checkout(RateSource source, int amount) {
        return priceOrder(source, amount) + 5;
    }

    static int priceOrder(RateSource source, int amount) {
        synchronized (RATES) {
            return convertCurrency(source, amount);
        }
    }

    static int convertCurrency(RateSource source, int amount) {
        return amount * source.rate();
    }

    static int fetchLiveRate() {
        pause(120);
        return 4;
    }

    /** Runs on a platform thread, so that warm-up keeps no carrier busy. */
    static void warmUp() {
        RateSource[] cached = {() -> 1, () -> 2, () -> 3};
        for (int round = 0; round < 60; round++) {
            for (int i = 0; i < 3000; i++) revenue += checkout(cached[i % 3], i);
            pause(10);
        }
    }

    @Override
    void run() throws Exception {
        RateSource live = HotInlinedPin::fetchLiveRate;
        warmUp();
        start("checkout-1", () -> checkout(live, 10)).join();
    }
}
