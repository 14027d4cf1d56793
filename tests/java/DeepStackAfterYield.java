/**
 * A task unmounts once under 170 compiled frames and then sleeps in a synchronized block. The
 * expected frame is the outermost one, which is in the heap and not on the stack of the
 * carrier at that time. Holds the carrier on JDK 21 to 23.
 */
class DeepStackAfterYield extends Case {
    interface Leaf {
        int visit();
    }

    static final int DEPTH = 170;
    static long visited;
    static final Object INDEX = new Object();

    static int handleImportRequest(Leaf leaf) {
        return descendTree(DEPTH, leaf) + 1;
    }

    static int descendTree(int depth, Leaf leaf) {
        return depth == 0 ? leaf.visit() : descendTree(depth - 1, leaf) + 1;
    }

    static int storeLeaf() {
        pause(5); // Unmounts: the frames below move to the heap and come back only on return.
        writeRecord();
        return 0;
    }

    static void writeRecord() {
        synchronized (INDEX) {
            pause(120);
        }
    }

    /** Runs on a platform thread. Three leaf types keep the leaf call virtual. */
    static void warmUp() {
        Leaf[] leaves = {() -> 1, () -> 2, () -> 3};
        for (int round = 0; round < 50; round++) {
            for (int i = 0; i < 600; i++) visited += handleImportRequest(leaves[i % 3]);
            pause(10);
        }
    }

    @Override
    void run() throws Exception {
        Leaf slow = DeepStackAfterYield::storeLeaf;
        warmUp();
        start("import-1", () -> handleImportRequest(slow)).join();
    }
}
