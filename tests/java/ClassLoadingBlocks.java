/**
 * The JVM asks a class loader for a class, and the loader waits, as one that reads from a network
 * does. Holds the carrier on every JDK.
 */
class ClassLoadingBlocks extends Case {
    static class RemoteLoader extends ClassLoader {
        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            pause(120);
            throw new ClassNotFoundException(name);
        }
    }

    static boolean hasPlugin(ClassLoader loader) {
        try {
            return Class.forName("plugins.Export", false, loader) != null;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    @Override
    void run() throws Exception {
        ClassLoader loader = new RemoteLoader();
        start("plugin-1", () -> hasPlugin(loader)).join();
    }
}
