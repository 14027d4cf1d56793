import java.nio.charset.StandardCharsets;

/** Classes that differ only in name pin in turn. Each is unloaded, and the next takes its place. */
class ReplacedClasses extends Case {
    static class Loader extends ClassLoader {
        Runnable instantiate(String name) throws Exception {
            String template = new String(
                    getSystemResourceAsStream("Plugin00.class").readAllBytes(),
                    StandardCharsets.ISO_8859_1);
            byte[] bytes = template.replace("Plugin00", name).getBytes(StandardCharsets.ISO_8859_1);
            var constructor = defineClass(name, bytes, 0, bytes.length).getDeclaredConstructor();
            constructor.setAccessible(true);
            return (Runnable) constructor.newInstance();
        }
    }

    static void runPlugin(String name) throws Exception {
        Runnable plugin = new Loader().instantiate(name);
        start(name, () -> JniUpcallParks.forEachRow(plugin)).join();
    }

    @Override
    void run() throws Exception {
        for (int i = 10; i < 18; i++) {
            runPlugin("Plugin" + i);
            System.gc();
        }
    }
}

class Plugin00 implements Runnable {
    @Override
    public synchronized void run() {
        try {
            Thread.sleep(100);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
