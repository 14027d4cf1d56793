/** More work than the carriers can do, in pieces that are each too short to be a pin. */
class Overload extends Stall {
    static void render() {
        for (long end = System.nanoTime() + 3_000_000; System.nanoTime() - end < 0; ) {
            result += spin(result, 10_000);
        }
    }

    @Override
    void run() {
        spawn(100_000, "page", Overload::render);
    }
}
