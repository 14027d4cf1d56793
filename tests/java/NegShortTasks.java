import java.util.concurrent.Executors;

/** Negative: a carrier never sleeps, as it runs one short task after another. */
class NegShortTasks extends Case {
    @Override
    void run() {
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 3000; i++) executor.execute(() -> result = spin(result, 100_000));
        }
    }
}
