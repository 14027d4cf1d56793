import java.nio.charset.StandardCharsets;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/** Thousands of classes a second, each with a new name: every one pins once, and is unloaded. */
public class NewClasses extends ClassLoader {
    static final String NAME = "Job" + "0".repeat(9);
    public static final Semaphore SLOTS = new Semaphore(Integer.getInteger("slots", 8));

    public static void main(String[] args) throws Exception {
        byte[] bytes = NewClasses.class.getResourceAsStream(NAME + ".class").readAllBytes();
        String pattern = new String(bytes, StandardCharsets.ISO_8859_1);
        for (int made = 1; ; made++) {
            byte[] renamed = pattern.replace(NAME, String.format("Job%09d", made))
                    .getBytes(StandardCharsets.ISO_8859_1);
            var constructor = new NewClasses().defineClass(null, renamed, 0, renamed.length)
                    .getDeclaredConstructor();
            constructor.setAccessible(true);
            SLOTS.acquire();
            Thread.startVirtualThread((Runnable) constructor.newInstance());
            if (made % 20_000 == 0) {
                System.gc();
            }
        }
    }
}

class Job000000000 implements Runnable {
    public synchronized void run() {
        LockSupport.parkNanos(1_500_000);
        NewClasses.SLOTS.release();
    }
}
