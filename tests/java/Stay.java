/** Waits for the test, while the tasks of the cases before it go on. */
class Stay extends Case {
    @Override
    void run() {
        gate("STUCK");
    }
}
