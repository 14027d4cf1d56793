import java.util.concurrent.ConcurrentHashMap;

/**
 * A cache loader blocks inside ConcurrentHashMap.computeIfAbsent. The application has no
 * synchronized keyword: the monitor is taken inside the JDK. Holds the carrier on JDK 21 to 23.
 */
class CacheLoaderBlocks extends Case {
    static final ConcurrentHashMap<String, String> PROFILES = new ConcurrentHashMap<>();

    static String findProfile(String customer) {
        return PROFILES.computeIfAbsent(customer, CacheLoaderBlocks::loadProfileFromBackend);
    }

    static String loadProfileFromBackend(String customer) {
        pause(120);
        return customer;
    }

    @Override
    void run() throws Exception {
        start("profile-1", () -> findProfile("c-17")).join();
    }
}
