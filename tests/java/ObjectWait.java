/**
 * A task waits for a reply with Object.wait, which releases the monitor for the time of the
 * wait. JDK 21 to 23 block the carrier and add a spare one; later ones unmount the task.
 */
class ObjectWait extends Case {
    boolean replied;

    synchronized void awaitReply() {
        try {
            while (!replied) wait();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    synchronized void deliverReply() {
        replied = true;
        notifyAll();
    }

    @Override
    void run() throws Exception {
        ObjectWait call = new ObjectWait();
        Thread task = start("rpc-1", call::awaitReply);
        await(task, Thread.State.WAITING);
        pause(120);
        call.deliverReply();
        task.join();
    }
}
