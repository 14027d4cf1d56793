import java.util.concurrent.locks.ReentrantLock;

/** Twelve tasks queue for a lock that the main thread keeps until stdin is closed. */
public class Turnstile {
    static final ReentrantLock gate = new ReentrantLock();

    public static void main(String[] arguments) throws Exception {
        gate.lock();
        for (int i = 0; i < 12; i++) Thread.startVirtualThread(gate::lock);
        while (gate.getQueueLength() < 12) Thread.sleep(1);
        System.out.println("ready");
        System.in.read();
    }
}
