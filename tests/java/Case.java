import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * One way to hold a carrier, or to seem to. {@code java Case NAME...} runs cases one after
 * another, and prints the id and name of each task that they start. With -Dgate=true it first
 * waits for a line on stdin, so that a tracer can attach.
 */
abstract class Case {
    /** Where a computation leaves its result, so that the compiler cannot drop it. */
    static long result;

    private static String current;

    abstract void run() throws Exception;

    public static void main(String[] names) throws Exception {
        if (Boolean.getBoolean("gate")) gate("READY");
        System.loadLibrary("pinjni");
        for (String name : names) {
            current = name;
            ((Case) Class.forName(name).getDeclaredConstructor().newInstance()).run();
        }
    }

    /** Prints the word, and waits for the test to answer with a line. */
    static void gate(String word) {
        System.out.println(word);
        try {
            for (int c = 0; c != '\n'; c = System.in.read()) {
                if (c < 0) System.exit(0);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Thread unstarted(String name, Runnable work) {
        Thread task = Thread.ofVirtual().name(name).unstarted(work);
        task.setUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        System.out.println("TASK " + current + " " + task.threadId() + " " + name);
        return task;
    }

    static Thread start(String name, Runnable work) {
        Thread task = unstarted(name, work);
        task.start();
        return task;
    }

    /** Starts a task, and returns once it has come to rest in that state. */
    static Thread startUntil(Thread.State state, String name, Runnable work) {
        return await(start(name, work), state);
    }

    static Thread await(Thread thread, Thread.State state) {
        // Up to JDK 21.0.3 a virtual thread is never said to be TIMED_WAITING.
        boolean untimed = state == Thread.State.TIMED_WAITING && thread.isVirtual()
                && Runtime.version().feature() == 21 && Runtime.version().update() < 4;
        while (thread.getState() != (untimed ? Thread.State.WAITING : state)) pause(1);
        return thread;
    }

    static void pause(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static long spin(long seed, int rounds) {
        for (int i = 0; i < rounds; i++) seed = seed * 31 + (seed >>> 7) + i;
        return seed;
    }
}
