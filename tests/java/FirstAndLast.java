/**
 * Pins as early as a program can, and halts the JVM the moment its last pin ends. It is no Case,
 * and has no lambda, because either would delay the first pin.
 */
class FirstAndLast implements Runnable {
    static class First {
        static final int READY = nap();
    }

    static class Last {
        static final int READY = nap();
    }

    static int nap() {
        try {
            Thread.sleep(30);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
        return 0;
    }

    @Override
    public void run() {
        int status = First.READY + nap();
        Runtime.getRuntime().halt(status + Last.READY);
    }

    public static void main(String[] args) throws Exception {
        Thread.ofVirtual().name("brief").start(new FirstAndLast()).join();
    }
}
