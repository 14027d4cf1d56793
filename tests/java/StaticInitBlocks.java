/**
 * A task is the first user of a class whose static initializer blocks. Holds the carrier on
 * every JDK.
 */
class StaticInitBlocks extends Case {
    static class TaxTable {
        static final int RATE = downloadRates();
    }

    static int downloadRates() {
        pause(120);
        return 19;
    }

    static int computeTax() {
        return TaxTable.RATE;
    }

    @Override
    void run() throws Exception {
        start("invoice-1", StaticInitBlocks::computeTax).join();
    }
}
