/** One method pins at two lines. The first has most of the time, and the second the longest pin. */
class TwoPaths extends Case {
    static class Stock {}

    static class Audit {}

    static void ship(Object stock, Object audit, boolean audited) throws InterruptedException {
        synchronized (stock) {
            Thread.sleep(15);
        }
        if (!audited) return;
        synchronized (audit) {
            Thread.sleep(60);
        }
    }

    @Override
    void run() throws Exception {
        start("shipping-1", () -> {
            try {
                for (int i = 0; i < 20; i++) ship(new Stock(), new Audit(), i == 10);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }).join();
    }
}
