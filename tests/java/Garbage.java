/** Keeps the collector busy. */
class Garbage extends Stall {
    static volatile Object latest;

    @Override
    void run() {
        platform("allocator", () -> {
            for (; ; pause(1)) {
                for (int i = 0; i < 100; i++) latest = new byte[4096];
            }
        });
    }
}
