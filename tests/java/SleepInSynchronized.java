/**
 * A task sleeps inside a synchronized method. Holds the carrier on JDK 21 to 23.
 */
class SleepInSynchronized extends Case {
    synchronized void chargeCard() {
        backOffBeforeRetry();
    }

    void backOffBeforeRetry() {
        pause(120);
    }

    @Override
    void run() throws Exception {
        SleepInSynchronized gateway = new SleepInSynchronized();
        start("payment-1", gateway::chargeCard).join();
    }
}
