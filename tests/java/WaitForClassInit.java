import java.util.concurrent.CountDownLatch;

/**
 * A task needs a class that a platform thread is still initializing. No static initializer is
 * on the stack of the task. Holds the carrier up to JDK 25.
 */
class WaitForClassInit extends Case {
    static final CountDownLatch INIT_STARTED = new CountDownLatch(1);
    static volatile boolean taskArrived;

    static class RouteTable {
        static final int SIZE = loadRoutes();
    }

    static int loadRoutes() {
        INIT_STARTED.countDown();
        while (!taskArrived) pause(1);
        pause(120);
        return 8;
    }

    static int preloadRoutes() {
        return RouteTable.SIZE;
    }

    static int routeRequest() {
        taskArrived = true;
        return RouteTable.SIZE;
    }

    @Override
    void run() throws Exception {
        Thread.ofPlatform().name("preloader").start(WaitForClassInit::preloadRoutes);
        INIT_STARTED.await();
        start("router-1", WaitForClassInit::routeRequest).join();
    }
}
