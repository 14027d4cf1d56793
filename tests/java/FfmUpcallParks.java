import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/**
 * qsort calls back into Java through FFM, and the callback parks. The caller lies beyond the
 * upcall stub and the C frames. Holds the carrier on every JDK.
 */
class FfmUpcallParks extends Case {
    static final Linker LINKER = Linker.nativeLinker();
    static final MethodHandle QSORT = LINKER.downcallHandle(
            LINKER.defaultLookup().find("qsort").orElseThrow(),
            FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));

    static int compareOffers(MemorySegment left, MemorySegment right) {
        if (Thread.currentThread().isVirtual()) pause(120);
        return 0;
    }

    static void sortOffers(MemorySegment comparator) {
        try {
            QSORT.invokeExact(Arena.global().allocate(8), 2L, 4L, comparator);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    void run() throws Exception {
        FunctionDescriptor type = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS);
        MethodHandle compare =
                MethodHandles.lookup().findStatic(getClass(), "compareOffers", type.toMethodType());
        MemorySegment comparator = LINKER.upcallStub(compare, type, Arena.global());
        sortOffers(comparator); // Links both calls here, where it keeps no carrier busy.
        start("offers-1", () -> sortOffers(comparator)).join();
    }
}
