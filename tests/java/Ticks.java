/**
 * Tasks that compute by calling tiny methods, so that a tick is likely to land in a prologue, an
 * epilogue, a stub or the C library. Each method has one caller, which tells a wrong stack.
 */
class Ticks extends Case {
    interface Shape {
        int area(int scale);
    }

    static final int[] SOURCE = new int[64], COPY = new int[64];
    /** With three classes, the call goes through a stub. */
    static final Shape[] SHAPES = {new Square(), new Circle(), new Line()};

    static class Square implements Shape {
        public int area(int scale) {
            return first(scale) + 1;
        }
    }

    static class Circle implements Shape {
        public int area(int scale) {
            return copy(scale) + 1;
        }
    }

    static class Line implements Shape {
        public int area(int scale) {
            return scale % 16 == 0 ? readClock() : scale;
        }
    }

    static int first(int value) {
        return second(value) + 1;
    }

    static int second(int value) {
        return third(value) + 1;
    }

    static int third(int value) {
        return value + 1;
    }

    static int copy(int value) {
        System.arraycopy(SOURCE, 0, COPY, 0, value & 63);
        return value;
    }

    static int readClock() {
        return (int) System.nanoTime();
    }

    static void measure(int rounds) {
        for (int i = 0; i < rounds; i++) result += SHAPES[i % SHAPES.length].area(i);
    }

    static void compute() {
        long end = CpuHog.carrierCpuNanos() + 16_000_000;
        while (CpuHog.carrierCpuNanos() < end) measure(10_000);
    }

    @Override
    void run() throws Exception {
        for (int i = 0; i < Integer.getInteger("tasks", 60); i++) start("tick", Ticks::compute).join();
    }
}
