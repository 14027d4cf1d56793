import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;

/** A task blocks in a C function that it calls through FFM. Holds the carrier on every JDK. */
class FfmDowncallBlocks extends Case {
    static final Linker LINKER = Linker.nativeLinker();
    static final MethodHandle USLEEP = LINKER.downcallHandle(
            LINKER.defaultLookup().find("usleep").orElseThrow(),
            FunctionDescriptor.of(JAVA_INT, JAVA_INT));

    static int pollDevice(int micros) {
        try {
            return (int) USLEEP.invokeExact(micros);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    void run() throws Exception {
        pollDevice(0); // Links the call here, where it keeps no carrier busy.
        start("device-1", () -> pollDevice(120_000)).join();
    }
}
