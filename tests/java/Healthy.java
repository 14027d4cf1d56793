/** Negative: tasks compute and sleep in turn until the test has had its way with the process. */
class Healthy extends Case {
    static volatile boolean done;
    static long state;

    static void serve() {
        while (!done) {
            state = spin(state, 200_000);
            pause(1);
        }
    }

    @Override
    void run() throws Exception {
        Thread[] tasks = new Thread[8];
        for (int i = 0; i < tasks.length; i++) tasks[i] = start("server-" + i, Healthy::serve);
        gate("SERVING");
        done = true;
        for (Thread task : tasks) task.join();
    }
}
