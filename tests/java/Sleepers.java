/** As many sleeping tasks as -Dsleepers says. */
class Sleepers extends Stall {
    @Override
    void run() {
        spawn(Integer.getInteger("sleepers"), "sleeper", Stall::forever);
    }
}
