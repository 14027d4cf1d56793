import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.StructuredTaskScope;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Unmounted tasks in known numbers, kept in each place where the JDK keeps them. -Dcrowd=N is the
 * unit: 4N wait for a permit, 3N sleep, 2N wait for a lock and N for a queue.
 */
class Crowd extends Case {
    static final int UNIT = Integer.getInteger("crowd", 10);
    static final Semaphore CONNECTIONS = new Semaphore(0);
    static final ReentrantLock INVENTORY = new ReentrantLock();
    static final ConcurrentLinkedQueue<Thread> ARRIVED = new ConcurrentLinkedQueue<>();

    static Object borrowConnection() {
        CONNECTIONS.acquireUninterruptibly();
        return null;
    }

    static Object awaitRetry() {
        pause(3_600_000);
        return null;
    }

    static Object reserveStock() {
        INVENTORY.lock();
        return null;
    }

    static Object takeJob() throws InterruptedException {
        return new LinkedBlockingQueue<>().take();
    }

    static Object acceptClient() throws IOException {
        try (var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return listener.accept();
        }
    }

    static Callable<Object> counted(Callable<Object> work) {
        return () -> {
            ARRIVED.add(Thread.currentThread());
            return work.call();
        };
    }

    /** By reflection, because JDK 25 changed how a scope is opened and what join returns. */
    static Object forkAndJoin(int count, Callable<Object> work) throws Exception {
        Class<?> type = StructuredTaskScope.class;
        Object scope = type.isInterface() ? type.getMethod("open").invoke(null)
                : type.getConstructor().newInstance();
        var fork = type.getMethod("fork", Callable.class);
        for (int i = 0; i < count; i++) fork.invoke(scope, counted(work));
        return type.getMethod("join").invoke(scope);
    }

    @Override
    void run() throws Exception {
        INVENTORY.lock();
        var executor = Executors.newVirtualThreadPerTaskExecutor();
        for (int i = 0; i < 4 * UNIT; i++) executor.submit(counted(Crowd::borrowConnection));
        for (int i = 0; i < 3 * UNIT; i++) {
            Thread.startVirtualThread(new FutureTask<>(counted(Crowd::awaitRetry)));
        }
        // The JDK registers neither scope: each is known only to the thread that owns it.
        executor.submit(counted(() -> forkAndJoin(2 * UNIT, Crowd::reserveStock)));
        Runnable dispatch = new FutureTask<>(() -> forkAndJoin(UNIT, Crowd::takeJob));
        Thread.ofPlatform().daemon().start(dispatch);
        executor.submit(counted(Crowd::acceptClient));

        for (int settled = 0; settled < 10 * UNIT + 2; ) {
            Thread task = ARRIVED.peek();
            if (task == null || task.getState() == Thread.State.RUNNABLE) {
                pause(1);
            } else {
                ARRIVED.remove();
                settled++;
            }
        }
        pause(100);
        gate("PARKED");
    }
}
