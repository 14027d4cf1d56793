import java.lang.management.ManagementFactory;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;

/**
 * A JVM the size of a large application: it loads 20,000 of the JDK's own classes, runs a virtual
 * thread, prints {@code classes=N}, and idles until stdin ends.
 */
public class ManyClasses {
    static final int CLASSES = 20_000;

    static int loaded() {
        return ManagementFactory.getClassLoadingMXBean().getLoadedClassCount();
    }

    static void load(String name) {
        try {
            Class.forName(name, false, ClassLoader.getSystemClassLoader());
        } catch (ClassNotFoundException | LinkageError e) {
            // Some modules in the image are not resolved by default.
        }
    }

    public static void main(String[] args) throws Exception {
        var image = FileSystems.getFileSystem(URI.create("jrt:/"));
        try (var files = Files.walk(image.getPath("/modules"))) {
            files.filter(file -> file.toString().endsWith(".class"))
                    .map(file -> file.subpath(2, file.getNameCount()).toString())
                    .takeWhile(file -> loaded() < CLASSES)
                    .forEach(file -> load(file.replace(".class", "").replace('/', '.')));
        }
        Thread.startVirtualThread(Thread::yield).join();
        System.out.println("classes=" + loaded());
        System.in.readAllBytes();
    }
}
