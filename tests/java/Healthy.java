/** Negative: tasks compute and sleep in turn until the test has had its way with the process. */
class Healthy extends Case {
    static volatile boolean done;

    static void serve() {
        for (; !done; pause(1)) result = spin(result, 200_000);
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
