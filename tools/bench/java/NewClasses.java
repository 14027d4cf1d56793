import java.lang.invoke.MethodHandles;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Semaphore;

/** Thousands of classes a second, each with a new name: every one pins once, and is unloaded. */
public class NewClasses {
    static final String NAME = "Job" + "0".repeat(9);

    public static void main(String[] args) throws Exception {
        byte[] bytes = NewClasses.class.getResourceAsStream(NAME + ".class").readAllBytes();
        String pattern = new String(bytes, StandardCharsets.ISO_8859_1);
        var slots = new Semaphore(8);
        for (int made = 1; ; made++) {
            String renamed = pattern.replace(NAME, String.format("Job%09d", made));
            Class<?> job = MethodHandles.lookup()
                    .defineHiddenClass(renamed.getBytes(StandardCharsets.ISO_8859_1), true).lookupClass();
            slots.acquire();
            Thread.startVirtualThread((Runnable) job.getDeclaredConstructors()[0].newInstance(slots));
            if (made % 20_000 == 0) {
                System.gc();
            }
        }
    }
}

record Job000000000(Semaphore slots) implements Runnable {
    public synchronized void run() {
        java.util.concurrent.locks.LockSupport.parkNanos(1_500_000);
        slots.release();
    }
}
