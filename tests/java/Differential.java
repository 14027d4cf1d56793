import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/**
 * Tasks that each take a random path through warm code, unmount on the way, and pin once while the
 * collector is busy. Prints what the JVM says of them: each stack, and the pins that JFR saw.
 * With -Dunloading=true, every fourth goes through a class of its own, which is soon unloaded.
 */
class Differential extends Case {
    static final int TASKS = Integer.getInteger("tasks", 600);
    static final int IN_FLIGHT = Integer.getInteger("inFlight", 12);
    static final int MILLIS = Integer.getInteger("millis", 20);
    static final boolean UNLOADING = Boolean.getBoolean("unloading");
    static final Map<Long, StackTraceElement[]> STACKS = new ConcurrentHashMap<>();
    static final Object[] SURVIVORS = new Object[Integer.getInteger("survivors", 4096)];

    static volatile boolean warm;

    static class Walk {
        final Random random;
        final boolean live;
        boolean locked;

        Walk(int seed, boolean live) {
            this.random = new Random(seed * 0x9E3779B97F4A7C15L);
            this.live = live;
        }

        int step(int left) {
            if (left == 0) return arrive();
            return switch (random.nextInt(left < 4 ? 7 : 6)) {
                case 0 -> small(left) + 1;
                case 1 -> manyArguments(left, 1, 2, 3, 4, 5, 6, 7.0);
                case 2 -> IntStream.of(left - 1).map(this::step).sum();
                case 3 -> allocate(left);
                case 4 -> unmount(left);
                case 5 -> guarded(left);
                default -> underMonitor(left);
            };
        }

        int small(int left) {
            return smaller(left);
        }

        int smaller(int left) {
            return step(left - 1);
        }

        int manyArguments(int left, long a, long b, long c, long d, long e, long f, double g) {
            return step(left - 1) + (int) (a + b + c + d + e + f + g);
        }

        int allocate(int left) {
            SURVIVORS[random.nextInt(SURVIVORS.length)] = new byte[live ? 2048 : 16];
            return step(left - 1);
        }

        int unmount(int left) {
            if (!locked && (live || random.nextInt(64) == 0)) Thread.yield();
            return step(left - 1);
        }

        int guarded(int left) {
            try {
                return step(left - 1);
            } finally {
                random.nextInt();
            }
        }

        synchronized int underMonitor(int left) {
            locked = true;
            return step(left - 1);
        }

        int arrive() {
            if (random.nextBoolean()) JniUpcallParks.forEachRow(this::leaf);
            else CriticalSection.whilePinned(this::leaf);
            return 0;
        }

        void leaf() {
            if (live || random.nextInt(256) == 0) block(new Throwable());
        }

        void block(Throwable here) {
            if (!live) return;
            STACKS.put(Thread.currentThread().threadId(), detached(here));
            pause(warm ? MILLIS : 20);
        }
    }

    /** The JVM's own elements keep their classes loaded. */
    static StackTraceElement[] detached(Throwable here) {
        StackTraceElement[] frames = here.getStackTrace();
        for (int i = 0; i < frames.length; i++) {
            frames[i] = new StackTraceElement(frames[i].getClassName(), frames[i].getMethodName(),
                    frames[i].getFileName(), frames[i].getLineNumber());
        }
        return frames;
    }

    /** Its classes differ only in name, so each fits where another was, and so does its code. */
    static class RuleLoader extends ClassLoader {
        @SuppressWarnings("unchecked")
        Consumer<Runnable> instantiate(int number) throws Exception {
            String name = "Rule%06d".formatted(number);
            String template = new String(getSystemResourceAsStream("Rule000000.class").readAllBytes(),
                    StandardCharsets.ISO_8859_1);
            byte[] bytes = template.replace("Rule000000", name).getBytes(StandardCharsets.ISO_8859_1);
            var constructor = defineClass(name, bytes, 0, bytes.length).getDeclaredConstructor();
            constructor.setAccessible(true);
            var rule = (Consumer<Runnable>) constructor.newInstance();
            for (int i = 0; i < number % 3 * 400; i++) rule.accept(() -> {});
            return rule;
        }
    }

    static void walkAll(int count, boolean live) throws Exception {
        Semaphore inFlight = new Semaphore(live ? IN_FLIGHT : 12);
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < count; i++) {
                // Some live walks among the others keep the compiler from pruning their branches.
                Walk walk = new Walk(i, live || i % 1000 == 0);
                inFlight.acquireUninterruptibly();
                Consumer<Runnable> rule = live && UNLOADING && i % 4 == 0
                        ? new RuleLoader().instantiate(i + 1) : Runnable::run;
                if (live && i == IN_FLIGHT) System.out.println("BUSY");
                executor.execute(() -> {
                    rule.accept(() -> walk.step(4 + walk.random.nextInt(24)));
                    inFlight.release();
                });
            }
        }
    }

    static void makeGarbage() {
        for (int i = 0; ; i++) {
            SURVIVORS[i % SURVIVORS.length] = new byte[4096];
            if (i % 256 == 0) pause(1);
        }
    }

    static void unloadClasses() {
        while (UNLOADING) {
            pause(300);
            System.gc();
        }
    }

    @Override
    void run() throws Exception {
        Path file = Path.of("pins.jfr");
        try (Recording recording = new Recording()) {
            recording.enable("jdk.VirtualThreadPinned").withoutThreshold().withoutStackTrace();
            recording.enable("jdk.GarbageCollection");
            recording.start();
            walkAll(30_000, false);
            STACKS.clear();
            warm = true;
            Thread.ofPlatform().daemon().start(Differential::makeGarbage);
            gate("WARM");
            Thread.ofPlatform().daemon().start(Differential::unloadClasses);
            walkAll(TASKS, true);
            gate("DONE");
            recording.dump(file);
        }
        for (RecordedEvent event : RecordingFile.readAllEvents(file)) {
            if (event.getEventType().getName().endsWith("Collection")) {
                System.out.println("GC");
            } else if (STACKS.containsKey(event.getThread().getJavaThreadId())) {
                System.out.println("JFR " + event.getThread().getJavaThreadId() + " "
                        + event.getDuration().toNanos());
            }
        }
        STACKS.forEach((task, frames) -> {
            var line = new StringBuilder("STACK " + task);
            for (StackTraceElement frame : frames) {
                line.append(" " + frame.getClassName() + "." + frame.getMethodName() + ":"
                        + frame.getFileName() + ":" + frame.getLineNumber());
            }
            System.out.println(line);
        });
    }
}

class Rule000000 implements Consumer<Runnable> {
    @Override
    public void accept(Runnable work) {
        work.run();
    }
}
