import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;

/** A task blocks in an FFM call that promised not to, so the VM believes it to be running Java. */
class CriticalDowncall extends Case {
    static Linker.Option critical() throws Exception {
        return (Linker.Option) (Runtime.version().feature() == 21
                ? Linker.Option.class.getMethod("isTrivial").invoke(null)
                : Linker.Option.class.getMethod("critical", boolean.class).invoke(null, false));
    }

    static int readSensor(MethodHandle usleep, int micros) {
        try {
            return (int) usleep.invokeExact(micros);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    void run() throws Exception {
        Linker linker = Linker.nativeLinker();
        MethodHandle usleep = linker.downcallHandle(
                linker.defaultLookup().find("usleep").orElseThrow(),
                FunctionDescriptor.of(JAVA_INT, JAVA_INT), critical());
        readSensor(usleep, 0);
        start("sensor-1", () -> readSensor(usleep, 100_000)).join();
    }
}
