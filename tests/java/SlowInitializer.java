import java.util.concurrent.CountDownLatch;

/** Tasks need a class whose initializer waits for another class's, which never ends. */
class SlowInitializer extends Stall {
    static final CountDownLatch STARTED = new CountDownLatch(1);

    static class Catalog {
        static final int SIZE = Download.BYTES;
    }

    static class Download {
        static final int BYTES = download();
    }

    static int download() {
        STARTED.countDown();
        forever();
        return 0;
    }

    static int browse() {
        return Catalog.SIZE;
    }

    @Override
    void run() throws InterruptedException {
        platform("loader", SlowInitializer::browse);
        STARTED.await();
        spawn(10, "browser", SlowInitializer::browse);
    }
}
