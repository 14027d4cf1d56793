import java.util.concurrent.Executors;

/** Negative: a carrier never sleeps, as it runs one short task after another. */
class NegShortTasks extends Case {
    static long state;

    @Override
    void run() {
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 3000; i++) executor.execute(() -> state = spin(state, 100_000));
        }
    }
}
