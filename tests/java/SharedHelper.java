import static java.lang.Thread.State.WAITING;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Four locks of one class, two of them in no variable, all taken in one helper; and a listener. */
class SharedHelper extends Stall {
    static final Lock STOCK = new ReentrantLock(), PRICES = new ReentrantLock();

    static void take(Lock lock) {
        lock.lock();
    }

    static void order() {
        take(STOCK);
    }

    static void restock() {
        take(STOCK);
    }

    static void quote() {
        take(PRICES);
    }

    static void edit(Lock document) {
        take(document);
    }

    static void listen() throws Exception {
        new ServerSocket(0, 1, InetAddress.getLoopbackAddress()).accept();
    }

    @Override
    void run() {
        Lock draft = new ReentrantLock(), notes = new ReentrantLock();
        for (Lock lock : new Lock[] {STOCK, PRICES, draft, notes}) lock.lock();
        settle(12, WAITING, "order", SharedHelper::order);
        settle(2, WAITING, "restock", SharedHelper::restock);
        settle(7, WAITING, "quote", SharedHelper::quote);
        settle(5, WAITING, "draft", () -> edit(draft));
        settle(4, WAITING, "notes", () -> edit(notes));
        settle(1, WAITING, "listener", SharedHelper::listen);
    }
}
