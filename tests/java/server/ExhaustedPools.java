import com.mchange.v2.c3p0.ComboPooledDataSource;
import com.zaxxer.hikari.HikariDataSource;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.sql.Connection;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import javax.sql.DataSource;
import org.apache.commons.dbcp2.BasicDataSource;

/**
 * One pool of each library, with two connections. Two tasks take those and never finish; five more
 * wait. Each task is named after its pool. The argument is the JDBC URL of a PostgreSQL.
 */
class ExhaustedPools {
    static final int SIZE = 2, WAITERS = 5, TIMEOUT_MS = 600_000;

    static Thread spawn(String name, Callable<?> work) {
        return Thread.ofVirtual().name(name).start(() -> {
            try {
                work.call();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
    }

    /** The first holder is in a query. The second does something else, and keeps its connection. */
    static boolean export(DataSource pool, boolean queries, CountDownLatch taken) throws Exception {
        try (Connection connection = lookUp(pool)) {
            taken.countDown();
            if (queries) return connection.createStatement().execute("select pg_sleep(600)");
            while (true) LockSupport.park();
        }
    }

    static Connection lookUp(DataSource pool) throws Exception {
        return pool.getConnection();
    }

    static void exhaust(String name, DataSource pool) throws Exception {
        CountDownLatch taken = new CountDownLatch(SIZE);
        pool.getConnection().close();
        spawn(name + "-query", () -> export(pool, true, taken));
        spawn(name + "-keep", () -> export(pool, false, taken));
        taken.await();
        for (int i = 0; i < WAITERS; i++) spawn(name + "-waiter", () -> lookUp(pool));
    }

    /** The peer accepts, and never answers. */
    static void exhaust(String name, ServerSocket peer, Callable<?> request) throws Exception {
        for (int i = 0; i < SIZE; i++) {
            spawn(name + "-query", request);
            var socket = peer.accept();
            spawn("peer", () -> socket.getInputStream().readAllBytes());
        }
        for (int i = 0; i < WAITERS; i++) spawn(name + "-waiter", request);
    }

    static void databases(String url) throws Exception {
        var hikari = new HikariDataSource();
        hikari.setJdbcUrl(url);
        hikari.setMaximumPoolSize(SIZE);
        hikari.setConnectionTimeout(TIMEOUT_MS);
        // Compiled frames have dead slots, which keep what the task before had borrowed.
        for (int i = 0; i < 30_000; i++) lookUp(hikari).close();
        exhaust("hikari", hikari);

        var dbcp = new BasicDataSource();
        dbcp.setUrl(url);
        dbcp.setMaxTotal(SIZE);
        exhaust("dbcp", dbcp);

        var tomcat = new org.apache.tomcat.jdbc.pool.DataSource();
        tomcat.setUrl(url);
        tomcat.setDriverClassName("org.postgresql.Driver");
        tomcat.setInitialSize(SIZE);
        tomcat.setMaxActive(SIZE);
        tomcat.setMaxWait(TIMEOUT_MS);
        exhaust("tomcat", tomcat);

        var c3p0 = new ComboPooledDataSource();
        c3p0.setJdbcUrl(url);
        c3p0.setMinPoolSize(SIZE);
        c3p0.setInitialPoolSize(SIZE);
        c3p0.setMaxPoolSize(SIZE);
        exhaust("c3p0", c3p0);
    }

    static void httpClients() throws Exception {
        ServerSocket peer = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
        String url = "http://127.0.0.1:" + peer.getLocalPort();

        var four = org.apache.http.impl.client.HttpClients.custom().setMaxConnPerRoute(SIZE).build();
        exhaust("http4", peer, () -> four.execute(new org.apache.http.client.methods.HttpGet(url)));

        var connections = new org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManager();
        connections.setDefaultMaxPerRoute(SIZE);
        var five = org.apache.hc.client5.http.impl.classic.HttpClients.custom()
                .setConnectionManager(connections).build();
        exhaust("http5", peer, () -> five.execute(
                new org.apache.hc.client5.http.classic.methods.HttpGet(url), response -> null));
    }

    public static void main(String[] args) throws Exception {
        databases(args[0]);
        httpClients();
        System.out.println("STUCK");
        Thread.currentThread().join();
    }
}
