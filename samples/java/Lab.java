import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Future.State;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Where does the waiting go? 24 requests arrive at once. Each calls two services in parallel, 80 ms
 * a call, behind one semaphore for each service and under one deadline. Virtual threads empty the
 * entry queue, and with few permits the same requests wait for those instead.
 *
 * <pre>pinsnoop run --tasks -- java samples/java/Lab.java fibers-gated</pre>
 */
public class Lab {
    static final int REQUESTS = 24, CALL_MS = 80, ENTRY_THREADS = 8, CALL_THREADS = 16;

    record Scenario(String name, boolean virtual, int permits, int admitted, int budgetMs) {}

    static final List<Scenario> SCENARIOS = List.of(
            new Scenario("threads-wide", false, 24, REQUESTS, 5000),
            new Scenario("fibers-wide", true, 24, REQUESTS, 5000),
            new Scenario("threads-gated", false, 4, REQUESTS, 5000),
            new Scenario("fibers-gated", true, 4, REQUESTS, 5000),
            new Scenario("fibers-budget", true, 4, 12, 180));

    class Service {
        final Semaphore permits = new Semaphore(scenario.permits(), true);
        final AtomicInteger active = new AtomicInteger(), peak = new AtomicInteger();

        Void call(long deadline) throws InterruptedException, TimeoutException {
            awaitPermit(deadline);
            try {
                peak.accumulateAndGet(active.incrementAndGet(), Math::max);
                awaitAnswer(deadline);
                return null;
            } finally {
                active.decrementAndGet();
                permits.release();
            }
        }

        void awaitPermit(long deadline) throws InterruptedException, TimeoutException {
            long start = System.nanoTime();
            if (!permits.tryAcquire(deadline - start, NANOSECONDS)) throw new TimeoutException();
            permitWait.addAndGet(System.nanoTime() - start);
        }

        void awaitAnswer(long deadline) throws InterruptedException, TimeoutException {
            long left = deadline - System.nanoTime(), needed = MILLISECONDS.toNanos(CALL_MS);
            NANOSECONDS.sleep(Math.min(left, needed));
            if (left < needed) throw new TimeoutException();
        }
    }

    final Scenario scenario;
    final Service prices, stock;
    final AtomicInteger ok = new AtomicInteger(), expired = new AtomicInteger();
    final AtomicLong queueWait = new AtomicLong(), permitWait = new AtomicLong();

    Lab(Scenario scenario) {
        this.scenario = scenario;
        prices = new Service();
        stock = new Service();
    }

    ExecutorService executor(int threads) {
        return scenario.virtual() ? Executors.newVirtualThreadPerTaskExecutor()
                : Executors.newFixedThreadPool(threads);
    }

    /** Both calls share the request's deadline, and neither outlives the request. */
    Void handleRequest(ExecutorService calls, long arrival) throws InterruptedException {
        queueWait.addAndGet(System.nanoTime() - arrival);
        long deadline = arrival + MILLISECONDS.toNanos(scenario.budgetMs());
        List<Future<Void>> answers =
                calls.invokeAll(List.of(() -> prices.call(deadline), () -> stock.call(deadline)));
        boolean answered = answers.stream().allMatch(answer -> answer.state() == State.SUCCESS);
        (answered ? ok : expired).incrementAndGet();
        return null;
    }

    String run(int requests) {
        int admitted = Math.min(requests, scenario.admitted());
        long arrival = System.nanoTime();
        try (var calls = executor(CALL_THREADS); var entry = executor(ENTRY_THREADS)) {
            Callable<Void> request = () -> handleRequest(calls, arrival);
            for (int i = 0; i < admitted; i++) entry.submit(request);
        }
        long elapsed = System.nanoTime() - arrival;
        return String.format("scenario=%s requests=%d ok=%d expired=%d refused=%d elapsed_ms=%d "
                + "queue_wait_ms=%d permit_wait_ms=%d peak=%d permits=%d permits_free=%d",
                scenario.name(), requests, ok.get(), expired.get(), requests - admitted,
                NANOSECONDS.toMillis(elapsed), NANOSECONDS.toMillis(queueWait.get()),
                NANOSECONDS.toMillis(permitWait.get()),
                Math.max(prices.peak.get(), stock.peak.get()), scenario.permits(),
                Math.min(prices.permits.availablePermits(), stock.permits.availablePermits()));
    }

    public static void main(String[] args) {
        for (Scenario scenario : SCENARIOS) {
            if (args.length == 1 && args[0].equals(scenario.name())) {
                new Lab(scenario).run(1); // Loads and links the code, which is not what we measure.
                System.out.println(new Lab(scenario).run(REQUESTS));
                return;
            }
        }
        System.err.println("usage: java Lab.java "
                + String.join("|", SCENARIOS.stream().map(Scenario::name).toList()));
        System.exit(2);
    }
}
