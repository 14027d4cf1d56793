/** With an argument, a task computes in a static initializer. Without, no task ever runs. */
public class FirstUse {
    static class Tables {
        static long sum;

        static {
            for (int i = 0; i < 300_000; i++) sum = mix(sum);
        }

        static long mix(long value) {
            for (int i = 0; i < 1000; i++) value = value * 31 + (value >>> 7) + i;
            return value;
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) Thread.startVirtualThread(Tables::new).join();
    }
}
