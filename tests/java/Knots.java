import java.lang.reflect.Field;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** Ties the lists that the tracer follows into loops, as a torn read could make them look. */
class Knots extends Case {
    static Field field(Object object, String name) {
        for (Class<?> type = object.getClass(); ; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name) && field.trySetAccessible()) return field;
            }
        }
    }

    static Object follow(Object object, String... names) throws IllegalAccessException {
        for (String name : names) object = field(object, name).get(object);
        return object;
    }

    static void tie(Object node) throws IllegalAccessException {
        if (node != null) field(node, "next").set(node, node);
    }

    @Override
    void run() throws Exception {
        var executor = Executors.newVirtualThreadPerTaskExecutor();
        executor.execute(() -> pause(3_600_000));
        for (Object bin : (Object[]) follow(executor, "threads", "map", "table")) tie(bin);

        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        startUntil(Thread.State.WAITING, "waiter", () -> JniUpcallParks.forEachRow(lock::lock));
        tie(follow(lock, "sync", "head"));
        lock.unlock();
        gate("STUCK");
    }
}
