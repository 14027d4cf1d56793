import java.util.List;

/** Forks a command twice, one after the other, as a build tool forks its test JVMs. */
class Launcher {
    public static void main(String[] command) throws Exception {
        for (int i = 0; i < 2; i++) {
            Process fork = new ProcessBuilder(List.of(command)).inheritIO().start();
            System.out.println("FORKED " + fork.pid());
            if (fork.waitFor() != 0) System.exit(1);
        }
    }
}
