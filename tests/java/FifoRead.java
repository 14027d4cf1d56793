import java.io.FileInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A task reads a file that has no data yet: a FIFO stands for a slow disk or the output of a
 * child process. No lock is held. Blocks the carrier on every JDK. Needs mkfifo on PATH.
 */
class FifoRead extends Case {
    static volatile boolean reading;

    static int readAuditRecord(FileInputStream feed) {
        try {
            reading = true;
            return feed.read();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    void run() throws Exception {
        Path dir = Files.createTempDirectory("fifo-read");
        Path fifo = dir.resolve("feed");
        try {
            if (new ProcessBuilder("mkfifo", fifo.toString()).inheritIO().start().waitFor() != 0) {
                throw new IOException("mkfifo failed");
            }
            // Opening the writing end read-write keeps either open from blocking.
            try (RandomAccessFile writer = new RandomAccessFile(fifo.toFile(), "rw");
                    FileInputStream feed = new FileInputStream(fifo.toFile())) {
                Thread task = start("audit-1", () -> readAuditRecord(feed));
                while (!reading) pause(1);
                pause(120);
                writer.write(1);
                task.join();
            }
        } finally {
            Files.deleteIfExists(fifo);
            Files.delete(dir);
        }
    }
}
