import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/**
 * Embedded Tomcat on virtual threads, in front of the PostgreSQL at the JDBC URL given. It has no
 * lock of its own: before 42.6 the driver waits for the database inside a monitor.
 */
class OrderServer extends HttpServlet {
    final BlockingQueue<Connection> pool = new ArrayBlockingQueue<>(4);

    static String findOrder(Connection connection) throws SQLException {
        try (var query = connection.prepareStatement("select 'order', pg_sleep(0.01)");
                var rows = query.executeQuery()) {
            rows.next();
            return rows.getString(1);
        }
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException, ServletException {
        try {
            Connection connection = pool.take();
            try {
                response.getWriter().print(findOrder(connection));
            } finally {
                pool.add(connection);
            }
        } catch (InterruptedException | SQLException e) {
            throw new ServletException(e);
        }
    }

    public static void main(String[] args) throws Exception {
        OrderServer servlet = new OrderServer();
        while (servlet.pool.remainingCapacity() > 0) {
            servlet.pool.add(DriverManager.getConnection(args[0]));
        }

        Connector connector = new Connector();
        connector.setProperty("address", "127.0.0.1");
        connector.setPort(0);
        connector.getProtocolHandler().setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        Tomcat tomcat = new Tomcat();
        tomcat.setConnector(connector);
        Tomcat.addServlet(tomcat.addContext("", null), "orders", servlet).addMapping("/orders");
        tomcat.start();
        System.out.println("PORT " + connector.getLocalPort() + " READY");
        tomcat.getServer().await();
    }
}
